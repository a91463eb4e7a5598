"""From the engine's codes to the vocabulary's ids."""

from typing import Any

from amaranth import Module, Mux
from amaranth.lib import data

from ...golden.spec import ID_BITS
from ..items import OPTIONS, Kind
from ..stage import Stage
from ..streams import Lookup, skid_into
from ..tables import Rom
from .layouts import TOKEN
from .merges import Merges


class Ids(Stage):
    """Looks up the first codes in a ROM, and adds a constant to the rest.

    The ROM ends where ids begin to follow rank. For GPT-2 it holds only the symbols.

    Timing
        One item a clock.
    """

    def __init__(self, merges: Merges) -> None:
        ids = merges.ids
        self._offset = (ids[-1] or 0) - (len(ids) - 1)
        self._listed = len(ids)
        while self._listed > 1 and ids[self._listed - 1] in (None, self._listed - 1 + self._offset):
            self._listed -= 1
        self._rom = Rom("ids", [id_ or 0 for id_ in ids[: self._listed]])
        super().__init__(self._rom, i=TOKEN)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        waiting = data.StructLayout({"value": ID_BITS, "ends": 1, "listed": 1, "options": OPTIONS})
        m.submodules.lookup = lookup = Lookup(waiting, self._rom)
        is_code = i.p.kind == Kind.TEXT
        found = lookup.o.p
        m.d.comb += [
            lookup.i.valid.eq(i.valid),
            lookup.i.p.key.eq(i.p.value),
            lookup.i.p.item.value.eq(Mux(is_code, i.p.value + self._offset, i.p.value)),
            lookup.i.p.item.ends.eq(i.p.kind == Kind.END),
            lookup.i.p.item.listed.eq(is_code & (i.p.value < self._listed)),
            lookup.i.p.item.options.eq(i.p.options),
            i.ready.eq(lookup.i.ready),
            o.valid.eq(lookup.o.valid),
            o.p.value.eq(Mux(found.item.listed, found.value, found.item.value)),
            o.p.kind.eq(Mux(found.item.ends, Kind.END, Kind.ID)),
            o.p.options.eq(found.item.options),
            lookup.o.ready.eq(o.ready),
        ]
        return m
