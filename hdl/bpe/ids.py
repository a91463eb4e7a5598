"""From the engine's codes to the vocabulary's ids."""

from typing import Any

from amaranth import Module, Mux
from amaranth.lib import data

from ...golden.spec import ID_BITS
from ..items import OPTIONS, Kind
from ..stage import Stage
from ..store import FAR, Store
from ..streams import Lookup, skid_into
from .layouts import TOKEN
from .merges import Merges


class Ids(Stage):
    """Looks up the first codes in a ROM, and adds a constant to the rest.

    The ROM ends where ids begin to follow rank. For GPT-2 it holds only the symbols.

    Timing
        One item a clock.
    """

    def __init__(self, merges: Merges, store: Store) -> None:
        ids = merges.ids
        offset = (ids[-1] or 0) - (len(ids) - 1)
        listed = len(ids)
        while listed > 1 and ids[listed - 1] in (None, listed - 1 + offset):
            listed -= 1
        self._listed = depth = store.depth("ids", listed, ample=len(ids))
        width = store.bits("ids", "id", max(id_ or 1 for id_ in ids)) * store.loads
        words = [id_ or 0 for id_ in ids[:depth]]
        external = FAR * store.is_external(depth * width)
        self._rom = store.table("ids", words, width=width, depth=depth, external=external)
        self._offset = store.constants("ids_offset", [offset], ID_BITS)
        super().__init__(self._rom, self._offset, i=TOKEN)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        waiting = data.StructLayout({"value": ID_BITS, "ends": 1, "listed": 1, "options": OPTIONS})
        m.submodules.lookup = lookup = Lookup(waiting, self._rom)
        is_code = i.p.kind == Kind.TEXT
        [offset] = self._offset.read(m, platform)
        found = lookup.o.p
        m.d.comb += [
            lookup.i.valid.eq(i.valid),
            lookup.i.p.key.eq(i.p.value),
            lookup.i.p.item.value.eq(Mux(is_code, i.p.value + offset, i.p.value)),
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
