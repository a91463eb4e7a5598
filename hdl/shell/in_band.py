"""Framing that needs nothing but `tdata` and `tlast`."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring

from ..items import OUT_USER, STATUS_BITS, USER_WITH_OFFSETS, stage_members
from ..lib.bits import select
from ..lib.structs import struct

ID_FIELD_BITS = 30
ID_WORD = data.StructLayout({"id": ID_FIELD_BITS, "type_id": 1, "padding": 1})
"""An id in band."""


def id_word(id_: Any, user: Any) -> Any:
    """From a beat's `tdata` and `tuser`."""
    flags = OUT_USER(user[: OUT_USER.size])
    return struct(ID_WORD, id=id_, type_id=flags.type_id, padding=flags.padding)


class OptionsInBand(wiring.Component):
    """Makes a packet's first beat its options. Timing: no latency."""

    def __init__(self, beat: Any) -> None:
        super().__init__(stage_members(beat, beat))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, self.o
        has_options = Signal()
        m.d.comb += [i.ready.eq(o.ready), o.p.eq(i.p)]
        if len(i.p.data) == 32 * len(i.p.keep):
            for n in range(len(i.p.keep)):
                m.d.comb += o.p.data[32 * n + ID_FIELD_BITS : 32 * n + 32].eq(0)
        m.d.comb += o.p.user.eq(i.p.data)  # the data of an empty beat is 0
        m.d.comb += o.valid.eq(i.valid & (i.p.keep.any() | i.p.last))
        m.d.comb += o.p.keep.eq(Mux(has_options, i.p.keep, 0))
        with m.If(o.valid & o.ready):
            m.d.sync += has_options.eq(~i.p.last)
        return m


class StatusInBand(wiring.Component):
    """Ends each packet with a word of status, and sends no empty beat. Offsets follow their id.

    Timing
        No latency, and a clock for each word.
    """

    def __init__(self, beat: Any) -> None:
        super().__init__(stage_members(beat, beat))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, self.o
        words = [id_word(i.p.data, i.p.user).as_value()]  # a byte of text stays as it is
        if len(i.p.user) == USER_WITH_OFFSETS.size:
            words += [USER_WITH_OFFSETS(i.p.user)[name] for name in ("start", "end")]
        sent = Signal(range(len(words) + 1))
        m.d.comb += [o.valid.eq(i.valid), o.p.keep.eq(1), o.p.tag.eq(i.p.tag)]
        with m.If(i.p.keep & (sent != len(words))):
            m.d.comb += o.p.data.eq(select(sent, words))
            m.d.comb += i.ready.eq(o.ready & ~i.p.last & (sent == len(words) - 1))
        with m.Else():
            m.d.comb += [o.p.data.eq(i.p.user[:STATUS_BITS]), o.p.last.eq(1), i.ready.eq(o.ready)]
        with m.If(o.valid & o.ready):
            m.d.sync += sent.eq(Mux(i.ready, 0, sent + 1))
        return m


class StatusInWideBeats(wiring.Component):
    """The same for beats of several ids. The status takes the first free place, or a new beat."""

    def __init__(self, beat: Any) -> None:
        super().__init__(stage_members(beat, beat))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, self.o
        ids_are_sent = Signal()
        kept = Mux(ids_are_sent, 0, i.p.keep)
        is_status = Mux(i.p.last, Cat(1, kept) & ~kept, 0)[: len(i.p.keep)]
        for n, bit in enumerate(is_status):
            word = id_word(i.p.data.word_select(n, 32), i.p.user.word_select(n, OUT_USER.size))
            word = Mux(bit, i.p.user[:STATUS_BITS], Mux(ids_are_sent, 0, word))
            m.d.comb += o.p.data.word_select(n, 32).eq(word)
        m.d.comb += [o.valid.eq(i.valid), o.p.keep.eq(kept | is_status), o.p.tag.eq(i.p.tag)]
        m.d.comb += [o.p.last.eq(is_status.any()), i.ready.eq(o.ready & (o.p.last == i.p.last))]
        with m.If(o.valid & o.ready):
            m.d.sync += ids_are_sent.eq(~i.ready)
        return m
