import random
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import ROUGH, STEADY, added_token, bpe_json, check_stage, load, run_stage
from tokrtl import TokrtlError
from tokrtl.golden import model
from tokrtl.golden.byte_level import GPT2_PATTERN
from tokrtl.hdl.added import AddedTokens
from tokrtl.hdl.automaton import compile_pattern
from tokrtl.hdl.splitter import Splitter
from tokrtl.hdl.symbols import ByteSymbols
from tokrtl.hdl.utf8 import Utf8Decoder
from tokrtl.sim.beats import input_beats, meaning
from tokrtl.sim.design import Document
from tokrtl.sim.expected import expected_items

SPEC, _ = load(bpe_json(added=[added_token("<e>", special=True, normalized=True)]))
EDGES = bytes.fromhex("417f808f909fa0bfc0c1c2dfe0e1edeff0f1f4f5ff")


def decode(documents, traffic):
    documents = [Document(data) for data in documents]
    sent, clocks = run_stage(Utf8Decoder(), [input_beats([d]).tolist() for d in documents], traffic)
    assert sent == meaning(item for d in documents for item in expected_items(SPEC, d)["utf8"])
    return clocks


def test_utf8_on_every_pair_of_edge_bytes():
    pairs = [bytes(pair) for pair in product(EDGES, repeat=2)]
    decode([b""] + [pair + tail for pair in pairs for tail in (b"", b"\x80", b"\xbf\xbfa")], ROUGH)


def test_utf8_takes_a_byte_a_clock():
    assert decode(["aé水🧭".encode() * 10] * 5, STEADY) <= 5 * 101 + 3


@settings(max_examples=30)
@given(
    st.dictionaries(st.text("ab水", min_size=1, max_size=5), st.booleans(), min_size=1, max_size=6),
    st.lists(st.tuples(st.text("ab水", max_size=30), st.booleans()), min_size=3, max_size=6),
)
def test_added_tokens(tokens, texts):
    spec, _ = load(bpe_json(added=[added_token(t, special=s) for t, s in tokens.items()]))
    documents = [Document(text.encode(), plain_text) for text, plain_text in texts]
    check_stage(AddedTokens(spec.raw_tokens), spec, "added_raw", documents, ROUGH)


@pytest.mark.parametrize(
    ("name", "stage", "text"),
    [
        ("added", lambda: AddedTokens(SPEC.normalized_tokens), "<<e<e><e>a"),
        ("split", lambda: Splitter(GPT2_PATTERN), "  'r 'll.1"),
        ("symbols", ByteSymbols, "aé水🧭"),
    ],
)
def test_an_item_a_clock(name, stage, text):
    assert check_stage(stage(), SPEC, name, [text * 100]) <= 1000 + 30


def test_splitter_with_pauses():
    rng = random.Random(1)
    units = [*"'srevtmld a1\n\u3000.é🧭", "<e>"]
    texts = ["".join(rng.choices(units, k=rng.randrange(12))) for _ in range(300)]
    check_stage(Splitter(GPT2_PATTERN), SPEC, "split", texts, ROUGH)


@pytest.mark.parametrize(
    ("pattern", "letters", "held"),
    [
        (GPT2_PATTERN, "'rels 1\n.", 1),
        (r"abcd|ab|[^a]{1,3}|a", "abcd", 1),
        (r"a+(?=b)|(?:ab){2}c|\S|\s", "abc ", None),
        (r"\p{N}{1,3}| ?\p{L}+|[^\p{N}\p{L}]", "1a .", 0),
    ],
)
def test_automaton_on_all_short_texts(pattern, letters, held):
    if held is None:
        with pytest.raises(TokrtlError, match="characters ahead"):
            compile_pattern(pattern)
        return
    automaton = compile_pattern(pattern)
    assert automaton.held == held
    for text in map("".join, product(letters, repeat=5 if len(letters) > 4 else 7)):
        state = starts = 0
        for class_ in [*automaton.classes[list(map(ord, text))], -1]:
            state, more = automaton.steps[state][class_]
            starts = starts << 1 | more
        marks = "".join("1" + "0" * (len(piece) - 1) for piece in model.split(text, pattern))
        assert (state, starts) == (0, int(marks + "0", 2)), text


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("a+", "unmatched"),
        ("a*", "empty"),
        (r"\w|\W", r"class \\w"),
        ("(?i)a", "flag"),
        ("a+?", "MIN_"),
    ],
)
def test_patterns_out_of_reach_are_refused(pattern, cause):
    with pytest.raises(TokrtlError, match=cause):
        compile_pattern(pattern)
