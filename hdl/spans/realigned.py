"""Spans for the steps of a normalizer that move characters, or replace several at once."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream

from ..items import Kind, is_text
from ..lib.annotate import with_next
from ..lib.streams import Queue, skid_into
from ..lib.structs import fields_of, struct
from ..limits import flagged
from ..stage import Blueprints, Row, Stage
from .layout import SPAN, TAKES

SLACK = 16


def _is_gap(item: data.View) -> Value:
    return item.kind == Kind.UNKNOWN


class Realigned(Stage):
    """Runs `steps`, and lines their output up with their input as `tokenizers` does.

    Spans do not go through the steps, but wait beside them in a queue. Each character that comes
    out says how many of them it *takes*, and gets the first of those, or with none the latest that
    was taken. For a deleted character there comes a *gap*, which takes spans and is not sent.

    Parameters
        held: the most characters that the steps keep back, beside their latency.
        span_run: 0 if the steps delete nothing.

    Timing
        One clock for each item out, or for each span that it takes if those are more.

    Limits
        The reference forgets what is deleted at the start of a text, and all of that text's offsets
        then lag behind. They do so here too, for up to `span_run` characters.
    """

    own_clocks = 5

    def __init__(
        self, steps: Blueprints, *, held: int, span_run: int, sideband: data.Layout = SPAN
    ) -> None:
        self._steps, self._span_run = Row(steps, sideband=TAKES), span_run
        self._depth = 1 << (self._steps.latency + held + span_run + SLACK).bit_length()
        super().__init__(self._steps, sideband=sideband, limits=["span_run"] if span_run else [])

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.steps = steps = self._steps
        waiting = data.StructLayout({"span": self._sideband, "origin": 1, "is_text": 1})
        m.submodules.spans = spans = Queue(waiting, self._depth)
        i = self.i
        m.d.comb += [
            i.ready.eq(steps.i.ready & spans.i.ready),
            steps.i.valid.eq(i.valid & spans.i.ready),
            steps.i.p.eq(struct(steps.i.p.shape(), **fields_of(i.p) | {"sideband": 1})),
            spans.i.valid.eq(i.valid & steps.i.ready),
            spans.i.p.eq(
                struct(waiting, span=i.p.sideband, origin=i.p.origin, is_text=is_text(i.p))
            ),
        ]
        self._line_up(m, with_next(m, steps.o, "before_gap", _is_gap(steps.o.p)), spans.o)
        return m

    def _line_up(self, m: Module, new: stream.Interface, spans: stream.Interface) -> None:
        o = skid_into(m, self.o)
        item, takes = new.p.item, new.p.item.sideband.takes
        latest = Signal(spans.p.shape(), reset_less=True)
        owed = Signal.like(takes)  # spans that the last item has still to take
        has_text = Signal()
        forgotten = Signal(range(self._span_run + (1 << len(takes))))
        is_lost = Signal()

        repeats = is_text(item) & (takes == 0)
        own = spans.p.shape()(Mux(repeats & ~new.p.before_gap, latest, spans.p))
        fields = fields_of(item) | {"sideband": own.span, "origin": own.origin}
        m.d.comb += o.p.eq(flagged(m, struct(self._item, **fields), new.valid & new.ready, is_lost))
        with m.If(spans.valid & spans.ready):
            m.d.sync += latest.eq(spans.p)

        def take() -> None:
            m.d.comb += [new.ready.eq(1), spans.ready.eq(~repeats)]
            m.d.sync += owed.eq(Mux(repeats, 0, takes - 1))

        with m.If(owed != 0):
            m.d.comb += spans.ready.eq(1)
            m.d.sync += owed.eq(owed - spans.valid)
        with m.Elif(new.valid & spans.valid & o.ready):
            with m.If(_is_gap(item) & ~has_text & (forgotten < self._span_run)):
                m.d.comb += new.ready.eq(1)
                m.d.sync += forgotten.eq(forgotten + takes)
            with m.Elif(_is_gap(item)):
                m.d.comb += is_lost.eq(~has_text)
                take()
            with m.Elif(is_text(item)):
                m.d.comb += o.valid.eq(1)
                m.d.sync += has_text.eq(1)
                take()
            with m.Elif(spans.p.is_text):  # those that were forgotten
                m.d.comb += spans.ready.eq(1)
            with m.Else():
                m.d.comb += [o.valid.eq(1), new.ready.eq(1), spans.ready.eq(1)]
                m.d.sync += [has_text.eq(0), forgotten.eq(0)]
