"""WordPiece: the longest token, again and again."""

from collections.abc import Callable

from amaranth import Const, Module, Mux, Signal
from amaranth.lib import data

from ...golden.errors import UnsupportedError
from ...golden.spec import ID_BITS, WordPiece
from ..items import NO_SIDEBAND, Kind, is_text
from ..lib.annotate import after_text, with_fields
from ..lib.draft import Draft
from ..lib.structs import changed
from ..limits import flagged
from ..packing.store import Store
from ..packing.trie import PackedMatches
from ..packing.wordpiece import pack_wordpiece
from ..packing.words import Constants, pack_constants
from ..spans.layout import has_spans, since_first
from ..stage import Blueprint, Stage
from ..tables.trie import LongestMatch
from ..tables.words import read_constants

MAX_WORD = 1 << 16


class WordPieceMatcher(Stage):
    """Hops from match to match. A word's ids are a draft until it ends, since it may yet fail.

    Timing
        One item a clock.

    Limits
        If it `flags_long_words`, `longest_word` is the core's limit and not the vocabulary's. A
        longer word is then unknown, and sets bit 1 of the status unless it had failed already.
    """

    own_clocks = 9

    def __init__(
        self,
        tokens: PackedMatches,
        unknown: Constants,
        *,
        longest_word: int,
        flags_long_words: bool = False,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._matches = LongestMatch(tokens, in_pieces=True)
        self._unknown, self._longest_word = unknown, longest_word
        self._flags_long_words = flags_long_words
        limits = ["piece_lookahead"] if flags_long_words else []
        super().__init__(tokens, unknown, sideband=sideband, limits=limits)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        longest_word, matches = self._longest_word, self._matches
        i = matches.annotate(m, self.i)
        starts = i.p.item.first | ~after_text(m, i.p.item, i.valid & i.ready)
        i = with_fields(m, i, starts=starts, unmatched=i.p.match.length == 0)
        item, match, starts = i.p.item, i.p.match, i.p.starts
        draft = Draft(m, self.o, longest_word + 1)
        moves = i.valid & draft.room
        m.d.comb += i.ready.eq(draft.room)

        covered = Signal(range(matches.longest + 1), reset_less=True)  # with the last item
        size = Signal(range(longest_word + 2), reset_less=True)
        failed = Signal(reset_less=True)
        is_full = Signal(reset_less=True)
        is_between = Signal(reset_less=True)
        first_fills = Const(1 if longest_word == 1 else 0)
        hops = starts | is_between
        fails = hops & i.p.unmatched | ~starts & is_full
        id_ = Mux(fails, *read_constants(m, platform, self._unknown), match.value)
        token = changed(m, item, value=id_, kind=Kind.ID, first=0, origin=0)

        grows = ~starts & (failed | ~hops & ~fails)  # the newest token, by this character
        if has_spans(self._sideband):
            newest_id = Signal(ID_BITS, reset_less=True)
            of_word = since_first(m, item.sideband, moves, is_first=starts)
            of_token = since_first(m, item.sideband, moves, is_first=hops)
            span = Mux(fails | failed & ~starts, of_word, of_token)
            token = changed(m, token, value=Mux(grows, newest_id, id_), sideband=span)
            with m.If(moves):
                m.d.sync += newest_id.eq(token.value)

        passing = item
        if self._flags_long_words:
            passing = flagged(m, item, moves, is_text(item) & ~starts & ~failed & is_full)

        with m.If(moves & ~is_text(item)):
            draft.append(passing, final=True)
        with m.Elif(moves & (starts | ~failed)):
            m.d.sync += [
                covered.eq(Mux(hops, match.length, covered - 1)),
                is_between.eq(Mux(hops, match.length == 1, covered == 2)),
                size.eq(Mux(starts, 1, size + 1)),
                is_full.eq(Mux(starts, first_fills, size == longest_word - 1)),
                failed.eq(fails),
            ]
            with m.If(starts):
                m.d.sync += draft.final.eq(draft.tail)
            with m.If(fails & ~starts):
                draft.end_with(draft.final, token)
            with m.Elif(hops):
                draft.append(token)
        if has_spans(self._sideband):
            with m.If(moves & is_text(item) & grows):
                draft.put(draft.tail - 1, token)
        return m


def wordpiece_matcher(
    model: WordPiece, store: Store, can_occur: Callable[[str], bool], *, lookahead: int
) -> Blueprint:
    """`can_occur` says whether some piece could hold a text."""
    longest_word = lookahead if model.longest_word is None else model.longest_word
    if longest_word > MAX_WORD:
        raise UnsupportedError(f"WordPiece's max_input_chars_per_word, over {MAX_WORD:,},")
    tokens = pack_wordpiece(store, "wordpiece", model, can_occur, longest_word)
    unknown = pack_constants(store, "wordpiece_unknown", [model.unknown], ID_BITS)
    return Blueprint(
        WordPieceMatcher,
        tokens,
        unknown,
        longest_word=longest_word,
        flags_long_words=model.longest_word is None,
    )
