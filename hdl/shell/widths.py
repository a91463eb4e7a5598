"""Buses that are wider than the stages: `--in-bytes` and `--out-ids`."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring

from ..items import STATUS_BITS, stage_members
from ..lib.beats import one_by_one
from ..lib.streams import skid_from


class Narrower(wiring.Component):
    """From tagged beats of several words to beats of one. Timing: a word a clock, a clock late."""

    def __init__(self, wide: data.StructLayout, narrow: data.StructLayout) -> None:
        super().__init__(stage_members(wide, narrow))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i = skid_from(m, self.i)
        one_by_one(m, i, self.o)
        m.d.comb += self.o.p.tag.eq(i.p.tag)
        return m


class Widener(wiring.Component):
    """From tagged beats of one word to beats of several, which are full but for a packet's last.

    If `user` is as many times wider too, each word has its own part. The status is in the lowest.

    Timing
        A word a clock.
    """

    def __init__(self, narrow: data.StructLayout, wide: data.StructLayout) -> None:
        super().__init__(stage_members(narrow, wide))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, self.o
        count, word_bits, user_bits = len(o.p.keep), len(i.p.data), len(i.p.user)
        place = Signal(count, init=1)  # one bit, for the next word
        beat = Signal(o.p.shape(), reset_less=True)
        m.d.comb += [o.p.eq(beat), i.ready.eq(o.ready | ~o.valid)]
        with m.If(o.ready):
            m.d.sync += o.valid.eq(0)
        with m.If(i.valid & i.ready):
            is_complete = i.p.last | place[-1]
            m.d.sync += [o.valid.eq(is_complete), place.eq(Mux(is_complete, 1, place << 1))]
            for n in range(count):
                with m.If(place[n] | place[0]):  # a new beat starts empty
                    is_here = place[n] & i.p.keep
                    m.d.sync += beat.keep[n].eq(is_here)
                    m.d.sync += beat.data.word_select(n, word_bits).eq(Mux(is_here, i.p.data, 0))
                    if n * user_bits < len(beat.user):
                        flags = Mux(is_here, i.p.user[STATUS_BITS:], 0) << STATUS_BITS
                        m.d.sync += beat.user.word_select(n, user_bits).eq(flags)
            m.d.sync += [beat.last.eq(i.p.last), beat.tag.eq(i.p.tag)]
            m.d.sync += beat.user[:STATUS_BITS].eq(i.p.user)
        return m
