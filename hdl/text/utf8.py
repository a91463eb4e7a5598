"""From packets of bytes to documents of code points."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data, stream

from ...golden.finish import INVALID_UTF8
from ..items import (
    BYTE_BEAT,
    CONVERSATION,
    IN_USER,
    NO_SIDEBAND,
    OFFSET_BITS,
    OPTIONS,
    Kind,
    is_end,
)
from ..lib.streams import skid_from, skid_into
from ..spans.layout import has_spans
from ..stage import Stage

REPLACEMENT = 0xFFFD

# The top nibbles that may follow a lead byte, as a mask over 8, 9, A and B. These four leads
# allow only some, to rule out overlong forms, surrogates and code points past U+10FFFF.
ANY_CONTINUATION = 0b1111
NARROW_LEADS = {0xE0: 0b1100, 0xED: 0b0011, 0xF0: 0b1110, 0xF4: 0b0001}


def _count_bytes(m: Module, o: stream.Interface, takes_byte: Value) -> None:
    """Gives each item of `o` the bytes that were taken since the one before it."""
    start, taken = Signal(OFFSET_BITS), Signal(OFFSET_BITS)
    with_this = Signal(OFFSET_BITS, init=1)
    span = o.p.sideband
    m.d.comb += [span.start.eq(start), span.end.eq(Mux(takes_byte, with_this, taken))]
    with m.If(takes_byte):
        m.d.sync += [taken.eq(with_this), with_this.eq(with_this + 1)]
    with m.If(o.valid & is_end(o.p)):
        m.d.sync += [start.eq(0), taken.eq(0), with_this.eq(1)]
    with m.Elif(o.valid):
        m.d.sync += start.eq(span.end)


class Utf8Decoder(Stage):
    """Decodes as Python's `decode("utf-8", "replace")` does, and reads each packet's options.

    Parameters
        takes_messages: a packet with a role is a message, and starts with its header.

    Timing
        A byte a clock. A packet's end takes one clock more, as do a header and a character that is
        cut short.
    """

    def __init__(
        self, *, takes_messages: bool = False, sideband: data.Layout = NO_SIDEBAND
    ) -> None:
        self._takes_messages = takes_messages
        super().__init__(i=BYTE_BEAT, sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = skid_from(m, self.i), skid_into(m, self.o)
        byte = i.p.data

        missing = Signal(2)
        allowed = Signal(4, reset_less=True)
        so_far = Signal(15, reset_less=True)
        invalid = Signal()
        started = Signal()
        at_origin = Signal(init=1)
        last_byte_done = Signal()
        takes_byte = Signal()
        if has_spans(self._sideband):
            _count_bytes(m, o, takes_byte)
        options = Signal(OPTIONS, reset_less=True)
        asked, header = i.p.user, IN_USER(i.p.user).header
        if self._takes_messages:
            asked = Mux(header.role.any(), CONVERSATION, i.p.user[: OPTIONS["pair"].offset])
        m.d.comb += o.p.options.eq(Mux(started, options, asked))
        with m.If(o.valid & o.ready):
            m.d.sync += at_origin.eq(o.p.kind == Kind.END)
        m.d.comb += o.p.origin.eq(at_origin)

        def send(value: ValueLike, kind: ValueLike = Kind.TEXT) -> None:
            m.d.comb += [o.valid.eq(1), o.p.value.eq(value), o.p.kind.eq(kind)]

        def replace() -> None:
            send(REPLACEMENT)
            m.d.sync += [invalid.eq(1), missing.eq(0)]

        def lead(length: int) -> None:
            m.d.sync += [missing.eq(length - 1), so_far.eq(byte[: 7 - length])]

        def take_byte() -> None:
            m.d.comb += [i.ready.eq(~i.p.last), takes_byte.eq(1)]
            m.d.sync += [last_byte_done.eq(i.p.last), allowed.eq(ANY_CONTINUATION)]

        has_byte = i.p.keep & ~last_byte_done
        moves = i.valid & o.ready
        with m.If(moves):
            m.d.sync += [started.eq(1), options.eq(o.p.options)]
        if self._takes_messages:
            sends_header = ~started & header.role.any()
            with m.If(moves & sends_header):
                send(header, Kind.ID)
                m.d.comb += o.p.origin.eq(0)
            moves &= ~sends_header
        with m.If(moves):
            with m.If(has_byte & (missing == 0)):
                take_byte()
                with m.Switch(byte):
                    with m.Case("0-------"):
                        send(byte)
                    with m.Case("10------", "1100000-", "11110101", "1111011-", "11111---"):
                        replace()
                    with m.Case("110-----"):
                        lead(2)
                    with m.Case("1110----"):
                        lead(3)
                    with m.Default():
                        lead(4)
                for narrow, mask in NARROW_LEADS.items():
                    with m.If(byte == narrow):
                        m.d.sync += allowed.eq(mask)
            with m.Elif(has_byte & (byte[6:] == 0b10) & allowed.bit_select(byte[4:6], 1)):
                take_byte()
                m.d.sync += [missing.eq(missing - 1), so_far.eq(Cat(byte[:6], so_far))]
                with m.If(missing == 1):
                    send(Cat(byte[:6], so_far))
            with m.Elif(~has_byte & ~i.p.last):
                m.d.comb += i.ready.eq(1)
            with m.Elif(missing != 0):
                replace()
            with m.Else():
                send(Mux(invalid, INVALID_UTF8, 0), Kind.END)
                m.d.comb += i.ready.eq(1)
                m.d.sync += [invalid.eq(0), started.eq(0), last_byte_done.eq(0)]
        return m
