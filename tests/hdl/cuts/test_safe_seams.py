"""At which seams a text may be cut."""

import random
from contextlib import suppress
from dataclasses import replace

import pytest

import random_tokenizers as random_
from random_tokenizers import coin
from support import added_token, bpe_json, load, tiny_wordpiece
from tokrtl.golden.cuts import Seam, cuts_in, pieces_between
from tokrtl.golden.document import Document
from tokrtl.golden.errors import UnsupportedError
from tokrtl.golden.model import Model
from tokrtl.golden.readers.presets import PATTERNS
from tokrtl.golden.spec import (
    AddedToken,
    Bpe,
    Charsmap,
    Map,
    Prefix,
    ReplaceRun,
    Spec,
    Strip,
    Template,
)
from tokrtl.golden.text import Step
from tokrtl.golden.words import ByWords
from tokrtl.hdl.cuts.safe import safe_seams, why_unsafe
from tokrtl.hdl.packing.seams import (
    IDEOGRAPHS,
    LAYOUT_1,
    LETTERS,
    OTHER_SCRIPTS,
    SPACE,
    WORD_SEAMS,
)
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


AROUND_SEAMS = [
    *" \n",
    "a b",
    "é é",
    "д д",
    "水、",
    "が。",
    "水，",
    "1 ",
    "a\nb",
    "\u0600 ",
    "\u0301 ",
    *(
        "a,b",
        "1(a",
        "a_1",
        "b[a]1",
        "<a>b/a",
        "a\u2014b",
        "\u201d a",
        "a's",
        ")\n",
        ". a",
        "   a",
        "  (",
    ),
]


def check_cuts(rng, spec, special):
    """Cuts texts at most of the places that are allowed. Gives the seams that were tried."""
    seams = safe_seams(spec, WORD_SEAMS)
    # Offsets are trimmed once the parts are joined, so no part's first token is spared.
    alignment = replace(spec.alignment, keeps_first_space=False)
    model = Model(
        replace(spec, template=Template(), truncation=None, padding=None, alignment=alignment)
    )

    def tokens(text, start=0):
        found, _ = model.encode(Document(text))
        if not spec.offsets:
            return [token.id for token in found]
        return [(t.id, start + t.span.start, start + t.span.end, t.span.starts_word) for t in found]

    for _ in range(40 if seams else 0):
        text = random_.text(rng, 30, [*special, *AROUND_SEAMS]).encode()
        cuts = [cut for cut in cuts_in(text, seams) if coin(rng, 0.7)]
        pieces = zip(pieces_between(text, cuts), [0, *(cut.start for cut in cuts)], strict=True)
        assert [one for piece in pieces for one in tokens(*piece)] == tokens(text), (spec, text)
    return seams


BLANKS = ((9, 10), (32, 32))
STEPS_WITH_NO_SPLIT = (
    (Charsmap({"é": "", "\n": " ", "ab": "b"}, False), Charsmap({"д": " д"}, True), Map({98: ""})),
    (Strip(BLANKS, True, True), Strip(BLANKS, False, True), Strip(BLANKS, True, False)),
    (ReplaceRun(BLANKS, 2, " "), ReplaceRun(BLANKS, 1, " "), ReplaceRun(BLANKS, 2, "▁")),
    (Prefix(" "), Prefix("▁"), Prefix(" ", unless_present=True)),
)


def like_sentencepiece(rng):
    steps = [rng.choice(kind) for kind in STEPS_WITH_NO_SPLIT if coin(rng)]
    tokens = [*"▁abд水", "▁a", "▁▁", "ab", "▁д", *rng.sample(["a▁", "д▁д", "bb", "дд"], 1)]
    model = Bpe(
        ids={token: id_ for id_, token in enumerate(tokens)},
        token_ranks={token: rng.random() for token in tokens},
        of_bytes=False,
        unknown=rng.choice([None, 99, 99]),
        fuses_unknowns=coin(rng),
    )
    added = AddedToken(
        rng.choice(["<s>", "<s>", "ba", " a", "д"]), 50, *(coin(rng, 0.2) for _ in range(4))
    )
    metaspace = Prefix("▁", unless_present=coin(rng, 0.7), only_at_origin=coin(rng))
    return Spec(
        model=model,
        raw_tokens=(added,) if coin(rng) else (),
        normalizer=(*steps, Map({32: "▁"})),
        pre_tokenizer=(metaspace,) if coin(rng, 0.3) else (),
    )


