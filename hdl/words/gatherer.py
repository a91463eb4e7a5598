"""Puts the ids of hits and of misses back in order."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..items import ITEM, STATUS_BITS, is_end
from ..lib.bits import first_set
from ..lib.streams import Queue, delay, registered, skid_into
from .shape import CacheShape

BUNCHES = 16
"""Of a lane's ids, which wait while others leave."""


def progress_layout(lanes: int) -> data.StructLayout:
    """The lane whose document is `awaited`, if any; and whether that or the chunk has ended."""
    return data.StructLayout({"awaited": lanes, "document_ends": 1, "chunk_ends": 1})


class Gatherer(wiring.Component):
    """Sends the ids of each turn, and ends a chunk with the status of all its documents.

    A word that is to be kept is offered only if its status is 0, and its ids fit an entry. So no
    hit is ever of a word that was flagged or repaired.

    Members
        i: each lane's items. turns, places: from the `Sorter`. o: bunches. offer: to the
        `WordMemory`. unfit: a word that was to be kept is not offered. progress: a clock late.

    Timing
        An item a clock from each lane. A hit, or a bunch of a lane's ids, a clock out.
    """

    def __init__(self, shape: CacheShape, lanes: int) -> None:
        self._shape = shape
        super().__init__(
            {
                "i": In(stream.Signature(ITEM)).array(lanes),
                "turns": In(stream.Signature(shape.turn(lanes))),
                "places": In(stream.Signature(shape.place)),
                "o": Out(stream.Signature(shape.bunch)),
                "offer": Out(shape.offer),
                "unfit": Out(1),
                "progress": Out(progress_layout(lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        o, turns = skid_into(m, self.o), registered(m, self.turns, "next")
        lanes = [self._in_bunches(m, number) for number in range(len(self.i))]
        turn, status = turns.p, Signal(STATUS_BITS)
        bunch = lanes[0].p.shape()(first_set(list(turn.from_lane), [lane.p for lane in lanes]))
        awaited = Mux(turns.valid, turn.from_lane, 0)
        has_bunch = (awaited & Cat(lane.valid for lane in lanes)).any()
        document_ends = Signal()
        m.d.comb += [
            *(lane.ready.eq(awaited[n] & o.ready) for n, lane in enumerate(lanes)),
            document_ends.eq(has_bunch & bunch.ends & o.ready),
            o.p.options.eq(turn.options),
            o.p.ends.eq(turn.ends),
            o.p.status.eq(status),
        ]
        with m.If(turn.from_lane.any()):
            m.d.comb += [o.valid.eq(has_bunch), o.p.ids.eq(bunch.ids)]
            m.d.comb += turns.ready.eq(document_ends)
        with m.Else():
            m.d.comb += [o.valid.eq(turns.valid), o.p.ids.eq(turn.ids), turns.ready.eq(o.ready)]

        chunk_ends = turns.valid & o.ready & turn.ends
        with m.If(document_ends):
            m.d.sync += status.eq(status | bunch.status)
        with m.If(chunk_ends):
            m.d.sync += status.eq(0)
        m.d.sync += [
            self.progress.awaited.eq(awaited),
            self.progress.document_ends.eq(document_ends),
            self.progress.chunk_ends.eq(chunk_ends),
        ]

        is_done = delay(m, document_ends & turn.is_kept, name="is_done", reset=True)
        is_fit = bunch.is_first & (bunch.status == 0) & bunch.ids.count.any()
        was_fit = delay(m, is_fit, name="was_fit")
        m.d.comb += [
            self.places.ready.eq(is_done),
            self.offer.valid.eq(is_done & was_fit),
            self.offer.place.eq(self.places.p),
            self.offer.ids.eq(delay(m, bunch.ids, name="offered")),
            self.unfit.eq(is_done & ~was_fit),
        ]
        return m

    def _in_bunches(self, m: Module, lane: int) -> stream.Interface:
        """A lane's ids. A bunch leaves when the next item shows whether its document `ends`."""
        shape, i = self._shape, self.i[lane]
        fields = {"ids": shape.ids, "is_first": 1, "ends": 1, "status": STATUS_BITS}
        queue = Queue(data.StructLayout(fields), BUNCHES, is_far=True)
        m.submodules[f"bunches{lane}"] = queue
        values = Signal(shape.ids["values"].shape, reset_less=True)
        count, is_first = Signal(range(shape.word_ids + 1)), Signal(init=1)
        is_full, bunch = count == shape.word_ids, queue.i.p
        m.d.comb += [
            queue.i.valid.eq(i.valid & (is_full | is_end(i.p))),
            i.ready.eq(queue.i.ready),
            bunch.ids.values.eq(values),
            bunch.ids.count.eq(count),
            bunch.is_first.eq(is_first),
            bunch.ends.eq(is_end(i.p)),
            bunch.status.eq(i.p.value),
        ]
        with m.If(i.valid & i.ready):
            place = Mux(is_full, 0, count)
            m.d.sync += [values[place].eq(i.p.value), count.eq(place + 1)]
            m.d.sync += is_first.eq(is_first & ~is_full)
            with m.If(is_end(i.p)):
                m.d.sync += [count.eq(0), is_first.eq(1)]
        return queue.o
