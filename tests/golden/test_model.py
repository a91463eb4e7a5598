import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import ROOT, added_token, bpe_json, load, random_merges, random_piece, seeded
from tokrtl.golden import model
from tokrtl.golden.byte_level import GPT2_PATTERN


@settings(max_examples=200)
@given(seeded, st.booleans())
def test_merging_equals_the_reference(rng, ill_ordered):
    merges = random_merges(rng, ill_ordered=ill_ordered)
    spec, reference = load(bpe_json(merges, without="z", shuffle=rng.random()))
    for length in (1, 2, 5, 30, 200):
        text = random_piece(rng, merges, length).replace("ca", "cza")
        assert model.encode(spec, text.encode()) == reference.encode(text)


def test_one_pair_merges_at_a_time():
    spec, _ = load(bpe_json([("ab", "a"), ("a", "b")]))
    assert model.merge(b"abab", spec.model) == [spec.model.ids[b"aba"], spec.model.ids[b"b"]]


@settings(max_examples=500)
@given(st.text("'srevtmldS a1²\n\t\x85\x1c\u3000.é中", max_size=12) | st.text(max_size=12))
def test_splitting_equals_the_reference(text):
    _, reference = load(bpe_json())
    assert model.split(text, GPT2_PATTERN) == reference.split(text)


@settings(max_examples=300)
@given(
    st.dictionaries(
        st.text("ab <", min_size=1, max_size=4), st.tuples(st.booleans(), st.booleans())
    ),
    st.text("ab <", max_size=30),
    st.booleans(),
)
def test_added_tokens_equal_the_reference(tokens, text, plain_text):
    added = [added_token(t, special=s, normalized=n) for t, (s, n) in tokens.items()]
    spec, reference = load(bpe_json([("a", "b")], added=added))
    ids = model.encode(spec, text.encode(), plain_text=plain_text)
    assert ids == reference.encode(text, plain_text=plain_text)


@pytest.mark.parametrize(
    ("data", "valid"),
    [(b"", True), ("\ufffd".encode(), True), (b"\xef\xbf", False), (b"\xff", False)],
)
def test_validity(data, valid):
    assert model.is_valid(data) == valid


def test_recorded_unicode_is_what_the_reference_says():
    asked = subprocess.check_output([sys.executable, ROOT / "scripts" / "record_unicode.py"])
    assert asked == (ROOT / "golden" / "unicode.json").read_bytes()
