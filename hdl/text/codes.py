"""Marian's language codes: a text that starts with `>>` has one id for all up to the first `<<`."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data

from ...golden.codes import CLOSES, OPENS
from ...golden.spec import ID_BITS, LanguageCodes
from ..items import NO_SIDEBAND, Kind, is_text
from ..lib.annotate import with_fields
from ..lib.draft import Draft
from ..lib.structs import changed
from ..limits import flagged
from ..packing.store import Store
from ..packing.trie import PackedMatches, pack_matches
from ..packing.words import Constants, pack_constants
from ..stage import Blueprint, Stage
from ..tables.trie import LongestMatch
from ..tables.words import read_constants


class CodeFinder(Stage):
    """Holds a text that starts like a code in a draft, until the code closes or the text ends.

    No code starts another, so a match of `codes` at the text's start is the whole of its code.

    Timing
        One item a clock.

    Limits
        A code may have `lookahead` characters.
    """

    own_clocks = 9

    def __init__(
        self,
        codes: PackedMatches,
        unknown: Constants,
        *,
        lookahead: int,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._matches = LongestMatch(codes, in_pieces=False)
        self._unknown, self._lookahead = unknown, lookahead
        super().__init__(codes, unknown, sideband=sideband, limits=["split_lookahead"])

    def elaborate(self, platform: object) -> Module:
        m = Module()
        [unknown] = read_constants(m, platform, self._unknown)
        i = self._matches.annotate(m, self.i)
        code = i.p.item.value
        i = with_fields(m, i, opens=code == ord(OPENS[0]), closes=code == ord(CLOSES[0]))
        item, match = i.p.item, i.p.match
        draft = Draft(m, self.o, self._lookahead)
        moves = i.valid & draft.room
        m.d.comb += i.ready.eq(draft.room)

        size = Signal(range(self._lookahead + 3))  # of the text so far, until that is too long
        may_be_code = Signal(init=1)
        was_closing = Signal()
        id_ = Signal(ID_BITS, reset_less=True)
        is_open = is_text(item) & may_be_code & ((size >= len(OPENS)) | i.p.opens)
        is_whole = is_open & was_closing & i.p.closes
        has_spilled = size >= self._lookahead
        passing = flagged(m, item, moves, is_whole & has_spilled)

        with m.If(moves):
            m.d.sync += may_be_code.eq(is_open & ~is_whole | ~is_text(item))
            m.d.sync += was_closing.eq(is_open & i.p.closes)
            with m.If(~is_text(item)):
                m.d.sync += size.eq(0)
            with m.Elif(size < max(self._lookahead, len(OPENS))):
                m.d.sync += size.eq(size + 1)
            with m.If(size == 0):
                m.d.sync += id_.eq(Mux(match.length, match.value, unknown))

            with m.If(~is_open | has_spilled):
                draft.append(passing, final=True)
            with m.Elif(is_whole):
                token = changed(m, item, value=id_, kind=Kind.ID, first=0, origin=0)
                draft.end_with(draft.final, token, final=True)
            with m.Else():
                draft.append(item)
        return m


def code_finder(codes: LanguageCodes, store: Store, *, lookahead: int) -> Blueprint:
    known = pack_matches(store, "codes", [codes.ids], value=ID_BITS)
    unknown = pack_constants(store, "unknown_code", [codes.unknown], ID_BITS)
    return Blueprint(CodeFinder, known, unknown, lookahead=lookahead)
