"""Fixed point that gives the same sums as the reference's floating point.

Every score is a whole number of units, and so is every rounded sum of them. So a sum is exact in
fixed point, and only its rounding, to the reference's significant bits, has to be added.
"""

from amaranth import Cat, Const, Module, Signal, Value, signed

from ...lib.bits import first_set
from ...packing.unigram import FixedPoint


class Arithmetic(FixedPoint):
    """The logic for numbers of one format."""

    def overflows(self, total: Value) -> Value:
        return total[-1] != total[-2]

    def add(self, m: Module, total: Value, carry: Value, score: Value) -> Signal:
        exact = Signal(signed(self.sum_bits))
        m.d.comb += exact.eq((Cat(carry, total).as_signed() + Cat(carry, score).as_signed()) >> 1)
        return exact

    def at_least(self, m: Module, rival: Value, total: Value, carry: Value, score: Value) -> Value:
        """`rival >= total + carry + score`, with one carry chain where that would take two."""
        a = Signal(self.sum_bits)
        b = Signal(self.sum_bits)
        c = Signal(self.sum_bits)
        odd = Signal(self.sum_bits)
        majority = Signal(self.sum_bits)
        m.d.comb += [a.eq(rival), b.eq(~total), c.eq(~score.as_signed())]
        m.d.comb += [odd.eq(a ^ b ^ c), majority.eq(a & b | a & c | b & c)]
        return ~(Cat(~carry, odd) + Cat(~carry, 1, majority))[self.sum_bits]

    def rounding(self, m: Module, exact: Value) -> tuple[Signal, Signal]:
        """A mask of the bits of `exact` that are not significant, and whether it rounds up."""
        high = exact[:-1][self.precision :]
        size = len(high)
        magnitude = Signal(size)
        dropped = Signal(size)
        ups = Signal(size)
        carry = Signal()
        m.d.comb += [
            magnitude.eq(high ^ exact[-1].replicate(size)),
            dropped.eq(Cat(magnitude[n:].any() for n in range(size))),
            ups.eq(Cat(exact[n] & (exact[:n].any() | exact[n + 1]) for n in range(size))),
            # The highest bit of the magnitude picks one. These bits come last, so it is a tree.
            carry.eq(first_set([*magnitude[::-1], Const(1)], [*ups[::-1], Const(0)])),
        ]
        return dropped, carry

    def fill(self, m: Module, exact: Value, dropped: Value, carry: Value) -> Signal:
        """The number that, with `carry` added, is `exact` rounded to nearest, ties to even."""
        size = len(dropped)
        filled = Signal.like(exact)
        low = exact[:size] & ~dropped | carry.replicate(size) & dropped
        m.d.comb += filled.eq(Cat(low, exact[size:]))
        return filled
