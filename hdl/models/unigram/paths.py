"""Chooses the best path to each position of a piece.

A *path* is a way to cut the text up to some position into tokens, and its *total* is the sum of
their scores. At each step the best total so far is added to the score of every token that starts at
the step's character. The path through a token of n characters is not needed until n steps later, so
it moves down a chain of registers, one a step. On the way it meets the paths through shorter tokens
that end where it does, and only the better one goes on. This is a transposed filter, with maximum
in place of sum and sum in place of product.

Only the path through a token of one character is needed at once. That loop sets the clock, so it
leaves the carry of its rounding to be added in the next step.
"""

from functools import partial
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.hdl import ValueLike
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...lib.streams import delay
from ...lib.structs import changed, struct
from ...packing.unigram import FixedPoint
from .arithmetic import Arithmetic

NO_CARRY = Const(0, 1)


class Total(NamedTuple):
    """A sum, to which one bit is still to be added."""

    total: Value
    carry: Value


class PathFilter(wiring.Component):
    """Finds the last token of the best path to each position, rounding as the reference does.

    Parameters
        rebase_past: a best total of greater magnitude is subtracted from all that are live.

    Members
        step: a character has come. last: it ends its piece. edges: for each length, whether a
        token `exists` that starts at it, with its `slot` and `score`. winner: the node of the best
        token that ends at it. unknown: there is none. overflow: the total is too large to hold.

    Timing
        A step a clock. The outputs follow a clock later.
    """

    def __init__(
        self, numbers: FixedPoint, rebase_past: float | None, node: data.StructLayout, depth: int
    ) -> None:
        self._numbers, self._rebase_past = Arithmetic(**vars(numbers)), rebase_past
        slot, length = node["slot"].shape, node["length"].shape
        self._path = data.StructLayout(
            {"exists": 1, "total": signed(numbers.sum_bits), "slot": slot, "length": length}
        )
        edge = data.StructLayout({"exists": 1, "slot": slot, "score": numbers.score_bits})
        super().__init__(
            {
                "step": In(1),
                "last": In(1),
                "edges": In(edge).array(depth),
                "winner": Out(node),
                "unknown": Out(1),
                "overflow": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lazy = data.StructLayout({"carry": 1, "total": signed(self._numbers.sum_bits)})
        best = Signal(lazy)
        best_in_piece = Signal(lazy)  # the same, but 0 once the piece has ended
        so_far, offset = self._rebase(best_in_piece)

        # The paths to the next position, by a token of over three characters, of three and of two.
        longer, triple = self._by_long_tokens(m, so_far, offset)
        double, double_carry = self._by_two_characters(m, so_far)
        rounded = changed(m, double, total=double.total + double_carry)
        double_wins = _beats(double, triple, double_carry) & _beats(double, longer, double_carry)
        rival = _choose(m, double_wins, rounded, _better(m, triple, longer))
        rival = changed(m, rival, total=_less(rival.total, offset))

        greatest = self._by_one_character(m, so_far, offset, rival, [longer, triple, double])
        with m.If(self.step):
            m.d.sync += best.eq(struct(lazy, **greatest._asdict()))
            m.d.sync += best_in_piece.eq(Mux(self.last, 0, struct(lazy, **greatest._asdict())))
        self._name_winner(m, best, rival)
        return m

    def _rebase(self, best: data.View) -> tuple[Total, Value | None]:
        """The total to go on from, and what this step takes off all others, or None."""
        if self._rebase_past is None:
            return Total(best.total, best.carry), None
        edge, whole = self._numbers.units(self._rebase_past), best.total + best.carry
        rebases = (whole > edge) | (whole < -edge)
        so_far = Total(Mux(rebases, 0, best.total).as_signed(), best.carry & ~rebases)
        return so_far, Mux(rebases, whole, 0)

    def _a_step_later(self, m: Module, value: Value, name: str, *, reset: bool = False) -> Signal:
        with m.If(self.step):
            return delay(m, value, name=name, reset=reset)

    def _new_path(self, m: Module, name: str, **fields: ValueLike) -> data.View:
        path = Signal(self._path, name=name)
        m.d.comb += path.eq(struct(self._path, **fields))
        return path

    def _by_long_tokens(
        self, m: Module, so_far: Total, offset: Value | None
    ) -> tuple[data.View, data.View]:
        """The chain, from the longest token down to those of three characters.

        Such a token has a step to spare, and is rounded in it.
        """
        numbers, later = self._numbers, partial(self._a_step_later, m)
        longer = own = self._new_path(m, "no_path")
        for length in range(len(self.edges), 2, -1):
            ahead = _better(m, own, longer)
            rebased = changed(m, ahead, total=_less(ahead.total, offset))
            longer = self._new_path(
                m,
                f"over_{length}",
                exists=later(ahead.exists, "ahead_exists", reset=True),
                total=later(rebased.total, "ahead_total"),
                slot=later(ahead.slot, "ahead_slot"),
                length=later(ahead.length, "ahead_length"),
            )
            edge = self.edges[length - 1]
            exists = later(edge.exists, "summed_exists", reset=True)
            slot = later(edge.slot, "summed_slot")
            exact = later(numbers.add(m, *so_far, edge.score), "summed")
            dropped, carry = numbers.rounding(m, exact)
            total = _less(numbers.fill(m, exact, dropped, carry) + carry, offset)
            own = self._new_path(
                m,
                f"by_{length}",
                exists=later(exists, "rounded_exists", reset=True),
                total=later(total, "rounded"),
                slot=later(slot, "rounded_slot"),
                length=length,
            )
        return longer, own

    def _by_two_characters(self, m: Module, so_far: Total) -> tuple[data.View, Value]:
        """The path, and the carry of its rounding, for which there has been no time."""
        if len(self.edges) < 2:
            return self._new_path(m, "by_2"), NO_CARRY
        numbers, later, edge = self._numbers, partial(self._a_step_later, m), self.edges[1]
        exact = numbers.add(m, *so_far, edge.score)
        dropped, carry = numbers.rounding(m, exact)
        late_carry = later(carry, "double_carry")
        total = numbers.fill(
            m, later(exact, "double"), later(dropped, "double_dropped"), late_carry
        )
        exists = later(edge.exists, "double_exists", reset=True)
        slot = later(edge.slot, "double_slot")
        path = self._new_path(m, "by_2", exists=exists, total=total, slot=slot, length=2)
        return path, late_carry

    def _by_one_character(
        self,
        m: Module,
        so_far: Total,
        offset: Value | None,
        rival: data.View,
        contenders: list[data.View],
    ) -> Total:
        """The greatest total at the next position: through this character alone, or the `rival`'s.

        Rounding keeps order, so the loop compares before it, and with all the `contenders` that the
        rival is still being chosen from. Either of two equal totals will do here.
        """
        numbers, score = self._numbers, self.edges[0].score
        exact = numbers.add(m, *so_far, score)
        dropped, carry = numbers.rounding(m, exact)
        is_beaten = Cat(
            path.exists & numbers.at_least(m, _less(path.total, offset), *so_far, score)
            for path in contenders
        ).any()
        own = numbers.fill(m, exact, dropped, carry)
        return Total(Mux(is_beaten, rival.total, own), carry & ~is_beaten)

    def _name_winner(self, m: Module, best: data.View, rival: data.View) -> None:
        """A clock later there is time to see who won. The longer token takes a tie."""
        last_rival = delay(m, rival, name="last_rival")
        exists = delay(m, self.edges[0].exists, name="single_exists")
        slot = delay(m, self.edges[0].slot, name="single_slot")
        rival_won = last_rival.exists & (last_rival.total == best.total + best.carry)
        m.d.comb += [
            self.winner.slot.eq(Mux(rival_won, last_rival.slot, slot)),
            self.winner.length.eq(Mux(rival_won, last_rival.length, 1)),
            self.unknown.eq(~rival_won & ~exists),
            self.overflow.eq(self._numbers.overflows(best.total)),
        ]


def _less(total: Value, offset: Value | None) -> Value:
    return total if offset is None else total - offset


def _beats(own: data.View, longer: data.View, carry: Value = NO_CARRY) -> Value:
    """Whether the path `own`, with `carry` added, is better than one by a longer token."""
    # A subtraction's sign is one carry chain; for `>` Yosys adds a deep test of equality.
    lack = Cat(NO_CARRY, longer.total).as_signed() - Cat(carry, own.total).as_signed()
    return own.exists & (~longer.exists | lack[-1])


def _choose(m: Module, takes_first: Value, first: data.View, second: data.View) -> data.View:
    chosen = Signal(first.shape())
    m.d.comb += chosen.eq(Mux(takes_first, first, second))
    return chosen


def _better(m: Module, own: data.View, longer: data.View) -> data.View:
    return _choose(m, _beats(own, longer), own, longer)
