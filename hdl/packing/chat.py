"""The tables of a chat template: its moves and their texts, its trims, and its triggers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from amaranth.lib import data

from ...golden.chat.rules import BLANKS, Chat, Fixed
from ...golden.errors import UnsupportedError
from ...golden.spec import ID_BITS
from ..lib.structs import pack
from .sparse import DenseTable, pack_dense
from .store import Packer, Store
from .trie import PackedMatches, pack_matches
from .words import Constants, pack_constants

SPANS = ("head", "before", "after")
LEAST_SHARED = 256
"""Texts share their start if it is this long, as a default system prompt is."""
LEAST_LOADED_TEXT, LEAST_LOADED_STATES = 1024, 16
BLANK_SETS = 4
"""The sets of blanks that one template may trim, the empty one among them."""

Word = tuple[int, bool]
"""A code point or an id, and whether it is an id."""


class Span(NamedTuple):
    start: int = 0
    length: int = 0


@dataclass(frozen=True, kw_only=True)
class PackedChat:
    moves: DenseTable
    text: DenseTable
    key: data.StructLayout
    """Of a move: the `content`, `is_last` and `role` of a message, and the `state`."""
    move: data.StructLayout
    """Whether it `is_known`, the next `state`, and `SPANS` of text, two before the content."""
    span: data.StructLayout
    word: data.StructLayout


def _words_of(text: Fixed) -> tuple[Word, ...]:
    parts = ([(p, True)] if isinstance(p, int) else [(ord(c), False) for c in p] for p in text)
    return tuple(word for part in parts for word in part)


class _Text:
    """All fixed texts in one row of words. One that is part of another is stored as that part."""

    def __init__(self) -> None:
        self.words: list[Word] = []
        self._letters: dict[Word, str] = {}
        self._spelled = ""
        self._whole: list[tuple[Word, ...]] = []

    def span(self, words: Sequence[Word]) -> Span:
        spelled = "".join(self._letters.setdefault(w, chr(len(self._letters))) for w in words)
        if spelled not in self._spelled:
            self.words += words
            self._spelled += spelled
        return Span(self._spelled.index(spelled), len(words))

    def two_spans(self, words: tuple[Word, ...]) -> tuple[Span, Span]:
        """The first is a long start that an earlier text has too, or is empty."""
        pairs = (zip(words, other, strict=False) for other in self._whole)
        shared = max((len([*takewhile(lambda two: two[0] == two[1], p)]) for p in pairs), default=0)
        if shared < LEAST_SHARED:
            shared = 0
            self._whole.append(words)
        return self.span(words[:shared]), self.span(words[shared:])


def _chat_1(store: Store, name: str, chat: Chat) -> PackedChat:
    moves = [(state, *entry) for state, row in enumerate(chat.moves) for entry in row.items()]
    text = _Text()
    longest_first = sorted(
        {_words_of(move.before) for *_, move in moves}, key=lambda w: (-len(w), w)
    )
    befores = {words: text.two_spans(words) for words in longest_first}
    spans = [
        (*befores[_words_of(move.before)], text.span(_words_of(move.after))) for *_, move in moves
    ]

    needed = max(2, len(text.words))
    depth = store.depth(
        f"{name}_text", store.allow_for(this=needed, every=max(needed, LEAST_LOADED_TEXT))
    )
    longest = max(span.length for three in spans for span in three)
    start_bits = (depth - 1).bit_length()
    length_bits = store.allow_for(this=max(1, longest), every=depth).bit_length()
    last_state = store.highest(name, "state", len(chat.moves) - 1, least=LEAST_LOADED_STATES - 1)
    span = store.fields(f"{name}_span", start=start_bits, length=length_bits)
    key = store.fields(f"{name}_key", content=2, is_last=1, role=2, state=last_state.bit_length())
    sizes = dict.fromkeys(SPANS, span.size)
    layout = store.fields(f"{name}_moves", is_known=1, state=last_state.bit_length(), **sizes)
    word = store.fields(f"{name}_text", value=ID_BITS, is_id=1)

    rows = [0] * ((last_state + 1) << key["state"].offset)
    for (state, turn, move), three in zip(moves, spans, strict=True):
        places = {n: pack(span, **one._asdict()) for n, one in zip(SPANS, three, strict=True)}
        row = pack(layout, is_known=1, state=move.state, **places)
        rows[pack(key, state=state, **turn._asdict())] = row
    words = [pack(word, value=value, is_id=is_id) for value, is_id in text.words]
    words += [0] * (needed - len(words))
    return PackedChat(
        moves=pack_dense(store, f"{name}_moves", rows, width=layout.size),
        text=pack_dense(store, f"{name}_text", words, width=word.size, depth=depth),
        key=key,
        move=layout,
        span=span,
        word=word,
    )


pack_chat = Packer("chat", _chat_1)


@dataclass(frozen=True, kw_only=True)
class PackedTrims:
    rules: Constants
    sets: Constants
    """Bit n of a set stands for blank n of `BLANKS`, counted from 1."""
    place: data.StructLayout
    """The number of a rule, with the fields of `Place`."""
    rule: data.StructLayout
    """The numbers of the sets that it trims `left` and `right`, and whether it `flags_blanks`."""
    trims_right: bool


def _trims_1(store: Store, name: str, chat: Chat) -> PackedTrims:
    sets = list(dict.fromkeys(["", *(side for rule in chat.trims.values() for side in rule[:2])]))
    if len(sets) > BLANK_SETS:
        raise UnsupportedError(f"a chat template that trims over {BLANK_SETS - 1} sets of blanks")
    place = store.fields(f"{name}_place", is_last=1, role=2, previous_role=2)
    rule = store.fields(f"{name}_rules", left=2, right=2, flags_blanks=1)
    rules = [0] * (1 << place.size)
    for where, (left, right, flags) in chat.trims.items():
        word = pack(rule, left=sets.index(left), right=sets.index(right), flags_blanks=flags)
        rules[pack(place, **where._asdict())] = word
    masks = [sum(2 << BLANKS.index(blank) for blank in str(one)) for one in sets]
    masks += [0] * (BLANK_SETS - len(masks))
    return PackedTrims(
        rules=pack_constants(store, f"{name}_rules", rules, rule.size),
        sets=pack_constants(store, f"{name}_sets", masks, len(BLANKS) + 1),
        place=place,
        rule=rule,
        trims_right=store.allow_for(this=any(r.right for r in chat.trims.values()), every=True),
    )


pack_trims = Packer("trims", _trims_1)


def _triggers_1(store: Store, name: str, chat: Chat) -> PackedMatches:
    """A trie finds only the longest at each place, so each also has the roles of its starts."""
    masks = {}
    for text in chat.triggers:
        starts = (roles for other, roles in chat.triggers.items() if text.startswith(other))
        masks[text] = sum(1 << role for role in frozenset().union(*starts))
    return pack_matches(store, name, [masks], value=4)


pack_triggers = Packer("triggers", _triggers_1)
"""For each trigger, a bit for each role in whose content it counts."""
