"""Keeps flows apart: the documents of one tag are a *flow*."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring

from ..items import stage_members
from ..lib.bits import any_below, any_of
from ..tops import Packeting
from .guard import marked, tagged

MOST_UNFINISHED = 16

PLACE = data.StructLayout({"in_packet": 1, "is_followed": 1})
"""Where a flow is in its document: inside a packet, and with another packet still to come."""


def is_unfinished(place: data.View) -> Value:
    return place.in_packet | place.is_followed


class FlowSeparator(wiring.Component):
    """Lets no document hold beats of two tags.

    A beat of another tag *interrupts* an unfinished document. That document is ended there with
    empty beats, and both it and the new one are marked `is_mixed`. The flow's place is noted, so
    that the rest of its document is known when it comes. The rest is dropped, since the document
    has had its answer.

    Members
        i: tagged beats of the bus. o: marked beats, in which documents do not interleave.

    Timing
        No latency, and a beat a clock. While any flow is unfinished, a change of tag takes four to
        six clocks more.

    Limits
        It has notes for `MOST_UNFINISHED` flows. Once it has lacked one, any document could be the
        rest of another, so it marks them all until a reset.
    """

    def __init__(
        self, beat: data.StructLayout, *, tag_bits: int, packeting: Packeting, in_band: bool
    ) -> None:
        self._packeting, self._in_band = packeting, in_band
        super().__init__(stage_members(tagged(beat, tag_bits), marked(beat, tag_bits)))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, self.o
        tag = Signal.like(i.p.tag, reset_less=True)
        place = Signal(PLACE)
        is_answered = Signal()  # what comes is the rest of a document that was interrupted
        has_interrupted = Signal()
        has_forgotten = Signal()

        count = min(MOST_UNFINISHED, 1 << len(tag))
        noted_places = [Signal(PLACE, name=f"noted_place_{n}") for n in range(count)]
        noted_tags = [Signal.like(tag, name=f"noted_tag_{n}") for n in range(count)]
        in_use = Cat(map(is_unfinished, noted_places))
        has_notes = Signal()

        def pass_beat() -> None:
            m.d.comb += [o.valid.eq(~is_answered), i.ready.eq(o.ready | is_answered)]
            m.d.comb += [o.p[name].eq(i.p[name]) for name in ("data", "keep", "last", "user")]
            m.d.comb += o.p.tag.flow.eq(i.p.tag)
            options = i.p.data[: len(i.p.user)] if self._in_band else i.p.user
            asks_for_more = self._packeting.asks_for_more(options, is_first=~place.is_followed)
            is_followed = Mux(place.in_packet, place.is_followed, asks_for_more)
            with m.If(i.ready):
                m.d.sync += tag.eq(i.p.tag)
                m.d.sync += [place.in_packet.eq(~i.p.last), place.is_followed.eq(is_followed)]
                with m.If(i.p.last & ~is_followed):
                    m.d.sync += [is_answered.eq(0), has_interrupted.eq(0)]

        def note_place() -> None:
            first_free = ~in_use & ~any_below(~in_use)
            for n in range(count):
                with m.If(first_free[n]):
                    m.d.sync += [noted_tags[n].eq(tag), noted_places[n].eq(place)]
            with m.If(in_use.all() & is_unfinished(place)):
                m.d.sync += has_forgotten.eq(1)

        def recall_place() -> None:
            matches = in_use & Cat(noted == tag for noted in noted_tags)
            for n in range(count):
                with m.If(matches[n]):
                    m.d.sync += noted_places[n].eq(0)
            found = [Mux(matches[n], noted_places[n].as_value(), 0) for n in range(count)]
            m.d.sync += [place.eq(any_of(found)), is_answered.eq(matches.any())]
            m.d.sync += has_notes.eq((in_use & ~matches).any())

        m.d.comb += o.p.tag.is_mixed.eq(has_interrupted | has_forgotten)
        # In band a packet starts with its options, and an empty beat before them is part of none.
        is_filler = ~i.p.keep.any() & ~i.p.last if self._in_band else 0
        with m.FSM():
            with m.State("Pass"), m.If(i.valid):
                with m.If(is_filler):
                    m.d.comb += i.ready.eq(1)
                with m.Elif((i.p.tag != tag) & (is_unfinished(place) | has_notes)):
                    m.next = "Note"
                with m.Else():
                    pass_beat()
            with m.State("Note"):
                note_place()
                m.d.sync += has_interrupted.eq(is_unfinished(place))
                m.next = "End document"
            with m.State("End document"):
                m.d.comb += [o.p.last.eq(1), o.p.tag.flow.eq(tag)]
                m.d.comb += o.valid.eq(is_unfinished(place) & ~is_answered)
                with m.If(~o.valid):
                    m.d.sync += tag.eq(i.p.tag)
                    m.next = "Recall"
                with m.Elif(o.ready):  # one beat ends the packet, and one is the packet that is due
                    m.d.sync += place.in_packet.eq(0)
                    m.d.sync += place.is_followed.eq(place.is_followed & place.in_packet)
            with m.State("Recall"):
                recall_place()
                m.next = "Pass"
        return m
