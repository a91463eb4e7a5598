"""Deals text out to the lanes."""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..cuts.finder import CutFinder
from ..items import has_more, text_beat
from ..lib.bits import any_below, next_in_turn, select
from ..lib.streams import Skid, delay


def chunk_layout(lanes: int) -> data.StructLayout:
    """A packet for one lane. The one that follows it goes to `next_lane`."""
    return data.StructLayout({"ends_document": 1, "next_lane": range(lanes)})


class Dealer(wiring.Component):
    """Gives each lane in turn at least `turn` beats, up to the end of a document or a cut.

    Parameters
        takes_messages: a conversation is one document. has_escapes, marks_words: as for the
        `CutFinder`.
        skips: a lane misses its turn unless it is `hungry`.

    Members
        i: beats. o: each lane's, with the options on all. chunks: one for each packet that a lane
        gets. safe: a bit for each seam, at which documents may be cut. hungry: a bit for each
        lane, which must rise at the latest when the lane has no text left.

    Timing
        A beat a clock, and one clock more for a cut.
    """

    def __init__(
        self,
        lanes: int,
        width: int,
        turn: int,
        *,
        takes_messages: bool,
        has_escapes: bool,
        skips: bool = False,
        marks_words: bool = False,
    ) -> None:
        self._turn, self._takes_messages, self._skips = turn, takes_messages, skips
        self._marks_words = marks_words
        self._finder = CutFinder(
            width, takes_messages=takes_messages, has_escapes=has_escapes, marks_words=marks_words
        )
        self._beat = self._finder.o.p.beat.shape()
        super().__init__(
            {
                "i": In(stream.Signature(text_beat(width))),
                "safe": In(len(self._finder.safe)),
                "hungry": In(lanes),
                "o": Out(stream.Signature(self._beat)).array(lanes),
                "chunks": Out(stream.Signature(chunk_layout(lanes))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.finder = finder = self._finder
        wiring.connect(m, wiring.flipped(self.i), finder.i)
        m.d.comb += finder.safe.eq(self.safe)
        i = finder.o
        lane = Signal(range(len(self.o)))
        m.submodules.dealt = dealt = Skid(
            data.StructLayout(
                {"beat": self._beat, "lane": len(lane), "chunk": self.chunks.p.shape()}
            )
        )
        beats = Signal(range(self._turn))
        is_due = Signal()
        was_cut = Signal()
        beat, out = i.p.beat, dealt.i.p
        cuts = is_due & ~i.p.before[-1]
        ends_turn = dealt.i.valid & dealt.i.ready & is_due & self._ends_chunk(out.beat)
        next_lane, is_chosen = self._choose(m, lane, ends_turn)
        may_deal = ~is_due | is_chosen
        m.d.comb += [
            dealt.i.valid.eq(i.valid & may_deal),
            i.ready.eq(dealt.i.ready & may_deal & ~cuts),
            out.beat.eq(beat),
            out.beat.keep.eq(beat.keep & Mux(cuts, i.p.before, Mux(was_cut, i.p.after, -1))),
            out.beat.last.eq(beat.last | cuts),
            out.lane.eq(lane),
            out.chunk.ends_document.eq(~cuts),
            out.chunk.next_lane.eq(Mux(is_due, next_lane, lane)),
        ]
        if self._marks_words:  # the cut that is made here is in neither chunk
            later_cuts = beat.cuts & any_below(beat.cuts)
            m.d.comb += out.beat.cuts.eq(Mux(cuts, 0, Mux(was_cut, later_cuts, beat.cuts)))
        with m.If(dealt.i.valid & dealt.i.ready):
            m.d.sync += was_cut.eq(cuts)
            with m.If(ends_turn):
                m.d.sync += [lane.eq(next_lane), beats.eq(0), is_due.eq(0)]
            with m.Elif(~is_due):
                m.d.sync += [beats.eq(beats + 1), is_due.eq(beats == self._turn - 1)]

        source, chunks = dealt.o, self.chunks
        has_room = select(source.p.lane, [o.ready for o in self.o])
        for number, o in enumerate(self.o):
            m.d.comb += o.valid.eq(source.valid & chunks.ready & (source.p.lane == number))
            m.d.comb += o.p.eq(source.p.beat)
        m.d.comb += [
            source.ready.eq(has_room & chunks.ready),
            chunks.valid.eq(source.valid & has_room & self._ends_chunk(source.p.beat)),
            chunks.p.eq(source.p.chunk),
        ]
        return m

    def _choose(self, m: Module, lane: Signal, ends_turn: Value) -> tuple[Value, Value]:
        """The lane whose turn is next, and whether that is settled. It looks at one a clock."""
        count = len(self.o)
        if not self._skips:
            return next_in_turn(lane, count), Const(1)
        candidate = Signal(range(count), init=1)
        is_hungry = delay(m, self.hungry, name="hungry", reset=True).bit_select(candidate, 1)
        stays = is_hungry & ~ends_turn
        with m.If(~stays):
            m.d.sync += candidate.eq(next_in_turn(candidate, count))
        return candidate, delay(m, stays, name="is_chosen", reset=True)

    def _ends_chunk(self, beat: data.View) -> Value:
        return beat.last & ~has_more(beat.user) if self._takes_messages else beat.last
