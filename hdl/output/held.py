"""The memory in which truncation holds ids back."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data

from ..items import NO_SIDEBAND
from ..lib.bits import select
from ..lib.memory import Ram
from ..lib.streams import delay
from ..lib.structs import struct
from .rows import extra_of, ids_of, row_width


class HeldIds:
    """So many `rings` of ids, which come and leave in rows.

    Neighbours lie in different memories, so a row may start anywhere. An id that comes alone keeps
    its sideband.
    """

    def __init__(
        self, m: Module, item: data.StructLayout, id_bits: int, rings: int, place_bits: int
    ) -> None:
        self._m, self._item = m, item
        self._width = row_width(item["sideband"].shape)
        self._bits = (self._width - 1).bit_length()
        sideband = item["sideband"].shape if self._width == 1 else NO_SIDEBAND
        self._word = data.StructLayout({"id": id_bits, "sideband": sideband})
        depth = rings << (place_bits - self._bits)
        self._rams = [Ram(m, f"ids{n}", self._word, depth) for n in range(1 << self._bits)]

    def _places(self, ring: Value, place: Value) -> list[tuple[Value, Value]]:
        """For each memory: which id from `place` on lies in it, and at what address."""
        low, high = place[: self._bits], place[self._bits :]
        return [
            ((n - low)[: self._bits], Cat((high + (low > n))[: len(high)], ring))
            for n in range(len(self._rams))
        ]

    def write(self, ring: Value, place: Value, row: data.View, count: Value) -> None:
        """The first `count` ids of `row`."""
        for ram, (number, address) in zip(self._rams, self._places(ring, place), strict=True):
            word = struct(self._word, id=select(number, ids_of(row)), sideband=row.sideband)
            ram.write(address, word, number < count)

    def read(self, ring: Value, place: Value, count: Value, enable: Value) -> data.View:
        """A row of `count` ids, a clock later. Only its ids and its sideband are set."""
        m, places = self._m, zip(self._rams, self._places(ring, place), strict=True)
        words = [ram.read(address, enable) for ram, (_, address) in places]
        with m.If(enable):
            first = delay(m, place[: self._bits], name="first_memory")
            extra = delay(m, (count - 1)[: self._bits], name="extra")
        row = Signal(self._item, name="held_row")
        m.d.comb += [row.sideband.eq(words[0].sideband.as_value()), extra_of(row).eq(extra)]
        for n, id_ in enumerate(ids_of(row)):
            m.d.comb += id_.eq(select(first, [word.id for word in words[n:] + words[:n]]))
        return row
