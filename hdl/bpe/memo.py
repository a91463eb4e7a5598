"""Remembers the results of recent rounds of the long-piece unit, since long pieces repeat."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data

from ..loaded import written
from ..primitives import LoadedContents, Ram
from ..store import Store
from ..streams import delay

ADDRESS_BITS, LARGE_ADDRESS_BITS = 10, 12


class Memo:
    """A direct-mapped cache, by two codes.

    What it holds is true of the vocabulary, so no reset clears it. An image does: it has a row for
    each entry. A large memo keeps only the bits of a key that its address does not imply.
    """

    def __init__(self, store: Store, *, is_large: bool) -> None:
        self._is_large = is_large
        self._bits = LARGE_ADDRESS_BITS if is_large else ADDRESS_BITS
        self.contents = [LoadedContents("memo", 1, [0] * (1 << self._bits))] * store.loads

    def recall(self, m: Module, platform: Any, first: Any, second: Any, result: Any) -> None:
        """`known` and `result` follow the codes by two clocks."""
        self._m, bits = m, self._bits
        mixed = Cat(first, second[::-1])
        key = mixed[bits:] if self._is_large else Cat(first, second)
        layout = data.StructLayout({"used": 1, "key": len(key), "result": result})
        ram = Ram(m, "memo", layout, 1 << bits)
        address = Cat(mixed[bit::bits].xor() for bit in range(bits))
        word, held = ram.read(address), delay(m, key, name="memo_key")
        self.known = delay(m, word.used & (word.key == held), name="known")
        self.result = delay(m, word.result, name="recalled")
        self._new, self._learns = Signal(result), Signal()
        at, used, writes = delay(m, address, name="memo_at"), 1, self._learns
        for contents in self.contents:
            clears, row, _ = written(m, platform, contents)
            at, used, writes = Mux(clears, row, at), ~clears, writes | clears
        ram.write(at, Cat(used, held, self._new), writes)

    def learn(self, result: Any) -> None:
        """For the codes of the clock before."""
        self._m.d.comb += [self._learns.eq(1), self._new.eq(result)]
