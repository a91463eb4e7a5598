"""Where lanes may cut a document."""

import random
import re
from dataclasses import replace

import pytest
from hypothesis import given, reject, settings

import random_tokenizers as random_
from support import added_token, bpe_json, ids_of, load, seeded, tiny_wordpiece
from tokrtl.golden.errors import UnsupportedError
from tokrtl.golden.readers.presets import PATTERNS
from tokrtl.golden.readers.tokenizer_json import read_tokenizer_json
from tokrtl.golden.spec import Template
from tokrtl.hdl.lanes.cuts import may_cut_at_spaces
from tokrtl.sources.source import load_spec

BERT = {
    "normalizer": {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": True,
        "strip_accents": None,
        "lowercase": True,
    },
    "pre_tokenizer": {"type": "BertPreTokenizer"},
}


@pytest.mark.slow
@settings(max_examples=60)
@given(seeded)
def test_cuts_that_are_allowed_change_no_ids(rng):
    data, special = random_.tokenizer_json(rng)
    try:
        spec, _ = read_tokenizer_json(data, "tokenizer.json")
        is_allowed = may_cut_at_spaces(spec)
    except UnsupportedError:
        reject()
    if not is_allowed:
        reject()
    spec = replace(spec, template=Template(), truncation=None, padding=None)
    for _ in range(30):
        text = random_.text(rng, 40, special)
        chunks = re.split("(?<=[A-Za-z])(?= )", text)
        assert [id_ for chunk in chunks for id_ in ids_of(spec, chunk)] == ids_of(spec, text)


@pytest.mark.parametrize(
    ("tokenizer", "is_allowed"),
    [
        (bpe_json(added=[added_token("<s>", lstrip=True, rstrip=True)]), True),
        (bpe_json(normalizer={"type": "NFC"}), True),
        (tiny_wordpiece(**BERT), True),
        (bpe_json(regex=False), False),
        (bpe_json(added=[added_token("New York")]), False),
        (bpe_json(added=[added_token("end", rstrip=True)]), False),
        (bpe_json(added=[added_token(" 1", single_word=True)]), False),
        (bpe_json(normalizer={"type": "Prepend", "prepend": "x"}), False),
        (bpe_json(normalizer={"type": "Strip", "strip_left": True, "strip_right": False}), False),
        (tiny_wordpiece(pre_tokenizer={"type": "Punctuation", "behavior": "Isolated"}), False),
    ],
)
def test_what_allows_cuts(tokenizer, is_allowed):
    assert may_cut_at_spaces(load(tokenizer)[0]) == is_allowed


@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_known_patterns_allow_cuts(pattern, tmp_path):
    (tmp_path / "ranks.tiktoken").write_bytes(random_.rank_file(random.Random(1))[0])
    assert may_cut_at_spaces(load_spec(tmp_path / "ranks.tiktoken", pattern=pattern))
