"""Fixed point that gives the same sums as the reference's floating point.

Every score is a whole number of units, and so is every rounded sum of them. So a sum is exact in
fixed point, and only its rounding, to the reference's significant bits, has to be added.
"""

import math
from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Module, Signal, signed

from ...golden.errors import UnsupportedError
from ...golden.spec import Unigram
from ..store import ROM, Store

MAX_FRACTION_BITS = 72
MAX_SCORE = 1 << 20
SPARE_BITS = 8
"""The most that headroom adds to the fraction: each widens every adder."""


@dataclass(frozen=True, kw_only=True)
class Arithmetic:
    fraction_bits: int
    score_bits: int
    sum_bits: int
    """With a sign, and a guard bit by which an overflow shows."""
    precision: int

    def units(self, score: float) -> int:
        return int(math.ldexp(score, self.fraction_bits))

    def encode(self, score: float) -> int:
        return self.units(score) % (1 << self.score_bits)

    def overflows(self, total: Any) -> Any:
        return total[-1] != total[-2]

    def add(self, m: Module, total: Any, carry: Any, score: Any) -> Any:
        exact = Signal(signed(self.sum_bits))
        m.d.comb += exact.eq((Cat(carry, total).as_signed() + Cat(carry, score).as_signed()) >> 1)
        return exact

    def at_least(self, m: Module, rival: Any, total: Any, carry: Any, score: Any) -> Any:
        """`rival >= total + carry + score`, with one carry chain where that would take two."""
        a, b, c, odd, majority = (Signal(self.sum_bits) for _ in range(5))
        m.d.comb += [a.eq(rival), b.eq(~total), c.eq(~score.as_signed())]
        m.d.comb += [odd.eq(a ^ b ^ c), majority.eq(a & b | a & c | b & c)]
        return ~(Cat(~carry, odd) + Cat(~carry, 1, majority))[self.sum_bits]

    def rounding(self, m: Module, exact: Any) -> tuple[Any, Any]:
        """A mask of the bits of `exact` that are not significant, and whether it rounds up."""
        high = exact[:-1][self.precision :]
        size = len(high)
        magnitude, dropped, ups, carry = Signal(size), Signal(size), Signal(size), Signal()
        m.d.comb += [
            magnitude.eq(high ^ exact[-1].replicate(size)),
            dropped.eq(Cat(magnitude[n:].any() for n in range(size))),
            ups.eq(Cat(exact[n] & (exact[:n].any() | exact[n + 1]) for n in range(size))),
            carry.eq((ups & dropped & ~(dropped >> 1)).any()),
        ]
        return dropped, carry

    def fill(self, m: Module, exact: Any, dropped: Any, carry: Any) -> Any:
        """The number that, with `carry` added, is `exact` rounded to nearest, ties to even."""
        size = len(dropped)
        filled = Signal.like(exact)
        low = exact[:size] & ~dropped | carry.replicate(size) & dropped
        m.d.comb += filled.eq(Cat(low, exact[size:]))
        return filled


def arithmetic_for(
    model: Unigram, store: Store = ROM, *, longest: int, piece_length: int
) -> Arithmetic:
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
    if store.loads:
        worst = (1 << store.bits("unigram_scores", "magnitude", worst)) - 1
    most = worst * piece_length if model.rebase_past is None else math.ceil(model.rebase_past)
    return Arithmetic(
        fraction_bits=fraction_bits,
        score_bits=worst.bit_length() + fraction_bits + 1,
        sum_bits=(most + 2 * longest * worst).bit_length() + fraction_bits + 2,
        precision=model.precision,
    )
