"""The logic that finds a slot, and reads it. `packing.slots` explains how it works."""

from amaranth import Cat, Const, Module, Mux, Signal, Value

from ..lib.bits import select
from ..lib.streams import delay
from ..packing.placement import Placement, stirred
from ..packing.words import InLogic, Words
from .words import read_constants, word_table


class SlotReader:
    """Timing: a clock more than its tables, of which one that is logic takes one."""

    def __init__(self, name: str, slots: Placement, words: Words | InLogic) -> None:
        self._name, self._slots, self._words = name, slots, words
        self._buckets = word_table(slots.buckets) if slots.buckets else None
        self._table = word_table(words) if isinstance(words, Words) else None
        self._finding = 1 + (self._buckets.latency if self._buckets else 0)
        self._reading = self._table.latency if self._table else 1
        self.latency = self._finding + self._reading

    def read(self, m: Module, platform: object, hash_: Value, latency: int) -> tuple[Value, Value]:
        """The slot and its word, after `latency` clocks. It is the slot that waits, being short."""
        slot = Signal(self._slots.slot_bits, name=f"{self._name}_slot")
        m.d.comb += slot.eq(self._find(m, platform, hash_))
        slot = delay(m, slot, latency - self.latency, name=f"{self._name}_early")
        if self._table:
            m.submodules[self._name] = self._table
            m.d.comb += self._table.request.p[0].eq(slot)
            word = self._table.response.p[0]
        else:
            assert isinstance(self._words, InLogic)
            words = [Const(word, self._words.width) for word in self._words.words]
            word = delay(m, select(slot, words), name=f"{self._name}_word")
        return delay(m, slot, self._reading, name=f"{self._name}_read"), word

    def _find(self, m: Module, platform: object, hash_: Value) -> Value:
        slots, shape, buckets = self._slots, self._slots.shape, self._buckets
        if slots.seed:
            unstirred, hash_ = hash_, Signal(len(hash_), name=f"{self._name}_stirred")
            m.d.comb += hash_.eq(stirred(unstirred, *read_constants(m, platform, slots.seed)))
        key = delay(m, Cat((hash_ & mask).xor() for mask in slots.masks), name=f"{self._name}_key")
        if not (shape and buckets):
            return key
        m.submodules[f"{self._name}_buckets"] = buckets
        m.d.comb += buckets.request.p[0].eq(shape.bucket(key))
        home = delay(m, key[: shape.home_bits], name=f"{self._name}_home")
        wrapped = Signal(range(-shape.rows, 1), name=f"{self._name}_wrapped")
        m.d.comb += wrapped.eq(shape.wrapped_row(home))
        home, wrapped = (
            delay(m, value, buckets.latency - 1, name=f"{self._name}_waiting")
            for value in (home, wrapped)
        )
        return shape.slot(home, buckets.response.p[0], wrapped, Mux)
