"""The logic of a double array. `packing.double_array` explains how it works."""

from typing import NamedTuple

from amaranth import Module, Signal, Value
from amaranth.lib import data

from ..lib.bits import select
from ..lib.streams import delay
from ..lib.structs import fields_of, struct
from ..packing.contents import contents_in
from ..packing.double_array import PackedArray
from ..packing.words import InLogic, Words
from .words import read_constants, word_table


class Found(NamedTuple):
    exists: Value
    slot: Value
    entry: data.View


class DoubleArray:
    """Timing: a clock more than its table. One that is logic answers in the same clock."""

    def __init__(self, packed: PackedArray) -> None:
        self._packed = packed
        self.letter_bits, self.base_bits = packed.letter_bits, packed.base_bits
        self.contents = contents_in(packed)
        self._table = word_table(packed.words) if isinstance(packed.words, Words) else None
        self.latency = self._table.latency + 1 if self._table else 0

    def find(self, m: Module, base: Value, letter: Value) -> Found:
        """Whether `base` has `letter`, its slot and its entry, `latency` clocks later."""
        packed, table = self._packed, self._table
        slot = Signal(self.base_bits, name=f"{packed.name}_slot")
        word = Signal(packed.word, name=f"{packed.name}_word")
        m.d.comb += slot.eq(base ^ letter)
        short = letter[: self.letter_bits]
        possible = short.any() & ~letter[self.letter_bits :].any() & (slot < packed.size)
        if table:
            m.submodules[packed.name] = table
            m.d.comb += [table.request.p[0].eq(slot), word.eq(table.response.p[0])]
            if table.is_external:
                possible &= base.any()
                m.d.comb += table.request.valid.eq(possible)
            if table.reads_are_dear:
                possible &= base.any()
                m.d.comb += table.skip.eq(~possible)
        else:
            assert isinstance(packed.words, InLogic)
            words = read_constants(m, None, packed.words)
            m.d.comb += word.eq(select(slot[: (packed.size - 1).bit_length()], words))
        reading = table.latency if table else 0
        possible = delay(m, possible, reading, name="possible")
        exists = possible & (word.letter == delay(m, short, reading, name="wanted"))
        entry = {name: value for name, value in fields_of(word).items() if name != "letter"}
        layout = data.StructLayout({name: len(value) for name, value in entry.items()})
        return Found(
            exists=delay(m, exists, self.latency - reading, name="found"),
            slot=delay(m, slot, self.latency, name="slot"),
            entry=delay(m, struct(layout, **entry), self.latency - reading, name="entry"),
        )
