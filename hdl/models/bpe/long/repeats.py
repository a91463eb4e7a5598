"""Lets the long-fragment unit pass quickly over a run.

A position's last token follows from its symbol and from the last tokens of one *lap* before it: as
many positions as the unit's memories have. If all of those equal their own forerunners a lap
earlier, and so does the symbol, then so does the new token. Its spine is still in its place.
"""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data

from ....lib.memory import Ram
from ....lib.streams import delay
from ....lib.structs import struct


def _counted_up(count: Value) -> Value:
    """One more, until its top bit is set."""
    return count + ~count[-1]


class Repeats:
    """If it `applies` to `symbol`, the `token` from a lap ago ends this position too.

    Steps must be three clocks apart or more, and `current` must hold still for a clock before one.
    """

    def __init__(self, m: Module, symbol: Value, current: data.View, position: Value) -> None:
        self._m, self._symbol = m, symbol
        layout = data.StructLayout(
            {"symbol": len(symbol), "code": len(current.code), "length": len(current.length)}
        )
        history = Ram(m, "history", layout, 1 << len(position))
        self._taken = Signal.like(symbol, reset_less=True)
        self._steps = Signal()
        newest = struct(layout, symbol=self._taken, code=current.code, length=current.length)
        history.write(position, newest, self._steps)
        self._next = delay(m, history.read((position + 1)[: len(position)]), name="next_lap")
        self._old = old = Signal(layout, name="last_lap", reset_less=True)
        self._is_same = delay(m, current.code == old.code, name="is_same")
        # Both stop at a whole lap.
        self._length = Signal(len(position) + 1)
        self._equal = Signal(len(position) + 1)
        self.applies = self._equal[-1] & (symbol == old.symbol)
        self.token = struct(current.shape(), code=old.code, length=old.length)

    def take(self) -> None:
        self._m.d.sync += self._taken.eq(self._symbol)

    def step(self, *, ends: Value) -> None:
        m, length, equal = self._m, self._length, self._equal
        m.d.comb += self._steps.eq(1)
        m.d.sync += self._old.eq(self._next)
        has_whole_lap = length[-1]
        goes_on_repeating = ~ends & has_whole_lap & self._is_same
        m.d.sync += length.eq(Mux(ends, 0, _counted_up(length)))
        m.d.sync += equal.eq(Mux(goes_on_repeating, _counted_up(equal), 0))
