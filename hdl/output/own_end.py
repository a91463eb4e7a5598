"""ByT5 adds its eos only to a text that does not end with one. So the text's own is taken off."""

from amaranth import Module
from amaranth.lib import data

from ...golden.spec import ID_BITS
from ..items import NO_SIDEBAND, is_end
from ..lib.annotate import with_fields, with_next
from ..lib.bits import select
from ..lib.streams import skid_into
from ..packing.store import Store
from ..packing.words import Constants, pack_constants
from ..stage import Blueprint, Stage
from ..tables.words import read_constants
from .rows import extra_of, ids_of, size_of


class OwnEndDropper(Stage):
    """Leaves out a half's last id if it is `end`, and the template is to add that again.

    Timing
        One item a clock. Only such an id waits for the next item.
    """

    def __init__(self, end: Constants, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        self._end = end
        super().__init__(end, sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        [end], item = read_constants(m, platform, self._end), self.i.p
        last_id = select(extra_of(item), ids_of(item))
        may_go = ~is_end(item) & (last_id == end) & ~item.options.no_template
        i = with_fields(m, self.i, may_go=may_go)
        i = with_next(m, i, "is_last", is_end(i.p.item), waits=i.p.may_go)

        o, item, goes = skid_into(m, self.o), i.p.item, i.p.may_go & i.p.is_last
        is_left_empty = goes & (size_of(item) == 1)
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid & ~is_left_empty), o.p.eq(item)]
        m.d.comb += extra_of(o.p).eq(extra_of(item) - goes)
        return m


def own_end_dropper(end: int, store: Store) -> Blueprint:
    return Blueprint(OwnEndDropper, pack_constants(store, "own_end", [end], ID_BITS))
