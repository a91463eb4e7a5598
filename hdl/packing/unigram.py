"""Unigram's tokens, with their scores in fixed point."""

import math
from dataclasses import dataclass

from ...golden.errors import UnsupportedError
from ...golden.spec import Unigram
from .sparse import SparseTable, pack_sparse
from .store import Packer, Store
from .trie import PackedTrie, pack_trie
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
class PackedUnigram:
    trie: PackedTrie
    scores: list[SparseTable]
    """For each level of the trie, by slot."""
    ids: SparseTable
    """By the number of a node."""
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


def _unigram_1(store: Store, name: str, model: Unigram, *, piece_length: int) -> PackedUnigram:
    texts = list(model.ids)
    trie, tokens = pack_trie(store, name, [{text: n for n, text in enumerate(texts)}])
    numbers = _narrowest(store, model, longest=len(trie.levels), piece_length=piece_length)
    scores = [numbers.encode(model.scores[text]) for text in texts] or [0]
    score_tables = [
        pack_sparse(
            store,
            f"{name}_scores{depth}",
            {slot: scores[token] for slot, token in ending.items()},
            width=numbers.score_bits,
            keys=level.size,
        )
        for depth, (level, ending) in enumerate(zip(trie.levels, tokens, strict=True), 1)
    ]
    ids = [model.ids[text] for text in texts] or [0]
    id_bits = store.bits(f"{name}_ids", "id", max(1, *ids))
    by_node = {node: ids[token] for node, token in trie.by_number(tokens).items()}
    unknown = [numbers.encode(model.unknown_score)]
    return PackedUnigram(
        trie=trie,
        scores=score_tables,
        ids=pack_sparse(
            store, f"{name}_ids", by_node, width=id_bits, keys=trie.offsets[-1], main=True
        ),
        unknown_score=pack_constants(store, f"{name}_unknown_score", unknown, numbers.score_bits),
        id_bits=id_bits,
        numbers=numbers,
        rebase_past=model.rebase_past,
    )


pack_unigram = Packer("unigram", _unigram_1)
