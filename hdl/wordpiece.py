"""WordPiece: the longest token, again and again."""

from collections.abc import Callable
from typing import Any

from amaranth import Module, Mux, Signal

from ..golden.errors import UnsupportedError
from ..golden.spec import ID_BITS, WordPiece
from .draft import Draft, changed
from .fields import after_text, looked_up, with_fields
from .items import Kind, is_text
from .stage import Stage
from .store import Store
from .trie import LongestMatch

MAX_WORD = 1 << 16


class WordPieceMatcher(Stage):
    """Hops from match to match. A word's ids are a draft until it ends, since it may yet fail.

    Parameters
        can_occur: whether some piece could hold a text. Other tokens are left out of the trie.

    Timing
        One item a clock.
    """

    def __init__(self, model: WordPiece, store: Store, can_occur: Callable[[str], bool]) -> None:
        if model.longest_word > MAX_WORD:
            raise UnsupportedError(f"WordPiece's max_input_chars_per_word, over {MAX_WORD:,},")
        self._model = model
        roots = [
            {
                text: id_
                for token, id_ in model.ids.items()
                if token.startswith(prefix)
                and 0 < len(text := token[len(prefix) :]) <= model.longest_word
                and can_occur(text)
            }
            for prefix in ("", model.prefix)
        ]
        bits = store.bits("wordpiece_values", "id", max(2, *model.ids.values()))
        self._matches = LongestMatch(
            "wordpiece", roots, store, value=bits, in_pieces=True, main=True
        )
        self._unknown = store.constants("wordpiece_unknown", [model.unknown], ID_BITS)
        super().__init__(self._matches, self._unknown)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        model, matches = self._model, self._matches
        i = looked_up(m, self.i, "match", matches, key=self.i.p, shape=matches.match)
        starts = i.p.item.first | ~after_text(m, i.p.item, i.valid & i.ready)
        i = with_fields(m, i, starts=starts, unmatched=i.p.match.length == 0)
        item, match, starts = i.p.item, i.p.match, i.p.starts
        draft = Draft(m, self.o, model.longest_word + 1)
        moves = i.valid & draft.room
        m.d.comb += i.ready.eq(draft.room)

        covered = Signal(range(matches.longest + 1), reset_less=True)  # with the last item
        size = Signal(range(model.longest_word + 2), reset_less=True)
        failed, is_full, is_between = (Signal(reset_less=True) for _ in range(3))
        hops = starts | is_between
        fails = hops & i.p.unmatched | ~starts & is_full
        id_ = Mux(fails, *self._unknown.read(m, platform), match.value)
        token = changed(m, item, value=id_, kind=Kind.ID, first=0, origin=0)

        with m.If(moves & ~is_text(item)):
            draft.append(item, final=True)
        with m.Elif(moves & (starts | ~failed)):
            m.d.sync += [
                covered.eq(Mux(hops, match.length, covered - 1)),
                is_between.eq(Mux(hops, match.length == 1, covered == 2)),
                size.eq(Mux(starts, 1, size + 1)),
                is_full.eq(Mux(starts, model.longest_word == 1, size == model.longest_word - 1)),
                failed.eq(fails),
            ]
            with m.If(starts):
                m.d.sync += draft.final.eq(draft.tail)
            with m.If(fails & ~starts):
                draft.end_with(draft.final, token)
            with m.Elif(hops):
                draft.append(token)
        return m
