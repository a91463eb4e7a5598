"""A chat template as plain data, and the software model of the stages that follow it.

A template is a program. But for plain messages nearly all do the same: they put a fixed text before
each content, and one after the last. Which text depends only on a little of what came before. So
here a template is a state machine, which makes one move for each message.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

ROLES = {"system": 1, "user": 2, "assistant": 3}
NO_ROLE, SYSTEM, USER, ASSISTANT = range(4)
ROLE_NAMES = {number: name for name, number in ROLES.items()}

TEXT, EMPTY, BLANK = range(3)
"""What a content is. A `BLANK` one is not empty, but trimming leaves nothing of it."""

START, CONTINUING = range(2)
"""The states in which a conversation begins."""

BLANKS = "".join(filter(str.isspace, map(chr, range(0x3001))))
"""All that a template may trim."""

Fixed = tuple[str | int, ...]
"""What a template writes: texts, and the ids of the added tokens between them."""


class Message(NamedTuple):
    role: int
    data: bytes


class Turn(NamedTuple):
    """A message, as the machine sees it."""

    role: int
    is_last: bool
    content: int


class Move(NamedTuple):
    before: Fixed
    after: Fixed
    """Empty but for the last message."""
    state: int


class Place(NamedTuple):
    """What decides how a content is trimmed."""

    previous_role: int
    role: int
    is_last: bool


class Trim(NamedTuple):
    left: str = ""
    right: str = ""
    flags_blanks: bool = False
    """The template does something else with a content of which only blanks are left."""


@dataclass(frozen=True, kw_only=True)
class Chat:
    moves: Sequence[Mapping[Turn, Move]] = field(repr=False)
    """For each state. A turn that has no move flags the document."""
    trims: Mapping[Place, Trim] = field(repr=False)
    triggers: Mapping[str, frozenset[int]]
    """Texts that the template looks for in contents, each with the roles where it does."""
    stop_token: str | None
    """The one that a conversation `CONTINUING` comes after."""

    @property
    def fixed_texts(self) -> list[Fixed]:
        moves = (move for row in self.moves for move in row.values())
        return list(
            dict.fromkeys(text for move in moves for text in (move.before, move.after) if text)
        )

    def is_triggered(self, role: int, content: str) -> bool:
        return any(role in roles and text in content for text, roles in self.triggers.items())


def places_of(roles: Sequence[int], *, continues: bool) -> list[Place]:
    before = (ASSISTANT if continues else NO_ROLE, *roles)
    return [Place(before[n], role, n == len(roles) - 1) for n, role in enumerate(roles)]


class Trimmed(NamedTuple):
    text: str
    content: int
    is_flagged: bool


def trimmed(rule: Trim, content: str) -> Trimmed:
    text = content.lstrip(rule.left).rstrip(rule.right)
    kind = TEXT if text else BLANK if content else EMPTY
    return Trimmed(text, kind, rule.flags_blanks and text.isspace())


def wrapped(
    chat: Chat, turns: Sequence[Turn], texts: Sequence[str], *, continues: bool
) -> tuple[list[str | int], bool]:
    """The fixed texts with the contents, not yet joined; and whether each turn had a move."""
    state, is_known = CONTINUING if continues else START, True
    parts: list[str | int] = []
    for turn, text in zip(turns, texts, strict=True):
        is_known &= turn in chat.moves[state]
        before, after, state = chat.moves[state].get(turn, Move((), (), START))
        parts += [*before, text, *after]
    return parts, is_known
