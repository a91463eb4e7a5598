"""Parts of a pipeline that moves in steps, and may rest for any number of clocks between them."""

from amaranth import Cat, Module, Signal, Value
from amaranth.hdl import ValueLike


class History:
    """`history[n]` is what `value` was n steps ago, up to `depth`. `history[0]` is `value`."""

    def __init__(self, m: Module, step: Value, value: ValueLike, depth: int, *, name: str) -> None:
        self._shape, self._now = value.shape(), Value.cast(value)
        self._earlier = Signal(len(self._now) * depth, name=f"{name}_history", reset_less=True)
        with m.If(step):
            m.d.sync += self._earlier.eq(Cat(self._now, self._earlier))

    def __getitem__(self, steps: int) -> ValueLike:
        width = len(self._now)
        assert 0 <= steps * width <= len(self._earlier), steps
        bits = self._earlier[(steps - 1) * width : steps * width] if steps else self._now
        return self._shape(bits) if callable(self._shape) else bits


def stepped(m: Module, step: Value, value: ValueLike, *, name: str) -> Signal:
    """`value`, a step later."""
    later = Signal(value.shape(), name=name, reset_less=True)
    with m.If(step):
        m.d.sync += later.eq(value)
    return later
