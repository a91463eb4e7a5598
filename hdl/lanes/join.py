"""Joins the results of the lanes, in order."""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..items import OFFSET_BITS, is_end
from ..lib.annotate import with_fields
from ..lib.bits import select
from ..lib.streams import delay, new_stream, skid_into
from ..spans.layout import has_spans
from .dealer import chunk_layout


class Join(wiring.Component):
    """Passes on the items of each chunk in turn, and ends a document with the status of all of its.

    Members
        i: each lane's items. chunks: as from the `Dealer`, each before its end comes. o: items.
        oldest: the lane that is being read. leaves: its chunk ended in the clock before.

    Timing
        An item a clock, which may be a row, and one clock more for each chunk.
    """

    def __init__(self, lanes: int, item: data.StructLayout) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(item)).array(lanes),
                "chunks": In(stream.Signature(chunk_layout(lanes))),
                "o": Out(stream.Signature(item)),
                "oldest": Out(range(lanes)),
                "leaves": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        o, lane, chunks = skid_into(m, self.o), self.oldest, self.chunks
        if has_offsets := has_spans(o.p.sideband.shape()):
            o = _counted_from_document(m, o, chunks)
        status = Signal(8)
        item = o.p.shape()(select(lane, [Value.cast(i.p) for i in self.i]))
        # Each lane is reset from a register of its own, and so a clock late.
        lanes_are_reset = delay(m, Const(1), name="lanes_are_reset", reset=True)
        is_open = lanes_are_reset & ~self.leaves
        valid = select(lane, [i.valid for i in self.i]) & is_open
        m.d.comb += [i.ready.eq(o.ready & ~self.leaves & (lane == n)) for n, i in enumerate(self.i)]
        m.d.comb += [o.valid.eq(valid), o.p.eq(item), chunks.ready.eq(self.leaves)]
        with m.If(is_end(item)):
            m.d.comb += [
                o.valid.eq(valid & (chunks.p.ends_document | has_offsets)),
                o.p.value.eq(item.value | status),
            ]
        m.d.sync += self.leaves.eq(valid & o.ready & is_end(item))
        latest = delay(m, item.value[: len(status)], name="latest")
        with m.If(self.leaves):
            m.d.sync += status.eq(Mux(chunks.p.ends_document, 0, status | latest))
            m.d.sync += lane.eq(chunks.p.next_lane)
        return m


def _counted_from_document(
    m: Module, o: stream.Interface, chunks: stream.Interface
) -> stream.Interface:
    """A stream for the items of chunks, with all their ends. `o` gets those of documents."""
    i = new_stream(o.p.shape(), "in_chunk")
    marked = with_fields(m, i, is_cut=is_end(i.p) & ~chunks.p.ends_document)
    base = Signal(OFFSET_BITS)
    item, span = marked.p.item, o.p.sideband
    m.d.comb += [
        marked.ready.eq(o.ready),
        o.valid.eq(marked.valid & ~marked.p.is_cut),
        o.p.eq(item),
    ]
    m.d.comb += [span.start.eq(base + item.sideband.start), span.end.eq(base + item.sideband.end)]
    with m.If(marked.valid & marked.ready & is_end(item)):
        m.d.sync += base.eq(Mux(marked.p.is_cut, span.start, 0))
    return i
