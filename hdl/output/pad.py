"""Padding."""

from dataclasses import replace

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream

from ...golden.spec import ID_BITS, Padding
from ..items import NO_SIDEBAND, Kind, is_end, output_layout
from ..lib.bits import select
from ..lib.streams import Queue, skid_into
from ..packing.store import ROM, Store
from ..packing.words import Constants, pack_constants
from ..stage import Blueprint, Stage
from ..tables.words import read_constants
from .rows import extra_of, ids_of, next_size, row_width


class Padder(Stage):
    """Counts the ids that a document lacks, and sends as many of padding.

    To pad on the left it holds a document back until that count is known: at its end, or once it is
    long enough. No document that it has to wait for has more than `most` ids.

    Timing
        One id or row out a clock, and one clock more for each document; on the left, two.
    """

    def __init__(
        self, rule: Padding, id_: Constants, *, most: int, sideband: data.Layout = NO_SIDEBAND
    ) -> None:
        self._rule, self._id, self._most = rule, id_, most
        layout = output_layout(sideband)
        super().__init__(id_, sideband=sideband, i=layout, o=layout)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rule, i, o = self._rule, self.i, skid_into(m, self.o)
        [id_] = read_constants(m, platform, self._id)
        width = row_width(self._sideband)
        missing = Signal(range(max(rule.length + 1, rule.multiple)), init=rule.length)
        with m.If(i.valid & i.ready):
            # Past a whole number of `multiple`, the count starts again.
            wrapped = [Const(-past % rule.multiple) for past in range(1, width + 1)]
            extra = extra_of(i.p)
            again = select((extra - missing)[: len(extra)], wrapped)
            m.d.sync += missing.eq(Mux(missing <= extra, again, missing - extra - 1))
            with m.If(is_end(i.p)):
                m.d.sync += missing.eq(rule.length)

        def send(source: stream.Interface, owed: Signal, pads: Value) -> None:
            m.d.comb += [o.valid.eq(source.valid), o.p.eq(source.p)]
            with m.If(pads):
                step = next_size(owed, width)
                m.d.comb += [o.p.kind.eq(Kind.ID), o.p.sideband.eq(0), extra_of(o.p).eq(step - 1)]
                m.d.comb += [own.eq(id_) for own in ids_of(o.p)]
                m.d.comb += [o.p.type_id.eq(rule.type_id), o.p.padding.eq(1)]
                with m.If(o.valid & o.ready):
                    m.d.sync += owed.eq(owed - step)
            with m.Else():
                m.d.comb += source.ready.eq(o.ready)

        if not rule.left:
            send(i, missing, is_end(i.p) & (missing != 0))
            return m

        m.submodules.held = held = Queue(i.p.shape(), max(16, self._most))
        m.submodules.counts = counts = Queue(len(missing), 4)
        counted = Signal()
        sending = Signal()
        owed = Signal.like(missing)
        knows = is_end(i.p) | (missing == 0) & bool(rule.length)
        m.d.comb += [
            i.ready.eq(held.i.ready & counts.i.ready),
            held.i.valid.eq(i.valid & i.ready),
            held.i.p.eq(i.p),
            counts.i.valid.eq(held.i.valid & knows & ~counted),
            counts.i.p.eq(missing),
        ]
        with m.If(held.i.valid):
            m.d.sync += counted.eq((counted | knows) & ~is_end(i.p))
        with m.If(sending):
            send(held.o, owed, owed != 0)
            with m.If(held.o.valid & held.o.ready & is_end(held.o.p)):
                m.d.sync += sending.eq(0)
        with m.Else():
            m.d.comb += counts.o.ready.eq(1)
            m.d.sync += [sending.eq(counts.o.valid), owed.eq(counts.o.p)]
        return m


def padder(rule: Padding, most: int, store: Store = ROM) -> Blueprint:
    id_ = pack_constants(store, "pad_id", [rule.id], ID_BITS)
    return Blueprint(Padder, replace(rule, id=0), id_, most=most)
