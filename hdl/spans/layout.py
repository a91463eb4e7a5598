"""The sideband of a core with offsets: the bytes of the original text that an item stands for."""

from amaranth import Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data

from ...golden.spec import Spec
from ..items import NO_SIDEBAND, OFFSET_BITS
from ..lib.structs import fields_of, struct

SPAN = data.StructLayout({"start": OFFSET_BITS, "end": OFFSET_BITS, "starts_word": 1})
"""An end's `start` is the size of its packet. Before the model, only ids start words."""

SPAN_TO_TRIM = data.StructLayout({**SPAN.members, "first_size": 4, "took_space": 1})
"""The fields are those of the golden model's `Span`."""

TAKES = data.StructLayout({"takes": 3})
"""The sideband inside `Realigned`."""


def sideband_of(spec: Spec) -> data.StructLayout:
    if not spec.offsets:
        return NO_SIDEBAND
    return SPAN_TO_TRIM if spec.trims_offsets else SPAN


def has_spans(sideband: data.StructLayout) -> bool:
    return "start" in sideband.members


def has_takes(sideband: data.StructLayout) -> bool:
    return "takes" in sideband.members


def with_fields_of(span: data.View, **fields: ValueLike) -> data.View:
    """`span` with other `fields`. Those that its layout lacks are left out."""
    own = fields_of(span)
    return struct(span.shape(), **(own | {name: v for name, v in fields.items() if name in own}))


def as_first(span: data.View, *, starts_word: Value) -> data.View:
    """The span of a character, as a token that starts with it needs it."""
    return with_fields_of(span, starts_word=starts_word, first_size=span.end[:4] - span.start[:4])


def joined(first: data.View, last: data.View) -> data.View:
    """The span from one to another."""
    return with_fields_of(first, end=last.end)


def since_first(m: Module, span: data.View, moves: Value, *, is_first: Value) -> data.View:
    """From the latest item that `is_first` to this one, which has `span`."""
    held = Signal(span.shape(), name="first_span", reset_less=True)
    with m.If(moves & is_first):
        m.d.sync += held.eq(span)
    return joined(span.shape()(Mux(is_first, span, held)), span)
