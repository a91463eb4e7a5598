"""Framing that needs nothing but `tdata` and `tlast`."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring

from ..items import OUT_USER, STATUS_BITS, USER_WITH_OFFSETS, stage_members
from ..lib.bits import select
from ..lib.streams import new_stream
from ..lib.structs import struct

ID_FIELD_BITS = 30
ID_WORD = data.StructLayout({"id": ID_FIELD_BITS, "type_id": 1, "padding": 1})
"""An id in band."""


def id_word(id_: Value, user: Value) -> data.View:
    """From a beat's `tdata` and `tuser`."""
    flags = OUT_USER(user[: OUT_USER.size])
    return struct(ID_WORD, id=id_, type_id=flags.type_id, padding=flags.padding)


class OptionsInBand(wiring.Component):
    """Makes a packet's first beat its options. Timing: no latency."""

    def __init__(self, beat: data.StructLayout) -> None:
        super().__init__(stage_members(beat, beat))

    def elaborate(self, platform: object) -> Module:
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

    The status takes the first free place of the last beat, or a new beat.

    Timing
        No latency, and a clock for each beat out.
    """

    def __init__(self, beat: data.StructLayout) -> None:
        super().__init__(stage_members(beat, beat))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = _with_flags(m, self.i), self.o
        if len(self.i.p.user) == USER_WITH_OFFSETS.size and len(self.i.p.keep) == 1:
            i = _with_offsets(m, i)
        words, word_bits = len(i.p.keep), len(i.p.data) // len(i.p.keep)
        words_are_sent = Signal()
        kept = Mux(words_are_sent, 0, i.p.keep)
        is_status = Mux(i.p.last, Cat(1, kept) & ~kept, 0)[:words]
        for n in range(words):
            word = Mux(words_are_sent, 0, i.p.data.word_select(n, word_bits))
            word = Mux(is_status[n], i.p.user[:STATUS_BITS], word)
            m.d.comb += o.p.data.word_select(n, word_bits).eq(word)
        m.d.comb += [o.valid.eq(i.valid), o.p.keep.eq(kept | is_status), o.p.tag.eq(i.p.tag)]
        m.d.comb += [o.p.last.eq(is_status.any()), i.ready.eq(o.ready & (o.p.last == i.p.last))]
        with m.If(o.valid & o.ready):
            m.d.sync += words_are_sent.eq(~i.ready)
        return m


def _with_flags(m: Module, i: stream.Interface) -> stream.Interface:
    """The beats of `i`, with each id as an `ID_WORD`. A byte of text stays as it is."""
    o = new_stream(i.p.shape(), "flagged")
    m.d.comb += [o.valid.eq(i.valid), o.p.eq(i.p), i.ready.eq(o.ready)]
    words = len(i.p.keep)
    for n in range(words):
        word, user = (bus.word_select(n, len(bus) // words) for bus in (i.p.data, i.p.user))
        m.d.comb += o.p.data.word_select(n, len(word)).eq(id_word(word, user))
    return o


def _with_offsets(m: Module, i: stream.Interface) -> stream.Interface:
    """After each id of `i`, its start and its end. Such a core has one id in a beat."""
    o = new_stream(i.p.shape(), "with_offsets")
    user = USER_WITH_OFFSETS(i.p.user)
    words = [i.p.data, user.start, user.end]
    sent = Signal(range(len(words)))
    is_done = (sent == len(words) - 1) | ~i.p.keep
    m.d.comb += [o.valid.eq(i.valid), o.p.eq(i.p), i.ready.eq(o.ready & is_done)]
    m.d.comb += [o.p.data.eq(select(sent, words)), o.p.last.eq(i.p.last & is_done)]
    with m.If(o.valid & o.ready):
        m.d.sync += sent.eq(Mux(is_done, 0, sent + 1))
    return o
