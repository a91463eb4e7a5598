"""The steps that act on runs of one class of characters."""

from amaranth import Const, Module, Signal
from amaranth.lib import data

from ....golden.spec import Strip
from ....golden.unicode import Ranges
from ...items import NO_SIDEBAND, is_text
from ...lib.annotate import looked_up
from ...lib.draft import Draft
from ...lib.structs import changed
from ...limits import flagged
from ...packing.paged import members_of
from ...packing.store import ROM, Store
from ...spans.layout import since_first
from ...stage import Stage
from ...tables.paged import code_rom


class Stripper(Stage):
    """Drops members at the start of each text, and takes back those at its end.

    Timing
        One item a clock.

    Limits
        It takes back up to `space_run` characters.
    """

    own_clocks = 7

    def __init__(
        self,
        name: str,
        strip: Strip,
        *,
        space_run: int,
        store: Store = ROM,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._strip = strip
        self._size = space_run if strip.right else 0
        self._members = code_rom(store, f"{name}_members", members_of(strip.members))
        limits = ["space_run"] if strip.right else []
        super().__init__(self._members, sideband=sideband, limits=limits)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i = looked_up(m, self.i, "member", self._members)
        item = i.p.item
        draft = Draft(m, self.o, self._size)
        moves = i.valid & draft.room
        m.d.comb += i.ready.eq(draft.room)
        leading = Signal(init=1)
        spilled = Signal()
        count = Signal(range(self._size + 1))
        plain = flagged(m, item, moves, ~is_text(item) & spilled & self._strip.right)
        with m.If(moves & ~is_text(item)):
            draft.end_with(draft.final, plain, final=True)
            m.d.sync += [leading.eq(1), count.eq(0), spilled.eq(0)]
        with m.Elif(moves & ~(i.p.member & leading & Const(self._strip.left))):
            draft.append(plain)
            m.d.sync += [leading.eq(0), count.eq(count + 1)]
            with m.If(~i.p.member | (count == self._size)):
                m.d.sync += [draft.final.eq(draft.tail + 1), count.eq(0), spilled.eq(i.p.member)]
        return m


class RunReplacer(Stage):
    """Replaces each run of `least` or more `members` by `code`. Timing: one item a clock.

    The code has the sideband of the run's last character, or if it `joins_spans`, the whole run's.
    """

    own_clocks = 6

    def __init__(
        self,
        name: str,
        members: Ranges,
        least: int,
        code: int,
        *,
        joins_spans: bool = False,
        store: Store = ROM,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._least, self._joins_spans = least, joins_spans
        self._code = code
        self._members = code_rom(store, f"{name}_members", members_of(members))
        super().__init__(self._members, sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i = looked_up(m, self.i, "member", self._members)
        item = i.p.item
        draft = Draft(m, self.o, self._least)
        m.d.comb += i.ready.eq(draft.room)
        count = Signal(range(self._least))
        replacement = changed(m, item, value=self._code)
        if self._joins_spans:
            in_run = Signal()
            with m.If(i.valid & i.ready):
                m.d.sync += in_run.eq(is_text(item) & i.p.member)
            span = since_first(m, item.sideband, i.valid & i.ready, is_first=~in_run)
            replacement = changed(m, replacement, sideband=span)
        with m.If(i.valid & i.ready):
            with m.If(~(is_text(item) & i.p.member)):
                draft.append(item, final=True)
                m.d.sync += count.eq(0)
            with m.Elif(count == self._least - 1):
                draft.end_with(draft.final, replacement)
            with m.Else():
                draft.append(item)
                m.d.sync += count.eq(count + 1)
        return m
