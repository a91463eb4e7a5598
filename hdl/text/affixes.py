"""The stages that act on the ends of a piece."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data

from ...golden.spec import LAST, LATER, PLACED, UNPLACED, MarkPlaces
from ..items import NO_SIDEBAND, Kind, is_conversation, is_text
from ..lib.annotate import after_text, ends_piece, with_next
from ..lib.streams import delay, for_speed, skid_into
from ..lib.structs import struct
from ..spans.layout import has_spans
from ..stage import Stage

SLACK = 32


class Prefixer(Stage):
    """Inserts `code`: never before itself if `unless_present`, and perhaps `only_at_origin`.

    In a conversation it leaves alone a text that starts with the character `unless_in_chat`.

    Timing
        One item out a clock. A queue lets it make up for an insertion when the input has a gap,
        such as a dropped space leaves.
    """

    def __init__(
        self,
        code: int,
        *,
        unless_present: bool,
        only_at_origin: bool,
        unless_in_chat: str = "",
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._code = code
        self._unless_present = unless_present
        self._only_at_origin = only_at_origin
        self._unless_in_chat = unless_in_chat
        super().__init__(sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = for_speed(m, platform, self.i, SLACK), skid_into(m, self.o)
        inserted = Signal()
        starts = i.p.first | ~after_text(m, i.p, i.valid & i.ready)
        inserts = is_text(i.p) & starts & ~inserted
        if self._unless_present:
            inserts &= i.p.value != self._code
        if self._only_at_origin:
            inserts &= i.p.origin
        if self._unless_in_chat:
            inserts &= ~(is_conversation(i.p) & (i.p.value == ord(self._unless_in_chat)))
        m.d.comb += [o.valid.eq(i.valid), o.p.eq(i.p), i.ready.eq(o.ready & ~inserts)]
        with m.If(inserts):
            m.d.comb += o.p.value.eq(self._code)
        with m.If(inserted):
            m.d.comb += o.p.first.eq(0)
        with m.If(o.valid & o.ready):
            m.d.sync += inserted.eq(inserts)
        return m


class Suffixer(Stage):
    """Inserts `code` after each text. Timing: one item out a clock."""

    def __init__(self, code: int, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        self._code = code
        super().__init__(sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        inserts = after_text(m, i.p, i.valid & i.ready) & ~is_text(i.p)
        inserted = Signal()
        if has_spans(self._sideband):
            with m.If(i.valid & i.ready):
                text_end = delay(m, i.p.sideband.end, name="text_end")
        m.d.comb += [o.valid.eq(i.valid), o.p.eq(i.p), i.ready.eq(o.ready)]
        with m.If(inserts & ~inserted):
            m.d.comb += [o.p.value.eq(self._code), o.p.kind.eq(Kind.TEXT), i.ready.eq(0)]
            m.d.comb += [o.p.first.eq(0), o.p.origin.eq(0)]
            if has_spans(self._sideband):
                m.d.comb += o.p.sideband.eq(struct(self._sideband, start=text_end, end=text_end))
        with m.If(o.valid & o.ready):
            m.d.sync += inserted.eq(~i.ready)
        return m


class PlaceMarker(Stage):
    """Adds to each symbol a mark for its place in its piece: a later one, or the last.

    Timing
        One item a clock. A symbol waits for the next item.
    """

    def __init__(self, places: MarkPlaces, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        self._places = places
        super().__init__(sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = with_next(m, self.i, "last", ends_piece(self.i.p)), skid_into(m, self.o)
        item = i.p.item
        is_later = after_text(m, item, i.valid & i.ready) & ~item.first & self._places.later
        marks = Mux(is_later, LATER, 0) | Mux(i.p.last & self._places.last, LAST, 0)
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid), o.p.eq(item)]
        with m.If(is_text(item)):
            m.d.comb += o.p.value.eq(Mux(item.value < PLACED, item.value | marks, UNPLACED))
        return m
