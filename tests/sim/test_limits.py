"""A flag is a difference, unless the document really passes a stated limit."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models

import random_tokenizers as random_
import tokrtl
from chat_cases import THINKING, model_folder, said
from support import added_token, bpe_json, load, random_merges, random_piece, seeded
from tokrtl.golden.decoder import Ids
from tokrtl.golden.decoding import Decoding
from tokrtl.golden.document import Document
from tokrtl.golden.lookahead import Lookahead
from tokrtl.golden.readers.presets import PATTERNS
from tokrtl.golden.segment import cutter
from tokrtl.golden.with_settings import apply_settings
from tokrtl.run.inputs import conversation_of
from tokrtl.sim.limits import NOT_COVERED, TextLimits, passed_in_decoder


def test_a_core_that_flags_everything_fails(flagging, cli):
    result = tokrtl.compare(flagging, ["a", "b"], simulator="icarus")
    assert (result.flagged, result.different, result.checked, result.passed) == (6, 6, 0, False)
    assert [difference.is_false_flag for difference in result.differences] == [True, True]
    run = cli("compare", flagging, "--text", "a", "--simulator", "icarus")
    assert (run.returncode, "text 1: is flagged, and passes no limit" in run.stdout) == (1, True)


def test_a_run_that_checks_nothing_fails(in_band, tiny_of, cli):
    assert not tokrtl.compare(in_band, []).passed
    core = tiny_of("only-second", max_length=1, truncation="only_second")
    run = cli("compare", core, "--text", "a a", "--simulator", "icarus")
    assert (run.returncode, "different      0\nNothing was checked" in run.stdout) == (1, True)
    result = tokrtl.compare(core, ["a a", "a"], simulator="icarus")
    assert (result.passed, result.checked, result.limits_passed) == (True, 1, {NOT_COVERED: 1})


def starts_of(cuts):
    tokens, at = set(), 0
    for text, _ in cuts:
        tokens.add((at, text))
        at += len(text)
    return tokens


@settings(max_examples=60)
@given(seeded, st.sampled_from(["ordered", "ill-ordered", "unigram"]))
def test_the_look_ahead_is_what_cutting_every_prefix_shows(rng, kind):
    merges = random_merges(rng, ill_ordered=kind != "ordered")
    tokenizer = bpe_json(merges)
    if kind == "unigram":
        tokens = dict.fromkeys(["?", *"abc", *map("".join, merges)])
        model = models.Unigram([(token, -rng.randrange(1, 40) / 4) for token in tokens], 0)
        tokenizer = json.loads(Tokenizer(model).to_str())
    model, piece = load(tokenizer)[0].model, random_piece(rng, merges, 40)
    cut = cutter(model)
    whole, deepest = starts_of(cut(piece)), 1
    for end in range(1, len(piece)):
        if others := starts_of(cut(piece[:end])) - whole:
            deepest = max(deepest, end - min(others)[0] + 1)
    assert Lookahead(model)(piece) == deepest


def split_by(pattern):
    split = {
        "type": "Split",
        "pattern": {"Regex": pattern},
        "behavior": "Isolated",
        "invert": False,
    }
    return {"pre_tokenizer": split}


UNIGRAM = {"type": "Unigram", "unk_id": 0, "vocab": [["?", 0], ["a", -3], ["aa", -2]]}
BYTE_FALLBACK = UNIGRAM | {
    "byte_fallback": True,
    "vocab": [*UNIGRAM["vocab"], *([token, -9] for token in random_.BYTE_TOKENS)],
}
STRIP = {"type": "Strip", "strip_left": False, "strip_right": True}
WINDOWS = {"max_length": 3, "stride": 1, "truncate_side": "left"}


@pytest.mark.parametrize(
    ("limit", "parts", "options", "within", "past"),
    [
        ("space_run", {"added": [added_token("x", lstrip=True)]}, {}, "     x", "a      x"),
        ("space_run", {"normalizer": STRIP}, {}, "a        b     ", "a      "),
        ("mark_run", {"normalizer": {"type": "NFD"}}, {}, "a" + "\u0301" * 5, "é" + "\u0301" * 5),
        ("split_lookahead", split_by(PATTERNS["cl100k"]), {}, " " * 30, "\n" + " " * 9 + "a"),
        ("path_lookahead", {"model": UNIGRAM}, {}, "ab" * 30, "a" * 31),
        ("piece_length", {"model": UNIGRAM, "pre_tokenizer": None}, {}, "ababa", "ababab"),
        ("span_run", {"model": BYTE_FALLBACK}, {"offsets": True}, "bbbbbabbbbb", "bbbbbb"),
        ("window_hold", {}, WINDOWS, "abcde", "abcdef"),
    ],
)
def test_each_limit_is_measured_as_it_is_stated(limit, parts, options, within, past):
    read, reference = load(bpe_json(**parts))
    limits = TextLimits(apply_settings(read, reference, options), {limit: 5})
    assert [limits.passed_by(Document(text.encode())) for text in (within, past)] == [None, limit]


def test_a_long_piece_passes_no_limit_if_its_tokens_are_soon_decided():
    limits = TextLimits(load(bpe_json([("a", "a")]))[0], {"piece_lookahead": 5})
    assert limits.passed_by(Document(b"a" * 999)) is None
    # Each pair outranks the one on its left, so the last letter decides the first token.
    letters = "abcdefghij"
    chain = [(letters[n], letters[n + 1]) for n in reversed(range(9))]
    limits = TextLimits(load(bpe_json(chain))[0], {"piece_lookahead": 5})
    assert limits.passed_by(Document(letters.encode())) == "piece_lookahead"


def test_conversations_and_byte_runs(tmp_path):
    spec = tokrtl.load_spec(model_folder(tmp_path, THINKING) / "tokenizer.json", chat=True)
    cases = {None: ["a" + " " * 5], "space_run": ["a" + " " * 6], NOT_COVERED: ["a", "</think>"]}
    for limit, contents in cases.items():
        document = conversation_of({"messages": said(*contents)})
        assert TextLimits(spec, {"space_run": 5}).passed_by(document) == limit
    rules = Decoding(tokens={0: "<0x41>", 1: "<0xFF>"}, special=frozenset(), joining="runs")
    runs = ([0] * 5 + [1], [0] * 99, [0] * 6 + [1])
    passed = [passed_in_decoder(rules, Ids(run), {"byte_run": 5}) for run in runs]
    assert passed == [None, None, "byte_run"]
