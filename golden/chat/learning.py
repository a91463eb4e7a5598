"""Works out a template's state machine, from what it writes for short conversations.

A state is all that matters of the messages so far. Two beginnings are in the same state if, for
each of a list of endings, the template writes the same from there on. The search starts with no
messages, and adds one at a time until it finds no new state.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from os.path import commonprefix
from typing import NamedTuple

from .probe import Probe, marker, markers_in
from .rules import (
    ASSISTANT,
    BLANK,
    BLANKS,
    CONTINUING,
    EMPTY,
    NO_ROLE,
    START,
    SYSTEM,
    TEXT,
    USER,
    Move,
    Place,
    Trim,
    Turn,
    places_of,
)

MAX_STATES = 32
ALL_ROLES = (USER, ASSISTANT, SYSTEM)

Outline = tuple[tuple[int, int], ...]
"""A conversation: each role, and whether its content is `TEXT`, `EMPTY` or `BLANK`."""

ENDINGS: list[Outline] = [
    *(((role, content),) for role, content in product(ALL_ROLES, (TEXT, EMPTY, BLANK))),
    *(
        tuple((role, TEXT) for role in roles)
        for roles in ((USER, ASSISTANT), (ASSISTANT, USER), (USER, ASSISTANT, USER), (SYSTEM, USER))
    ),
    ((ASSISTANT, TEXT), (USER, TEXT), (ASSISTANT, TEXT)),
]
BEGINNINGS = {NO_ROLE: (), SYSTEM: (SYSTEM,), USER: (USER,), ASSISTANT: (USER, ASSISTANT)}
"""The shortest usual roles that end in each."""


ANY_ORDER = ".*"
SYSTEM_FIRST = f"{SYSTEM}?[{USER}{ASSISTANT}]*"
USUAL_ORDER = f"{SYSTEM}?({USER}{ASSISTANT})*{USER}?"
"""Orders of roles, as patterns over their numbers."""


def is_in_order(order: str, roles: Sequence[int]) -> bool:
    return bool(re.fullmatch(order, "".join(map(str, roles))))


def example_of(place: Place) -> tuple[list[tuple[int, str]], int]:
    """A conversation of markers, and the number of its message that is in `place`."""
    before = BEGINNINGS[place.previous_role]
    after = () if place.is_last else (ASSISTANT if place.role == USER else USER,)
    return [(role, marker(n)) for n, role in enumerate((*before, place.role, *after))], len(before)


def learn_trims(probe: Probe) -> dict[Place, Trim]:
    trims = {}
    for place in map(Place._make, product(BEGINNINGS, ALL_ROLES, (False, True))):
        conversation, at = example_of(place)
        if (plain := probe.script(conversation)) is None:
            continue
        left = right = ""
        for blank in BLANKS:
            conversation[at] = (place.role, blank + marker(at))
            if probe.script(conversation) == plain:
                left += blank
            conversation[at] = (place.role, marker(at) + blank)
            if probe.script(conversation) == plain:
                right += blank
        if left or right:
            trims[place] = Trim(left, right)
    return trims


class Scope(NamedTuple):
    """What a machine tries to cover. It flags all else."""

    order: str
    empty_contents: bool


class Beginning(NamedTuple):
    outline: Outline
    written: str
    """The start of the script, up to where later messages decide."""


class Learner:
    def __init__(self, probe: Probe, trims: Mapping[Place, Trim], scope: Scope) -> None:
        self._probe, self._trims, self._scope = probe, trims, scope

    def moves(self, continuing: Beginning | None) -> list[dict[Turn, Move]] | None:
        """For each state; or None if there seems to be no end of states."""
        beginnings = [Beginning((), ""), continuing]
        states = {
            self._signature(b): state for state in (CONTINUING, START) if (b := beginnings[state])
        }
        table: list[dict[Turn, Move]] = []
        for beginning in beginnings:
            if beginning is None:  # no conversation can continue
                table.append({})
                continue
            table.append(dict(self._last_moves(beginning)))
            for turn, longer in self._longer(beginning):
                state = states.setdefault(self._signature(longer), len(beginnings))
                if state == len(beginnings):
                    beginnings.append(longer)
                before = longer.written[len(beginning.written) :].removesuffix(
                    marker(len(beginning.outline))
                )
                table[-1][turn] = Move(self._probe.fixed(before), (), state)
            if len(beginnings) > MAX_STATES:
                return None
        return table

    def _rest(self, beginning: Beginning, ending: Outline) -> str | None:
        """What follows `beginning`, if the template leaves that as it is and keeps the order."""
        outline = beginning.outline + ending
        roles = [role for role, _ in outline]
        if not is_in_order(self._scope.order, roles):
            return None
        conversation = []
        for n, place in enumerate(places_of(roles, continues=False)):
            rule, content = self._trims.get(place, Trim()), outline[n][1]
            blank = max(rule.left + rule.right, key="\n ".find, default=None)
            text = {TEXT: marker(n), EMPTY: "", BLANK: blank}[content]
            if text is None or not (content == TEXT or self._scope.empty_contents):
                return None
            conversation.append((place.role, text))
        script = self._probe.script(conversation)
        if script is None or not script.startswith(beginning.written):
            return None
        rest, given = script[len(beginning.written) :], conversation[len(beginning.outline) :]
        return rest if markers_in(rest) == markers_in("".join(text for _, text in given)) else None

    def _signature(self, beginning: Beginning) -> tuple[str | None, ...]:
        start = len(beginning.outline)
        renumbered = {ord(marker(start + n)): marker(n) for n in range(max(map(len, ENDINGS)))}
        rests = (self._rest(beginning, ending) for ending in ENDINGS)
        return tuple(rest and rest.translate(renumbered) for rest in rests)

    def _last_moves(self, beginning: Beginning) -> Iterator[tuple[Turn, Move]]:
        for role, content in product(ALL_ROLES, (TEXT, EMPTY, BLANK)):
            if (rest := self._rest(beginning, ((role, content),))) is not None:
                before, _, after = rest.partition(marker(len(beginning.outline)))
                yield (
                    Turn(role, True, content),
                    Move(self._probe.fixed(before), self._probe.fixed(after), START),
                )

    def _longer(self, beginning: Beginning) -> Iterator[tuple[Turn, Beginning]]:
        """Usual endings decide what a message gets. Where others disagree, those are flagged."""
        own = marker(len(beginning.outline))
        for message in product(ALL_ROLES, (TEXT, EMPTY, BLANK)):
            outline = (*beginning.outline, message)
            usual, others = [], []
            for ending in ENDINGS:
                if (rest := self._rest(beginning, (message, *ending))) is None:
                    continue
                if is_in_order(USUAL_ORDER, [role for role, _ in outline + ending]):
                    usual.append(rest)
                else:
                    others.append(rest)
            if not (deciding := usual or others):
                continue
            if message[1] == TEXT:
                written = deciding[0].partition(own)[0] + own
            else:
                written = commonprefix(deciding)  # noqa: RUF071 (these are no paths)
                written = written.partition(markers_in(written)[:1] or own)[0]
            yield (
                Turn(message[0], False, message[1]),
                Beginning(outline, beginning.written + written),
            )
