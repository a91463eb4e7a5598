"""Precompiled as `tokenizers` applies it: a short grapheme that starts with a key is that key."""

from collections.abc import Collection, Mapping

from amaranth import Module, Mux, Signal
from amaranth.lib import data

from ....golden.spec import ID_BITS
from ....golden.text import SHORT_GRAPHEME
from ....golden.unicode import named_class
from ...items import NO_SIDEBAND, is_text
from ...lib.annotate import ends_piece, looked_up, with_next
from ...lib.draft import Draft
from ...lib.structs import changed
from ...packing.paged import members_of
from ...packing.store import ROM, Store
from ...packing.trie import pack_matches
from ...spans.layout import has_takes
from ...stage import Stage
from ...tables.paged import code_rom
from ...tables.trie import LongestMatch
from ..splitter.automaton import Automaton, Marks, explore, partition
from ..symbols import trailing_bytes

_PROPERTIES = (
    *("control", "prepend", "extender", "picture", "in_picture", "consonant", "linker"),
    *("in_conjunct", "lead", "vowel", "tail", "open_syllable", "closed_syllable"),
)
_SINGLES = {"cr": 0x0D, "lf": 0x0A, "joiner": 0x200D}
_JOINS = {
    "cr": {"lf"},
    "lead": {"lead", "vowel", "open_syllable", "closed_syllable"},
    "vowel": {"vowel", "tail"},
    "open_syllable": {"vowel", "tail"},
    "tail": {"tail"},
    "closed_syllable": {"tail"},
    "joined_picture": {"picture"},
    "linked_consonant": {"consonant"},
}


def _joins(before: frozenset[str], new: frozenset[str]) -> bool:
    if any(new & _JOINS.get(name, set()) for name in before):
        return True
    return "control" not in before | new and ("extender" in new or "prepend" in before)


def _state_after(before: frozenset[str], new: frozenset[str]) -> frozenset[str]:
    """The properties of the latest character, and of the sequence that it continues."""
    continued = {
        "picture": "picture" in before and "in_picture" in new,
        "joined_picture": "picture" in before and "joiner" in new,
        "consonant": "consonant" in before and "in_conjunct" in new,
        "linked_consonant": ("consonant" in before and "linker" in new)
        or ("linked_consonant" in before and "in_conjunct" in new),
    }
    return new | {name for name, holds in continued.items() if holds}


def grapheme_automaton() -> Automaton:
    """Unicode's extended grapheme clusters, but for flags, which are never short."""
    sets = {name: members_of(named_class(name)) > 0 for name in _PROPERTIES}
    sets |= {name: members_of(((code, code),)) > 0 for name, code in _SINGLES.items()}
    classes, holds = partition(list(sets.values()))
    kinds = [frozenset(n for n, held in zip(sets, row, strict=True) if held) for row in holds]
    start = frozenset({"control"})

    def step(before: frozenset[str], class_: int) -> tuple[frozenset[str], Marks]:
        if class_ == len(kinds):
            return start, Marks()
        return _state_after(before, kinds[class_]), Marks(int(not _joins(before, kinds[class_])))

    return Automaton(classes, explore(start, len(kinds) + 1, step))


class ShortGraphemes(Stage):
    """Takes graphemes as pieces, and replaces each short one that starts with a key by one code.

    Parameters
        singles: the keys of one character, each its own code. longer: the others, with theirs.
        marks_replaced: such a code leaves with `first`. No other item does.

    Timing
        One item a clock.
    """

    own_clocks = 9

    def __init__(
        self,
        name: str,
        singles: Collection[int],
        longer: Mapping[str, int],
        *,
        marks_replaced: bool,
        store: Store = ROM,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._marks_replaced = marks_replaced
        self._singles = code_rom(store, f"{name}_singles", dict.fromkeys(singles, 1))
        self._longer = LongestMatch(
            pack_matches(store, name, [longer], value=ID_BITS), in_pieces=True
        )
        super().__init__(self._singles, self._longer, sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i = self._longer.annotate(m, self.i)
        i = looked_up(m, i, "is_key", self._singles)
        i = with_next(m, i, "last", ends_piece(i.p.item))
        item, match = i.p.item, i.p.match
        draft = Draft(m, self.o, SHORT_GRAPHEME)
        m.d.comb += i.ready.eq(draft.room)

        room = Signal(range(SHORT_GRAPHEME), reset_less=True)  # in bytes, or 0 if it has no key
        whole = Signal.like(item, reset_less=True)
        trailing = trailing_bytes(item.value)
        is_short = is_text(item) & ~item.first & (room > trailing)
        plain = changed(m, item, first=0)
        replacement = whole
        if has_takes(self._sideband):
            replacement = changed(m, whole, sideband=draft.tail - draft.final + 1)
        with m.If(i.valid & i.ready):
            m.d.sync += room.eq(Mux(is_short, room - trailing - 1, 0))
            with m.If(item.first):
                has_key = i.p.is_key | (match.length != 0)
                m.d.sync += [
                    room.eq(Mux(has_key, SHORT_GRAPHEME - 2 - trailing, 0)),
                    whole.eq(item),
                    whole.value.eq(Mux(match.length != 0, match.value, item.value)),
                    whole.first.eq(self._marks_replaced),
                ]
            with m.If(is_short & i.p.last):
                draft.end_with(draft.final, replacement, final=True)
            with m.Elif(is_short | is_text(item) & item.first & ~i.p.last):
                draft.append(plain)
            with m.Else():
                draft.append(plain, final=True)
        return m
