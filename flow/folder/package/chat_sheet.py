"""What the datasheet shows of a chat template: its fixed texts, and a worked exchange."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...golden.chat.rules import (
    ASSISTANT,
    CONTINUING,
    ROLE_NAMES,
    START,
    SYSTEM,
    TEXT,
    USER,
    Chat,
    Fixed,
    Message,
    Turn,
)
from ...golden.document import Document
from ...golden.model import Model
from ...golden.spec import Spec
from ...sim.framing import options_of

ORDERS = (
    (START, (USER,)),
    (START, (SYSTEM, USER)),
    (START, (USER, ASSISTANT, USER)),
    (START, (USER, ASSISTANT)),
    (CONTINUING, (USER,)),
)
EXCHANGE = (
    Document(b"", messages=(Message(SYSTEM, b"Be brief."), Message(USER, b"Hi"))),
    Document(b"", messages=(Message(USER, b"Hi"),)),
    Document(b"", messages=(Message(USER, b"And then?"),), continues=True),
)


class Step(NamedTuple):
    packets: list[tuple[int, str]]
    """The options and the text of each."""
    ids: str


def quoted(text: str) -> str:
    """As a JSON string in ASCII. It has no line end and no backtick, so it cannot leave a block."""
    return json.dumps(text).replace("`", r"\u0060")


def chat_facts(spec: Spec, chat: Chat) -> dict[str, Any]:
    model = Model(spec)
    answers = ((document, *model.encode(document)) for document in EXCHANGE)
    sides = {
        ROLE_NAMES[place.role]: None
        for place, rule in chat.trims.items()
        if rule.left or rule.right
    }
    return {
        "texts": list(_lines(spec, chat)),
        "trimmed": list(sides),
        "triggers": [
            f"{quoted(text)} from the {' or '.join(ROLE_NAMES[role] for role in sorted(roles))}"
            for text, roles in chat.triggers.items()
        ],
        "longest": max(
            sum(len(p.encode()) if isinstance(p, str) else 1 for p in (*move.before, *move.after))
            for row in chat.moves
            for move in row.values()
        ),
        "exchange": [
            Step(
                list(
                    zip(
                        options_of(one), (quoted(half.decode()) for half in one.halves), strict=True
                    )
                ),
                " ".join(str(token.id) for token in tokens if not token.padding),
            )
            for one, tokens, status in answers
            if not status
        ],
    }


def _lines(spec: Spec, chat: Chat) -> Iterator[str]:
    tokens = {token.id: token.text for token in spec.added_tokens}

    def spelled(text: Fixed) -> Iterator[str]:
        if text:
            yield "    " + quoted("".join(tokens[p] if isinstance(p, int) else p for p in text))

    for state, roles in ORDERS:
        order = ", ".join(map(ROLE_NAMES.__getitem__, roles))
        yield f"{order}, continuing:" if state == CONTINUING else f"{order}:"
        lines: list[str] = []
        for n, role in enumerate(roles, 1):
            if (move := chat.moves[state].get(Turn(role, n == len(roles), TEXT))) is None:
                lines = ["    status bit 1"]
                break
            lines += [*spelled(move.before), f"    ({ROLE_NAMES[role]})", *spelled(move.after)]
            state = move.state
        yield from lines
