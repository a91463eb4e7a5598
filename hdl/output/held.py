"""The memory in which truncation holds ids back."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data

from ..lib.bits import select
from ..lib.memory import Ram
from ..lib.streams import delay
from ..lib.structs import struct
from .rows import ids_of, row_width


class HeldIds:
    """So many `rings` of ids, each with its sideband."""

    def __init__(self, m: Module, item: Any, id_bits: int, rings: int, place_bits: int) -> None:
        self._layout = data.StructLayout({"id": id_bits, "sideband": item["sideband"].shape})
        self._ram = Ram(m, "ids", self._layout, rings << place_bits)

    def write(self, ring: Any, place: Any, item: Any, count: Any) -> None:
        """The first `count` ids of `item`."""
        held = struct(self._layout, id=item.value, sideband=item.sideband)
        self._ram.write(Cat(place, ring), held, count != 0)

    def read(self, ring: Any, place: Any, count: Any, enable: Any) -> tuple[Any, Any]:
        """The value and the sideband of an item for `count` ids, a clock later."""
        held = self._ram.read(Cat(place, ring), enable)
        return held.id, held.sideband


class HeldRows:
    """The same for rows. Neighbours lie in different memories, so a row may start anywhere."""

    def __init__(self, m: Module, item: Any, id_bits: int, rings: int, place_bits: int) -> None:
        self._m, self._sideband = m, item["sideband"].shape
        self._bits = (row_width(self._sideband) - 1).bit_length()
        depth = rings << place_bits - self._bits
        self._rams = [Ram(m, f"ids{n}", id_bits, depth) for n in range(1 << self._bits)]

    def _places(self, ring: Any, place: Any) -> list[tuple[Any, Any]]:
        """For each memory: which id from `place` on lies in it, and at what address."""
        low, high = place[: self._bits], place[self._bits :]
        return [
            ((n - low)[: self._bits], Cat((high + (low > n))[: len(high)], ring))
            for n in range(len(self._rams))
        ]

    def write(self, ring: Any, place: Any, item: Any, count: Any) -> None:
        for ram, (number, address) in zip(self._rams, self._places(ring, place), strict=True):
            ram.write(address, select(number, ids_of(item)), number < count)

    def read(self, ring: Any, place: Any, count: Any, enable: Any) -> tuple[Any, Any]:
        m, places = self._m, zip(self._rams, self._places(ring, place), strict=True)
        words = [ram.read(address, enable) for ram, (_, address) in places]
        sideband = Signal(self._sideband)
        with m.If(enable):
            first = delay(m, place[: self._bits], name="first_memory")
            extra = delay(m, count - 1, name="extra")
        ids = [select(first, words[n:] + words[:n]) for n in range(row_width(self._sideband))]
        m.d.comb += [own.eq(id_) for own, id_ in zip(sideband.others, ids[1:], strict=True)]
        m.d.comb += sideband.extra.eq(extra)
        return ids[0], sideband
