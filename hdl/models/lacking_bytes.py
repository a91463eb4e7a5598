"""Byte fallback in a vocabulary that lacks some bytes: what becomes of text that needs those."""

from collections.abc import Collection

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data

from ..items import NO_SIDEBAND, Kind, carried, is_text
from ..lib.annotate import after_text, with_fields
from ..lib.draft import Draft
from ..lib.streams import skid_into
from ..lib.structs import changed, struct
from ..limits import flagged
from ..packing.store import Store
from ..packing.words import Constants, pack_constants
from ..stage import Stage
from ..tables.words import read_constants
from ..text.symbols import trailing_bytes

WORD_BITS = 32


def pack_spelled_bytes(store: Store, spelled: Collection[int]) -> Constants:
    """A bit for each byte, which is set if it has a token."""
    mask = sum(1 << byte for byte in spelled)
    words = [mask >> low & (1 << WORD_BITS) - 1 for low in range(0, 256, WORD_BITS)]
    return pack_constants(store, "spelled_bytes", words, WORD_BITS)


def _lacks_a_byte(m: Module, platform: object, spelled: Constants, code: Value) -> Value:
    """Whether one of the bytes of the code point's UTF-8 has no token."""
    mask = Cat(read_constants(m, platform, spelled))

    def has(lowest: int, offset: Value) -> Value:
        return mask[lowest : lowest + (1 << len(offset))].bit_select(offset, 1)

    has_last, has_middle, has_second = (has(0x80, code[low : low + 6]) for low in (0, 6, 12))
    by_trailing_bytes = Cat(
        has(0x00, code[:7]),
        has(0xC0, code[6:11]) & has_last,
        has(0xE0, code[12:16]) & has_middle & has_last,
        has(0xF0, code[18:21]) & has_second & has_middle & has_last,
    )
    return ~by_trailing_bytes.bit_select(trailing_bytes(code), 1)


class UnspelledCharacters(Stage):
    """Before BPE: replaces each item of the kind `UNKNOWN` that cannot be spelled in bytes.

    With no `unknown` id it becomes symbol 0, which is dropped. Otherwise the id waits, as it does
    in `tokenizers`, behind the characters after it that can be spelled.

    Timing
        One item a clock, and a clock more for each unknown id.
    """

    def __init__(
        self,
        spelled: Constants,
        unknown: Constants | None,
        *,
        fuses: bool,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._spelled, self._unknown, self._fuses = spelled, unknown, fuses
        super().__init__(spelled, unknown, sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lacks = _lacks_a_byte(m, platform, self._spelled, self.i.p.value)
        i = with_fields(m, self.i, lacks=lacks & (self.i.p.kind == Kind.UNKNOWN))
        o, item = skid_into(m, self.o), i.p.item
        if self._unknown is None:
            m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid), o.p.eq(item)]
            with m.If(i.p.lacks):
                m.d.comb += [o.p.kind.eq(Kind.TEXT), o.p.value.eq(0)]
            return m

        [id_] = read_constants(m, platform, self._unknown)
        is_waiting = Signal()
        run_goes_on = (item.kind == Kind.UNKNOWN) & ~item.first
        may_wait = run_goes_on if self._fuses else run_goes_on & ~i.p.lacks
        with m.If(is_waiting & ~may_wait):
            m.d.comb += o.valid.eq(i.valid)
            m.d.comb += o.p.eq(struct(self._item, kind=Kind.ID, value=id_, **carried(item)))
            with m.If(o.valid & o.ready):
                m.d.sync += is_waiting.eq(0)
        with m.Else():
            m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid & ~i.p.lacks), o.p.eq(item)]
            with m.If(i.valid & i.ready & i.p.lacks):
                m.d.sync += is_waiting.eq(1)
        return m


class UnspelledRuns(Stage):
    """After Unigram: a run of unknown text that cannot all be spelled becomes the `unknown` id.

    Timing
        One item a clock. A run waits for its end.

    Limits
        At most `lookahead` characters of a run may come before the first that cannot be spelled.
    """

    def __init__(
        self,
        spelled: Constants,
        unknown: Constants,
        *,
        lookahead: int,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._spelled, self._unknown, self._lookahead = spelled, unknown, lookahead
        super().__init__(spelled, unknown, sideband=sideband, limits=["path_lookahead"])

    def elaborate(self, platform: object) -> Module:
        m = Module()
        [id_] = read_constants(m, platform, self._unknown)
        i = with_fields(
            m,
            self.i,
            lacks=_lacks_a_byte(m, platform, self._spelled, self.i.p.value),
            starts=self.i.p.first | ~after_text(m, self.i.p, self.i.valid & self.i.ready),
        )
        item, starts = i.p.item, i.p.starts
        draft = Draft(m, self.o, self._lookahead + 1)
        moves = i.valid & draft.room
        m.d.comb += i.ready.eq(draft.room)

        held = Signal(range(self._lookahead + 1), reset_less=True)
        failed = Signal(reset_less=True)
        spilled = Signal(reset_less=True)  # a part of this run has left
        is_open = is_text(item) & (starts | ~failed)
        is_too_late = is_open & i.p.lacks & spilled & ~starts
        passing = flagged(m, item, moves, is_too_late)
        run_start = Mux(starts, draft.tail, draft.final)
        with m.If(moves & ~is_text(item)):
            draft.append(passing, final=True)
        with m.Elif(moves & is_open):
            m.d.sync += [failed.eq(i.p.lacks), spilled.eq(0)]
            with m.If(i.p.lacks):
                token = changed(m, item, value=id_, kind=Kind.ID, first=0, origin=0)
                draft.end_with(run_start, token, final=True)
            with m.Elif(~starts & (held == self._lookahead)):
                draft.append(item, final=True)
                m.d.sync += spilled.eq(1)
            with m.Else():
                draft.append(item)
                m.d.sync += [draft.final.eq(run_start), held.eq(Mux(starts, 1, held + 1))]
        return m
