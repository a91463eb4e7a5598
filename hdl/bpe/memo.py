"""Remembers the results of recent rounds of the long-piece unit, since long pieces repeat."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data

from ..primitives import Ram
from ..streams import delay

ADDRESS_BITS = 10


class Memo:
    """A direct-mapped cache, by two codes. What it holds is true for good, so no reset clears it.

    `known` and `result` follow the codes by two clocks.
    """

    def __init__(self, m: Module, first: Any, second: Any, result: Any) -> None:
        self._m = m
        key = Cat(first, second)
        layout = data.StructLayout({"used": 1, "key": len(key), "result": result})
        ram = Ram(m, "memo", layout, 1 << ADDRESS_BITS)
        mixed = Cat(first, second[::-1])
        address = Cat(mixed[bit::ADDRESS_BITS].xor() for bit in range(ADDRESS_BITS))
        word, held = ram.read(address), delay(m, key, name="memo_key")
        self.known = delay(m, word.used & (word.key == held), name="known")
        self.result = delay(m, word.result, name="recalled")
        self._new, self._learns = Signal(result), Signal()
        ram.write(delay(m, address, name="memo_at"), Cat(1, held, self._new), self._learns)

    def learn(self, result: Any) -> None:
        """For the codes of the clock before."""
        self._m.d.comb += [self._learns.eq(1), self._new.eq(result)]
