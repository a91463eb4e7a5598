"""Remembers the results of recent rounds of the long-fragment unit, since fragments repeat."""

from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data

from ....lib.memory import Ram
from ....lib.platform import Platform
from ....lib.streams import delay
from ....lib.structs import struct
from ....packing.contents import LoadedContents
from ....packing.store import Store
from ....packing.words import pack_clearing
from ....tables.ram import written

ADDRESS_BITS, LARGE_ADDRESS_BITS = 10, 12


MERGES_AN_ENTRY, LEAST_ENTRIES = 8, 256


def _address_bits(is_large: bool) -> int:
    return LARGE_ADDRESS_BITS if is_large else ADDRESS_BITS


def memo_rows(store: Store, *, is_large: bool) -> LoadedContents | None:
    """What an image clears a memo with."""
    return pack_clearing(store, "memo", 1 << _address_bits(is_large))


def small_memo_bits(store: Store, merges: int) -> int:
    """The address bits of the small profile's memo, or 0 for none.

    It is to stay small beside the tables on the chip. An image clears one of a fixed size.
    """
    entries = 0 if store.reads_are_dear else merges // MERGES_AN_ENTRY
    fitting = entries.bit_length() - 1 if entries >= LEAST_ENTRIES else 0
    return store.allow_for(this=min(fitting, LARGE_ADDRESS_BITS), every=LARGE_ADDRESS_BITS)


class Recall(NamedTuple):
    """With `learns`, the memo takes `new` as the result for the codes of the clock before."""

    known: Value
    result: ValueLike
    learns: Signal
    new: data.View


class Memo:
    """A direct-mapped cache, by two codes.

    What it holds is true of the vocabulary, so no reset clears it. An image does: it has a row for
    each entry. A large memo keeps only the bits of a key that its address does not imply, and has
    no registers around its memory. It may have other address `bits`; with 0 it is absent.
    """

    def __init__(
        self, clearing: LoadedContents | None, *, is_large: bool, bits: int | None = None
    ) -> None:
        self._clearing, self._is_large = clearing, is_large
        self._bits = _address_bits(is_large) if bits is None else bits
        self.is_absent = self._bits == 0
        self.latency = 2 if is_large else 3

    def recall(
        self,
        m: Module,
        platform: object,
        first: Value,
        second: Value,
        asks: Value,
        result: data.Layout,
    ) -> Recall:
        """Builds one. If it `asks`, `known` and `result` follow the codes by `latency` clocks."""
        bits, slack = self._bits, self.latency - 2
        mixed = Cat(first, second[::-1])
        key = mixed[bits:] if self._is_large else Cat(first, second)
        layout = data.StructLayout({"used": 1, "key": len(key), "result": result})
        ram = Ram(m, "memo", layout, 1 << bits, starts_empty=not self._clearing)
        address = Cat(mixed[bit::bits].xor() for bit in range(bits))
        word = delay(m, ram.read(address), slack, name="memo_word")
        held = delay(m, key, 1 + slack, name="memo_key")
        is_asked = delay(m, asks, 1 + slack, name="memo_asked", reset=True)
        known = delay(m, is_asked & word.used & (word.key == held), name="known", reset=True)

        learns = Signal()
        new = Signal(result)
        at, used = delay(m, address, 1 + slack, name="memo_at"), 1
        writes = delay(m, learns, slack, name="memo_writes", reset=True)
        if self._clearing:
            assert isinstance(platform, Platform), "only a generated core loads tables"
            clears, row, _ = written(m, platform, self._clearing)
            at, used, writes = Mux(clears, row, at), ~clears, writes | clears
        learnt = delay(m, new, slack, name="learnt")
        ram.write(at, struct(layout, used=used, key=held, result=learnt), writes)
        return Recall(known, delay(m, word.result, name="recalled"), learns, new)
