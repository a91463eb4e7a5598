"""Lets only valid UTF-8 out."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.hdl import ValueLike
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...golden.decoder import REPLACEMENT
from ...golden.decoding import Trim
from ...golden.finish import INVALID_UTF8, LIMIT_PASSED
from ..items import BYTE_BEAT_OUT
from ..lib.bits import select, within
from ..lib.draft import Draft
from ..lib.streams import Reservoir, new_stream, pulses
from ..lib.structs import struct
from ..text.utf8 import ANY_CONTINUATION, NARROW_LEADS
from .spell import SPELLED

JUDGED = data.StructLayout({"byte": SPELLED, "continues": 4, "needs": 2, "allows": 4, "stray": 1})
"""`continues` and `allows` are masks as in `utf8`. A `stray` byte can start no character."""

SENT = data.StructLayout({"data": 8, "ends": 1})


class Repair(wiring.Component):
    """Holds a character's bytes in a draft until it is whole, or replaces them as `joining` says.

    Members
        i: bytes, which may come for `latency` clocks after `room` falls. o: beats.

    Timing
        One byte out a clock, and a clock more for each character that is cut short.

    Limits
        Where a bad byte spoils a whole run of byte tokens, `byte_run` bytes of one are held.
    """

    def __init__(self, joining: str, trim: Trim, *, latency: int, byte_run: int) -> None:
        self._joining, self._trim, self._latency = joining, trim, latency
        self._held = byte_run if joining == "runs" else 0
        super().__init__(
            {"i": In(pulses(SPELLED)), "room": Out(1), "o": Out(stream.Signature(BYTE_BEAT_OUT))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sent = new_stream(SENT, "sent")
        self._validate(m, self._judge(m), Draft(m, sent, self._held + 4, direct=True))

        trim, o = self._trim, self.o
        trimmable = Signal(range(trim.start + 1), init=trim.start)
        trims = (trimmable != 0) & ~sent.p.ends & (sent.p.data == ord(trim.character))
        with m.If(sent.valid & sent.ready):
            m.d.sync += trimmable.eq(Mux(sent.p.ends, trim.start, Mux(trims, trimmable - 1, 0)))
        m.d.comb += [
            sent.ready.eq(o.ready | trims),
            o.valid.eq(sent.valid & ~trims),
            o.p.data.eq(Mux(sent.p.ends, 0, sent.p.data)),
            o.p.keep.eq(~sent.p.ends),
            o.p.last.eq(sent.p.ends),
            o.p.user.eq(Mux(sent.p.ends, sent.p.data, 0)),
        ]
        return m

    def _judge(self, m: Module) -> stream.Interface:
        """The input, with all that can be said of each byte alone."""
        m.submodules.waiting = waiting = Reservoir(JUDGED, self._latency)
        byte, judged = self.i.p.data, waiting.i.p
        m.d.comb += [waiting.i.valid.eq(self.i.valid), judged.byte.eq(self.i.p)]
        m.d.comb += [self.room.eq(waiting.room), judged.allows.eq(ANY_CONTINUATION)]
        with m.If(self.i.p.is_data):
            m.d.comb += [
                judged.continues.eq(Cat(byte[4:] == nibble for nibble in range(0x8, 0xC))),
                judged.needs.eq(Mux(byte[7], Mux(byte[5], Mux(byte[4], 3, 2), 1), 0)),
                judged.stray.eq(within(byte, 0x80, 0xC1) | within(byte, 0xF5, 0xFF)),
            ]
        for lead, mask in NARROW_LEADS.items():
            with m.If(byte == lead):
                m.d.comb += judged.allows.eq(mask)
        return waiting.o

    def _validate(self, m: Module, i: stream.Interface, draft: Draft) -> None:
        byte, joining = i.p.byte, self._joining
        in_run = byte.in_run & (joining == "runs")
        missing = Signal(2)
        allowed = Signal(4)  # 0 between characters
        held = Signal(range(self._held + 5))
        owed = Signal.like(held)
        owes = Signal()
        spelled = Signal(2)
        spoiled = Signal()  # this run has a bad byte
        spilled = Signal()  # a part of this run has left
        status = Signal(2)

        def replace(count: ValueLike) -> None:
            if joining != "valid":
                m.d.sync += [owed.eq(count if joining in ("runs", "pieces") else 1), owes.eq(1)]
            m.d.sync += [draft.tail.eq(draft.final), held.eq(0), allowed.eq(0), spoiled.eq(1)]
            m.d.sync += status.eq(status | INVALID_UTF8 | Mux(spilled, LIMIT_PASSED, 0))

        def hold(still_missing: ValueLike, allows: ValueLike) -> None:
            draft.append(byte.data)
            m.d.sync += [missing.eq(still_missing), allowed.eq(allows), held.eq(held + 1)]
            with m.If(still_missing == 0):
                m.d.sync += allowed.eq(0)
                with m.If(~in_run | spilled | (held >= self._held)):
                    m.d.sync += [draft.final.eq(draft.tail + 1), held.eq(0), spilled.eq(in_run)]

        continues = (i.p.continues & allowed).any()
        cut_short = allowed.any() & ~continues
        m.d.comb += i.ready.eq(draft.room & ~owes & ~cut_short)
        with m.If(draft.room & owes):
            draft.append(select(spelled, list(map(Const, REPLACEMENT.encode()))), final=True)
            m.d.sync += spelled.eq(Mux(spelled == 2, 0, spelled + 1))
            with m.If(spelled == 2):
                m.d.sync += [owed.eq(owed - 1), owes.eq(owed != 1)]
        with m.Elif(draft.room & i.valid):
            with m.If(cut_short):
                replace(held)
            with m.Elif(continues):
                hold(missing - 1, ANY_CONTINUATION)
            with m.Elif(i.p.stray | spoiled & in_run):
                replace(held + 1)
            with m.Else():
                with m.If(~in_run):
                    m.d.sync += [draft.final.eq(draft.tail), spoiled.eq(0), spilled.eq(0)]
                    m.d.sync += held.eq(0)
                with m.If(byte.is_data):
                    hold(i.p.needs, i.p.allows)
                with m.If(byte.ends):
                    draft.append(struct(SENT, data=byte.data | status, ends=1), final=True)
                    m.d.sync += status.eq(0)