@pytest.mark.slow
def test_cuts_inside_a_piece_change_no_ids():
    rngs = map(random.Random, range(110, 160))
    tried = {seam for rng in rngs for seam in check_cuts(rng, like_sentencepiece(rng), ["<s>"])}
    assert tried >= {seam for seam in WORD_SEAMS if seam.then and seam.before != SPACE}


@pytest.mark.slow
@pytest.mark.parametrize("kind", random_.OFFLINE_KINDS)
def test_cuts_that_are_allowed_change_no_ids(kind, tmp_path):
    rng, tried = random.Random(kind), []
    for _ in range(8):
        path, options, special = random_.source(rng, kind, tmp_path)
        with suppress(UnsupportedError):
            tried += check_cuts(rng, load_spec(path, **options), special)
            tried += check_cuts(rng, load_spec(path, **options, offsets=True), special)
    assert tried or kind.startswith(("sentencepiece", "marian"))  # those have no split


def test_sentencepiece_bpe_is_cut_at_spaces_unless_a_token_spans_one():
    def dropping(*tokens):
        ids = {token: id_ for id_, token in enumerate(["▁", "a", "é", *tokens])}
        steps = (Prefix("▁"), Map({32: "▁"}))
        seams = safe_seams(Spec(model=Bpe(ids=ids, of_bytes=False, unknown=9), normalizer=steps))
        return [(seam.before, seam.drops_space) for seam in seams]

    assert dropping("▁a", "▁▁") == [(LETTERS, True), (OTHER_SCRIPTS, True)]
    assert dropping("a▁a") == [(OTHER_SCRIPTS, True)]


@pytest.mark.parametrize(
    ("tokenizer", "is_allowed"),
    [
        (bpe_json(added=[added_token("<s>", lstrip=True, rstrip=True)]), True),
        (bpe_json(normalizer={"type": "NFC"}), True),
        (tiny_wordpiece(**BERT), True),
        (bpe_json(regex=False), True),
        (bpe_json([("a", "Ġ")], regex=False), False),
        (bpe_json(added=[added_token("New York")]), False),
        (bpe_json(added=[added_token("end", rstrip=True)]), False),
        (bpe_json(added=[added_token(" 1", single_word=True)]), False),
        (bpe_json(normalizer={"type": "Prepend", "prepend": "x"}), False),
        (bpe_json(normalizer={"type": "Strip", "strip_left": True, "strip_right": False}), False),
        (tiny_wordpiece(pre_tokenizer={"type": "Punctuation", "behavior": "Isolated"}), False),
    ],
)
def test_what_allows_a_cut_between_a_letter_and_a_space(tokenizer, is_allowed):
    assert (why_unsafe(load(tokenizer)[0], *LAYOUT_1) is None) == is_allowed


@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_known_patterns_allow_cuts_in_every_script(pattern, tmp_path):
    (tmp_path / "ranks.tiktoken").write_bytes(random_.rank_file(random.Random(1))[0])
    seams = safe_seams(load_spec(tmp_path / "ranks.tiktoken", pattern=PATTERNS[pattern]))
    assert {LETTERS, OTHER_SCRIPTS, IDEOGRAPHS} <= {seam.before for seam in seams}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_known_patterns_give_the_same_ids_word_by_word(pattern, tmp_path):
    rng = random.Random(pattern)
    (tmp_path / "ranks.tiktoken").write_bytes(random_.rank_file(rng)[0])
    spec = load_spec(tmp_path / "ranks.tiktoken", pattern=PATTERNS[pattern])
    seams, [split] = safe_seams(spec, WORD_SEAMS), spec.pre_tokenizer[:1]
    words = ByWords(spec, seams)
    assert words.words_of(b"a, b") == [b"a", b",", b" b"]
    # In cl100k, white space at the end of a text is one piece, with its line ends.
    assert (words.words_of(b"\n   b") == [b"\n  ", b" b"]) == (pattern != "cl100k")
    for _ in range(200):
        text = "".join(rng.choices(AROUND_SEAMS, k=8))
        apart = (Step(split)(word.decode()) for word in words.words_of(text.encode()))
        assert [piece for pieces in apart for piece in pieces] == list(Step(split)(text))
        assert words.encode(text.encode()) == words.whole(text.encode())


def test_a_cut_that_is_not_safe_shows_word_by_word():
    spec, _ = load(bpe_json([("'", "s")]))
    after_apostrophe = Seam("", (((39, 39),),), LETTERS)
    assert why_unsafe(spec, after_apostrophe)
    words = ByWords(spec, [after_apostrophe])
    assert words.encode(b"it's") != words.whole(b"it's")
