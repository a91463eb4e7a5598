"""From words that miss, to a lane's bytes."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..items import BYTE_BEAT
from ..lib.bits import any_below, first_set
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
        m = Module()
        _spell(m, self._texts(m), skid_into(m, self.o))
        return m

    def _texts(self, m: Module) -> stream.Interface:
        """Each has `bytes`, of which it `keep`s some. If it `is_short`, then only the last."""
        i, size = self.i, 1 + self._shape.word_bytes
        fields = {"bytes": data.ArrayLayout(8, size), "keep": size, "is_short": 1}
        o = new_stream(data.StructLayout({**fields, "last": 1, "plain_text": 1}), "missed")
        has_ended = Signal()
        ends_first = i.p.ends_earlier & ~has_ended
        keep = Cat(i.p.has_space, (byte != NO_BYTE for byte in i.p.text))
        m.d.comb += [
            o.valid.eq(i.valid),
            o.p.bytes.eq(Cat(Const(ord(" "), 8), i.p.text)),
            o.p.keep.eq(Mux(ends_first, 0, keep)),
            o.p.is_short.eq(~o.p.keep[:-1].any()),
            o.p.last.eq(ends_first | i.p.is_alone),
            o.p.plain_text.eq(i.p.plain_text),
            i.ready.eq(o.ready & ~(ends_first & i.p.has_text)),
        ]
        with m.If(o.valid & o.ready):
            m.d.sync += has_ended.eq(~i.ready)
        return registered(m, o, "missed")


def _spell(m: Module, i: stream.Interface, o: stream.Interface) -> None:
    """A text's last place always gets a beat. So registers say when the next text is due."""
    sent = Signal.like(i.p.keep)
    left = i.p.keep & ~sent
    later = left & any_below(left)
    was_last_but_one = Signal()
    is_last = i.p.is_short | was_last_but_one
    m.d.comb += [
        o.valid.eq(i.valid),
        o.p.data.eq(first_set(list(left), list(i.p.bytes))),
        o.p.keep.eq(~is_last | i.p.keep[-1]),
        o.p.last.eq(i.p.last & is_last),
        o.p.user.eq(i.p.plain_text),
        i.ready.eq(o.ready & is_last),
    ]
    with m.If(o.valid & o.ready):
        m.d.sync += sent.eq(Mux(is_last, 0, ~later))
        m.d.sync += was_last_but_one.eq(~is_last & ~later[:-1].any())
