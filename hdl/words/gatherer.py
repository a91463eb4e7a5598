"""Puts the ids of hits and of misses back in order."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..items import ITEM, STATUS_BITS, is_end
from ..lib.streams import Queue, delay, registered, skid_into
from .shape import CacheShape

BUNCHES = 16
"""Of the lane's ids, which wait while hits leave."""


class Gatherer(wiring.Component):
    """Sends the ids of each turn, and ends a chunk with the status of all its documents.

    A word that is to be kept is offered only if its status is 0, and its ids fit an entry. So no
    hit is ever of a word that was flagged or repaired.

    Members
        i: the lane's items. turns, places: from the `Sorter`. o: bunches. offer: to the
        `WordMemory`. unfit: a word that was to be kept is not offered.

    Timing
        An item a clock in. A hit, or a bunch of the lane's ids, a clock out.
    """

    def __init__(self, shape: CacheShape) -> None:
        self._shape = shape
        super().__init__(
            {
                "i": In(stream.Signature(ITEM)),
                "turns": In(stream.Signature(shape.turn)),
                "places": In(stream.Signature(shape.place)),
                "o": Out(stream.Signature(shape.bunch)),
                "offer": Out(shape.offer),
                "unfit": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lane, o = self._in_bunches(m), skid_into(m, self.o)
        turns = registered(m, self.turns, "next")
        turn, status = turns.p, Signal(STATUS_BITS)
        m.d.comb += [o.p.options.eq(turn.options), o.p.ends.eq(turn.ends), o.p.status.eq(status)]
        with m.If(turn.is_from_lane):
            m.d.comb += [o.valid.eq(turns.valid & lane.valid), o.p.ids.eq(lane.p.ids)]
            m.d.comb += lane.ready.eq(turns.valid & o.ready)
            m.d.comb += turns.ready.eq(lane.valid & lane.p.ends & o.ready)
        with m.Else():
            m.d.comb += [o.valid.eq(turns.valid), o.p.ids.eq(turn.ids), turns.ready.eq(o.ready)]

        document_ends = lane.valid & lane.ready & lane.p.ends
        with m.If(document_ends):
            m.d.sync += status.eq(status | lane.p.status)
        with m.If(turns.valid & o.ready & turn.ends):
            m.d.sync += status.eq(0)

        is_done = delay(m, document_ends & turn.is_kept, name="is_done", reset=True)
        is_fit = lane.p.is_first & (lane.p.status == 0) & lane.p.ids.count.any()
        was_fit = delay(m, is_fit, name="was_fit")
        m.d.comb += [
            self.places.ready.eq(is_done),
            self.offer.valid.eq(is_done & was_fit),
            self.offer.place.eq(self.places.p),
            self.offer.ids.eq(delay(m, lane.p.ids, name="offered")),
            self.unfit.eq(is_done & ~was_fit),
        ]
        return m

    def _in_bunches(self, m: Module) -> stream.Interface:
        """The lane's ids. A bunch leaves when the next item shows whether its document `ends`."""
        shape, i = self._shape, self.i
        fields = {"ids": shape.ids, "is_first": 1, "ends": 1, "status": STATUS_BITS}
        m.submodules.bunches = queue = Queue(data.StructLayout(fields), BUNCHES, is_far=True)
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
