"""From the engine's codes to the vocabulary's ids."""

from amaranth import Module, Mux
from amaranth.lib import data

from ....golden.spec import ID_BITS
from ...items import Kind, carried, carrying, is_end, is_text
from ...lib.lookup import Lookup
from ...lib.streams import skid_into
from ...lib.structs import struct
from ...packing.bpe import PackedIds
from ...stage import Stage
from ...tables.words import read_constants, word_table
from .layouts import token_layout


class CodeIds(Stage):
    """Looks up the first codes in a ROM, and adds a constant to the rest.

    The ROM ends where ids begin to follow rank. For GPT-2 it holds only the symbols.

    Timing
        One item a clock.
    """

    def __init__(self, ids: PackedIds, sideband: data.Layout) -> None:
        self._ids, self._table = ids, word_table(ids.listed)
        super().__init__(ids, sideband=sideband, i=token_layout(sideband))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        waiting = carrying(self._sideband, value=ID_BITS, ends=1, listed=1)
        m.submodules.lookup = lookup = Lookup(waiting, self._table)
        is_code = is_text(i.p)
        [offset] = read_constants(m, platform, self._ids.offset)
        asked = struct(
            waiting,
            value=Mux(is_code, i.p.value + offset, i.p.value),
            ends=is_end(i.p),
            listed=is_code & (i.p.value < self._ids.listed.depth),
            **carried(i.p),
        )
        found = lookup.o.p
        sent = struct(
            self._item,
            value=Mux(found.item.listed, found.value, found.item.value),
            kind=Mux(found.item.ends, Kind.END, Kind.ID),
            **carried(found.item),
        )
        m.d.comb += [
            lookup.i.valid.eq(i.valid),
            lookup.i.p.key.eq(i.p.value),
            lookup.i.p.item.eq(asked),
            i.ready.eq(lookup.i.ready),
            o.valid.eq(lookup.o.valid),
            o.p.eq(sent),
            lookup.o.ready.eq(o.ready),
        ]
        return m
