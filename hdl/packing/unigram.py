"""Unigram's tokens, with their scores in fixed point."""

import math
from dataclasses import dataclass
from itertools import accumulate

from ...golden.errors import UnsupportedError
from ...golden.spec import Unigram
from .by_length import PackedLengths, excess_logic, pack_by_length, splits_of
from .paged import CodeTable, pack_codes
from .parts import parts_of
from .sparse import SparseTable, pack_sparse
from .store import Packer, Store
from .trie import PackedTrie, check_sizes, pack_trie
from .words import Constants, pack_constants

MAX_FRACTION_BITS = 72
MAX_SCORE = 1 << 20
SPARE_BITS = 8
"""The most that headroom adds to the fraction: each widens every adder."""


@dataclass(frozen=True, kw_only=True)
class FixedPoint:
    """Every score is a whole number of units, and so is every rounded sum of them."""

    fraction_bits: int
    score_bits: int
    sum_bits: int
    """With a sign, and a guard bit by which an overflow shows."""
    precision: int

    def units(self, score: float) -> int:
        return int(math.ldexp(score, self.fraction_bits))

    def encode(self, score: float) -> int:
        return self.units(score) % (1 << self.score_bits)


@dataclass(frozen=True, kw_only=True)
class PackedTokens:
    """Tokens by their length. A slot's value says whether it holds a token, and not a helper."""

    letters: CodeTable
    singles: int
    """The letters from 1 to this are tokens."""
    by_length: PackedLengths

    @property
    def offsets(self) -> list[int]:
        """As those of a trie: a token's *number* is its slot plus the offset of its length."""
        counts = {one.length: one.slots.count for one in self.by_length.lengths} | {
            1: self.singles + 1
        }
        return [0, *accumulate(counts.get(n, 0) for n in range(1, self.by_length.longest + 1))]


@dataclass(frozen=True, kw_only=True)
class PackedUnigram:
    tokens: PackedTrie | PackedTokens
    scores: list[SparseTable | None]
    """For each length, by slot; None if there is no such token."""
    ids: SparseTable
    """By the number of a token."""
    unknown_score: Constants
    id_bits: int
    numbers: FixedPoint
    rebase_past: float | None


def _narrowest(store: Store, model: Unigram, *, longest: int, piece_length: int) -> FixedPoint:
    """The narrowest that holds every score of `model`, and the sum over a piece."""
    fraction_bits = 0
    for text, score in (*model.scores.items(), ("an unknown character", model.unknown_score)):
        if not abs(score) < MAX_SCORE:
            raise UnsupportedError(f"the score {score} of {text!r}, not within ±{MAX_SCORE:,},")
        if (bits := score.as_integer_ratio()[1].bit_length() - 1) > MAX_FRACTION_BITS:
            raise UnsupportedError(
                f"the score {score} of {text!r}, with over {MAX_FRACTION_BITS} fraction bits,"
            )
        fraction_bits = max(fraction_bits, bits)
    worst = math.floor(max(map(abs, (*model.scores.values(), model.unknown_score)))) + 1
    # A difference is exact only between numbers within a factor of two of each other.
    if model.rebase_past is not None and 4 * longest * worst > model.rebase_past:
        raise UnsupportedError(f"a score of magnitude {worst - 1:,}, in SentencePiece's sums,")
    fraction_bits = store.count(
        "unigram_scores", "fraction bits", fraction_bits, most=fraction_bits + SPARE_BITS
    )
    worst = store.highest("unigram_scores", "magnitude", worst)
    most = worst * piece_length if model.rebase_past is None else math.ceil(model.rebase_past)
    return FixedPoint(
        fraction_bits=fraction_bits,
        score_bits=worst.bit_length() + fraction_bits + 1,
        sum_bits=(most + 2 * longest * worst).bit_length() + fraction_bits + 2,
        precision=model.precision,
    )


def _in_trie_1(store: Store, name: str, model: Unigram, *, piece_length: int) -> PackedUnigram:
    texts = list(model.ids)
    trie, tokens = pack_trie(store, name, [{text: n for n, text in enumerate(texts)}])
    return _with_scores(store, name, model, trie, [*tokens], piece_length)


def _by_length(store: Store, name: str, model: Unigram, *, piece_length: int) -> PackedUnigram:
    """This takes less memory than a trie. A trie is for flash, since it is read less often, and
    for a vocabulary that would need too much logic.
    """
    texts = [text for text in model.ids if text]
    check_sizes(texts)
    parts = store.noted((name, "parts"), lambda: parts_of(texts))
    if store.reads_are_dear or not parts or excess_logic(splits := splits_of(parts)):
        return _in_trie_1(store, name, model, piece_length=piece_length)
    singles = sorted(text for text in texts if len(text) == 1)
    others = sorted({letter for text in texts for letter in text} - {*singles})
    letters = {letter: number for number, letter in enumerate([*singles, *others], 1)}
    letter_bits = len(letters).bit_length()
    by_length, slots = pack_by_length(
        store,
        name,
        parts,
        splits,
        letters,
        symbol_bits=letter_bits,
        values={text: text in model.ids for text in parts},
        value_bits=dict.fromkeys(splits, 1),
    )
    codes = {ord(letter): number for letter, number in letters.items()}
    packed = PackedTokens(
        letters=pack_codes(store, f"{name}_letters", codes, letter_bits),
        singles=len(singles),
        by_length=by_length,
    )
    tokens: list[dict[int, int]] = [{} for _ in range(by_length.longest)]
    for number, text in enumerate(model.ids):
        if text:
            tokens[len(text) - 1][slots[text]] = number
    levels = [level if level or not n else None for n, level in enumerate(tokens)]
    return _with_scores(store, name, model, packed, levels, piece_length)


def _with_scores(
    store: Store,
    name: str,
    model: Unigram,
    packed: PackedTrie | PackedTokens,
    tokens: list[dict[int, int] | None],
    piece_length: int,
) -> PackedUnigram:
    """`tokens` has, for each length and slot, a token's place in the vocabulary."""
    texts, offsets = list(model.ids), packed.offsets
    numbers = _narrowest(store, model, longest=len(tokens), piece_length=piece_length)
    scores = [numbers.encode(model.scores[text]) for text in texts] or [0]
    score_tables: list[SparseTable | None] = [None] * len(tokens)
    ids = [model.ids[text] for text in texts] or [0]
    by_number: dict[int, int] = {}
    for n, level in enumerate(tokens):
        if level is not None:
            score_tables[n] = pack_sparse(
                store,
                f"{name}_scores{n + 1}",
                {slot: scores[token] for slot, token in level.items()},
                width=numbers.score_bits,
                keys=offsets[n + 1] - offsets[n],
            )
            by_number |= {offsets[n] + slot: ids[token] for slot, token in level.items()}
    id_bits = store.bits(f"{name}_ids", "id", max(1, *ids))
    unknown = [numbers.encode(model.unknown_score)]
    return PackedUnigram(
        tokens=packed,
        scores=score_tables,
        ids=pack_sparse(
            store, f"{name}_ids", by_number, width=id_bits, keys=offsets[-1], main=True
        ),
        unknown_score=pack_constants(store, f"{name}_unknown_score", unknown, numbers.score_bits),
        id_bits=id_bits,
        numbers=numbers,
        rebase_past=model.rebase_past,
    )


pack_unigram = Packer("unigram", _in_trie_1, rom=_by_length)
