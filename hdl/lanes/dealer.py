"""Deals text out to the lanes."""

from string import ascii_lowercase, ascii_uppercase
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..items import IN_USER, OPTIONS, has_more, text_beat
from ..lib.bits import any_below, next_in_turn, select, within
from ..lib.streams import Skid, skid_from

CHUNK = data.StructLayout({"ends_document": 1, "ends_turn": 1})
"""A packet for one lane. After one that `ends_turn`, the next lane takes over."""


def _is_letter(byte: Any) -> Any:
    alphabets = (ascii_lowercase, ascii_uppercase)
    return Cat(within(byte, ord(letters[0]), ord(letters[-1])) for letters in alphabets).any()


class Dealer(wiring.Component):
    """Gives each lane in turn at least `turn` beats, up to the end of a document or a cut.

    Parameters
        takes_messages: a conversation is one document, and is never cut.
        has_escapes: no cut follows a letter that might be part of an escape of JSON.

    Members
        i: beats. o: each lane's, with the options on all. chunks: one for each packet that a lane
        gets. may_cut: documents may be cut between a letter and a space in the same beat.

    Timing
        A beat a clock, and one clock more for a cut.
    """

    def __init__(
        self, lanes: int, width: int, turn: int, *, takes_messages: bool, has_escapes: bool
    ) -> None:
        self._turn, self._takes_messages, self._has_escapes = turn, takes_messages, has_escapes
        beats = stream.Signature(text_beat(width))
        super().__init__(
            {
                "i": In(beats),
                "may_cut": In(1),
                "o": Out(beats).array(lanes),
                "chunks": Out(stream.Signature(CHUNK)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i = self._with_cuts(m)
        lane = Signal(range(len(self.o)))
        m.submodules.dealt = dealt = Skid(
            data.StructLayout({"beat": self.i.p.shape(), "lane": len(lane), "chunk": CHUNK})
        )
        beats = Signal(range(self._turn))
        is_due = Signal()
        was_cut = Signal()
        beat, out = i.p.beat, dealt.i.p
        cuts = is_due & ~i.p.before_cut[-1]
        m.d.comb += [
            dealt.i.valid.eq(i.valid),
            i.ready.eq(dealt.i.ready & ~cuts),
            out.beat.eq(beat),
            out.beat.keep.eq(
                beat.keep & Mux(cuts, i.p.before_cut, Mux(was_cut, ~i.p.before_cut, -1))
            ),
            out.beat.last.eq(beat.last | cuts),
            out.lane.eq(lane),
            out.chunk.ends_document.eq(~cuts),
            out.chunk.ends_turn.eq(is_due),
        ]
        with m.If(dealt.i.valid & dealt.i.ready):
            m.d.sync += was_cut.eq(cuts)
            with m.If(is_due & self._ends_chunk(out.beat)):
                m.d.sync += [lane.eq(next_in_turn(lane, len(self.o))), beats.eq(0), is_due.eq(0)]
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

    def _with_cuts(self, m: Module) -> Any:
        """The input, with a mask of the bytes that come before a beat's first cut."""
        i = skid_from(m, self.i)
        width = len(i.p.keep)
        m.submodules.marked = marked = Skid(
            data.StructLayout({"beat": i.p.shape(), "before_cut": width})
        )
        bytes_ = [i.p.data.word_select(n, 8) for n in range(width)]
        started = Signal()
        used = IN_USER["spare"].offset if self._takes_messages else OPTIONS.size
        options = Signal(used, reset_less=True)
        user = marked.i.p.beat.user
        may_cut = self.may_cut
        if self._takes_messages:
            follows_message = Signal()
            may_cut &= ~follows_message & (IN_USER(user).header.role == 0)
            with m.If(i.valid & i.ready & i.p.last):
                m.d.sync += follows_message.eq(has_more(user))
        cuts = Cat(may_cut & self._is_cut(bytes_, i.p.keep, n) for n in range(width - 1))
        m.d.comb += [
            marked.i.valid.eq(i.valid),
            i.ready.eq(marked.i.ready),
            marked.i.p.beat.eq(i.p),
            user.eq(Mux(started, options, i.p.user[:used])),
            marked.i.p.before_cut.eq(~any_below(Cat(cuts, Const(0, 1)))),
        ]
        with m.If(i.valid & i.ready):
            m.d.sync += [started.eq(~i.p.last), options.eq(user)]
        return marked.o

    def _ends_chunk(self, beat: Any) -> Any:
        return beat.last & ~has_more(beat.user) if self._takes_messages else beat.last

    def _is_cut(self, bytes_: list[Any], keep: Any, n: int) -> Any:
        """Whether there is one after byte `n`."""
        is_cut = keep[n : n + 2].all() & _is_letter(bytes_[n]) & (bytes_[n + 1] == ord(" "))
        if not self._has_escapes:
            return is_cut
        if n == 0:
            return Const(0)
        letter = bytes_[n] | 0x20
        is_plain = (letter > ord("f")) & (letter != ord("u")) & (bytes_[n - 1] != ord("\\"))
        return is_cut & keep[n - 1] & is_plain
