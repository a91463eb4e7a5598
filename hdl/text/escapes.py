"""From the inside of a JSON string to the text that it stands for."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data, stream

from ...golden.escapes import ESCAPED
from ...golden.finish import INVALID_UTF8
from ..items import NO_SIDEBAND, OFFSET_BITS, Kind, is_end, is_text
from ..lib.annotate import with_fields
from ..lib.bits import within
from ..lib.streams import skid_into
from ..spans.layout import has_spans
from ..stage import Stage
from .utf8 import REPLACEMENT

HIGH_HALF, LOW_HALF = 0b110110, 0b110111
"""The top six bits of the two halves of a surrogate pair."""


class JsonUnescaper(Stage):
    """Reads escapes as `json.loads` does. A bad one is U+FFFD, and sets bit 0 of the status.

    Timing
        One item a clock. A lone surrogate takes one clock more, as does `\\u` with too few digits.
    """

    def __init__(self, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        super().__init__(sideband=sideband)

    def _judged(self, m: Module) -> stream.Interface:
        """The input, with all that can be said of each character alone."""
        code = self.i.p.value
        is_ascii, low = is_text(self.i.p) & (code[7:] == 0), code[:7]
        is_letter = within(low | 0x20, ord("a"), ord("f"))
        meaning = Signal(7)  # after a backslash; 0 if it has none
        with m.If(is_ascii), m.Switch(low):
            for letter, character in ESCAPED.items():
                with m.Case(ord(letter)):
                    m.d.comb += meaning.eq(ord(character))
        return with_fields(
            m,
            self.i,
            is_backslash=is_ascii & (low == ord("\\")),
            is_u=is_ascii & (low == ord("u")),
            is_digit=is_ascii & (within(low, ord("0"), ord("9")) | is_letter),
            digit=(low[:4] + Mux(low[6], 9, 0))[:4],
            meaning=meaning,
        )

    def _join_spans(
        self,
        m: Module,
        i: stream.Interface,
        o: stream.Interface,
        is_lone_high: Value,
        keeps_high: Value,
    ) -> None:
        """What is sent stands for all that was taken since the item before it."""
        start, high_end = Signal(OFFSET_BITS), Signal(OFFSET_BITS, reset_less=True)
        own, sent = i.p.item.sideband, o.p.sideband
        end = Mux(is_lone_high, high_end, Mux(i.ready, own.end, own.start))
        m.d.comb += [sent.start.eq(start), sent.end.eq(end)]
        with m.If(keeps_high):
            m.d.sync += high_end.eq(own.end)
        with m.If(o.valid):
            m.d.sync += start.eq(Mux(is_end(o.p), 0, end))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self._judged(m), skid_into(m, self.o)
        item = i.p.item
        after_backslash = Signal()
        digits_due = Signal(range(5))
        digits = Signal(12, reset_less=True)
        high = Signal(10, reset_less=True)
        has_high = Signal()
        invalid = Signal()
        at_origin = Signal(init=1)
        m.d.comb += [o.p.eq(item), o.p.origin.eq(at_origin & is_text(o.p))]
        with m.If(o.valid & o.ready):
            m.d.sync += at_origin.eq(is_end(o.p))

        is_lone_high, keeps_high = Signal(), Signal()
        if has_spans(self._sideband):
            self._join_spans(m, i, o, is_lone_high, keeps_high)

        def send(code: ValueLike) -> None:
            m.d.comb += [o.valid.eq(1), o.p.value.eq(code), o.p.kind.eq(Kind.TEXT)]

        def replace() -> None:
            send(REPLACEMENT)
            m.d.sync += invalid.eq(1)

        def take() -> None:
            m.d.comb += i.ready.eq(1)
            m.d.sync += [after_backslash.eq(0), digits_due.eq(0)]

        in_digits = digits_due != 0
        unit, half = Cat(i.p.digit, digits), digits[6:]
        with m.If(i.valid & o.ready):
            with m.If(~after_backslash & ~in_digits & i.p.is_backslash):
                take()
                m.d.sync += after_backslash.eq(1)
            with m.Elif(after_backslash & i.p.is_u):
                take()
                m.d.sync += digits_due.eq(4)
            with m.Elif((digits_due > 1) & i.p.is_digit):
                take()
                m.d.sync += [digits_due.eq(digits_due - 1), digits.eq(unit)]
            with m.Elif(has_high & in_digits & i.p.is_digit & (half == LOW_HALF)):
                take()
                send(Cat(unit[:10], high) + 0x10000)
                m.d.sync += has_high.eq(0)
            with m.Elif(has_high):  # whatever this item gives must follow the lone half
                replace()
                m.d.comb += is_lone_high.eq(1)
                m.d.sync += has_high.eq(0)
            with m.Elif(in_digits & i.p.is_digit):
                take()
                with m.If(half == HIGH_HALF):
                    m.d.comb += keeps_high.eq(1)
                    m.d.sync += [high.eq(unit), has_high.eq(1)]
                with m.Elif(half == LOW_HALF):
                    replace()
                with m.Else():
                    send(unit)
            with m.Elif(in_digits | after_backslash & ~is_text(item)):
                replace()
                m.d.sync += [after_backslash.eq(0), digits_due.eq(0)]
            with m.Elif(after_backslash):
                take()
                with m.If(i.p.meaning != 0):
                    send(i.p.meaning)
                with m.Else():
                    replace()
            with m.Else():
                take()
                m.d.comb += o.valid.eq(1)
                with m.If(is_end(item)):
                    m.d.comb += o.p.value.eq(item.value | Mux(invalid, INVALID_UTF8, 0))
                    m.d.sync += invalid.eq(0)
        return m
