"""From words that miss, to a lane's bytes."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..items import BYTE_BEAT, text_beat
from ..lib.beats import one_by_one
from ..lib.streams import new_stream, registered, skid_into
from .shape import NO_BYTE, CacheShape


class Speller(wiring.Component):
    """Sends the bytes of each miss. A document that is open is ended by a beat with no byte.

    Timing
        A byte a clock.
    """

    def __init__(self, shape: CacheShape) -> None:
        self._shape = shape
        super().__init__(
            {"i": In(stream.Signature(shape.miss)), "o": Out(stream.Signature(BYTE_BEAT))}
        )

    def elaborate(self, platform: object) -> Module:
        m, i = Module(), self.i
        beats = new_stream(text_beat(1 + self._shape.word_bytes), "missed")
        has_ended = Signal()
        ends_first = i.p.ends_earlier & ~has_ended
        keep = Cat(i.p.has_space, (byte != NO_BYTE for byte in i.p.text))
        m.d.comb += [
            beats.valid.eq(i.valid),
            beats.p.data.eq(Cat(Const(ord(" "), 8), i.p.text)),
            beats.p.keep.eq(Mux(ends_first, 0, keep)),
            beats.p.last.eq(ends_first | i.p.is_alone),
            beats.p.user.eq(i.p.plain_text),
            i.ready.eq(beats.ready & ~(ends_first & i.p.has_text)),
        ]
        with m.If(beats.valid & beats.ready):
            m.d.sync += has_ended.eq(~i.ready)
        one_by_one(m, registered(m, beats, "missed"), skid_into(m, self.o))
        return m
