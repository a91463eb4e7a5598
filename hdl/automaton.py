"""Compiles a split pattern into a machine that reads each character once.

The pattern's threads run in the order that a backtracking engine would try them. When the last one
dies, the piece ends where the best match ended, and a regex engine would read the characters since
then again. Here those characters are part of the state and are replayed at compile time. So a step
says which of the latest few characters start a piece, and the hardware never rewinds.
"""

import re
from dataclasses import dataclass
from re import _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..golden.errors import UnsupportedError
from ..golden.unicode import CODE_POINTS, Ranges, spell_out_classes
from .paged import members_of

MAX_LOOKAHEAD = 8
MAX_STATES = 2000

Members = NDArray[np.bool_]


class Step(NamedTuple):
    state: int
    starts: int
    """Bit n is set if the character n before this one starts a piece."""


@dataclass(frozen=True)
class Automaton:
    classes: NDArray[np.int64]
    """The class of each code point."""
    steps: list[list[Step]]
    """By state and class. State 0 is the start of a text, and the last class is its end."""
    dropped: tuple[int, ...] = ()
    """The classes that are left out of the text."""

    def always_first(self) -> set[str]:
        """The characters that start a piece wherever they stand."""
        starting = [
            all(step.starts & 1 for step in column) for column in zip(*self.steps, strict=True)
        ]
        return set(map(chr, np.flatnonzero(np.array(starting)[self.classes]).tolist()))

    @property
    def held(self) -> int:
        """How many characters may still be found to start a piece."""
        return max(step.starts.bit_length() - 1 for row in self.steps for step in row)


def compile_pattern(pattern: str, drop: Ranges = ()) -> Automaton:
    program = _Program(pattern)
    classes, holds = partition([*program.sets, members_of(drop) > 0])
    dropped = tuple(class_ for class_, row in enumerate(holds) if row[-1])
    return Automaton(classes, minimize(_Runner(program, holds).explore()), dropped)


def partition(sets: list[Members]) -> tuple[NDArray[np.int64], list[list[bool]]]:
    """The class of each code point, and for each class the sets that hold it."""
    classes = np.zeros(CODE_POINTS, dtype=np.int64)
    for members in sets:
        split = classes * 2 + members
        classes = np.cumsum(np.bincount(split) > 0)[split] - 1
    _, examples = np.unique(classes, return_index=True)
    return classes, [[bool(members[code]) for members in sets] for code in examples]


class _Node(NamedTuple):
    op: str
    """`take`, `see` or `miss` a character of set `operand`; `fork` to `operand` first; `match`."""
    operand: int = 0
    then: int = 0


class _Program:
    """The pattern as a graph of nodes, each built from the node that follows it."""

    def __init__(self, pattern: str) -> None:
        self.sets: list[Members] = []
        self.nodes = [_Node("match")]
        try:
            tree = _parser.parse(spell_out_classes(pattern))
        except re.error as error:
            raise UnsupportedError(f"this split pattern ({error.msg})") from None
        if tree.state.flags != re.UNICODE:
            raise UnsupportedError("a flag in a split pattern")
        if tree.getwidth()[0] == 0:
            raise UnsupportedError("a split pattern that matches empty text")
        self.start = self._sequence(tree, 0)

    def _add(self, op: str, operand: int, then: int) -> int:
        if len(self.nodes) > MAX_STATES:
            raise UnsupportedError(f"a split pattern of over {MAX_STATES:,} nodes")
        self.nodes.append(_Node(op, operand, then))
        return len(self.nodes) - 1

    def _sequence(self, tree: Any, then: int) -> int:
        for op, argument in reversed(list(tree)):
            then = self._element(op.name, argument, then)
        return then

    def _element(self, op: str, argument: Any, then: int) -> int:
        match op, argument:
            case "BRANCH", (_, [*preferred, last]):
                node = self._sequence(last, then)
                for branch in reversed(preferred):
                    node = self._add("fork", self._sequence(branch, then), node)
                return node
            case "SUBPATTERN", (_, 0, 0, body):
                return self._sequence(body, then)
            case "MAX_REPEAT", (least, most, body) if body.getwidth()[0] > 0:
                return self._repeat(body, least, most, then)
            case "ASSERT" | "ASSERT_NOT", (1, body) if len(body) == 1:
                members = self._set(body[0][0].name, body[0][1])
                return self._add("see" if op == "ASSERT" else "miss", members, then)
        return self._add("take", self._set(op, argument), then)

    def _repeat(self, body: Any, least: int, most: int, then: int) -> int:
        node = then
        if most == _parser.MAXREPEAT:
            node = self._add("fork", 0, then)
            self.nodes[node] = _Node("fork", self._sequence(body, node), then)
        else:
            for _ in range(most - least):
                node = self._add("fork", self._sequence(body, node), then)
        for _ in range(least):
            node = self._sequence(body, node)
        return node

    def _set(self, op: str, argument: Any) -> int:
        members = np.zeros(CODE_POINTS, dtype=np.bool_)
        parts = [(name.name, value) for name, value in argument] if op == "IN" else [(op, argument)]
        for name, value in parts:
            if name == "RANGE":
                members[value[0] : value[1] + 1] = True
            elif name in ("LITERAL", "NOT_LITERAL"):
                members[value] = True
            elif name != "NEGATE":
                raise UnsupportedError(f"the construct {name} in a split pattern")
        if parts[0][0] in ("NEGATE", "NOT_LITERAL"):
            members = ~members
        for number, known in enumerate(self.sets):
            if np.array_equal(known, members):
                return number
        self.sets.append(members)
        return len(self.sets) - 1


class _State(NamedTuple):
    threads: tuple[int, ...] = ()
    """The nodes still running, best first. There are none between pieces."""
    unread: tuple[int, ...] | None = None
    """The classes read since the best match ended, once there is one."""


class _Runner:
    def __init__(self, program: _Program, holds: list[list[bool]]) -> None:
        self._program = program
        self._end = len(holds)
        self._holds = [*holds, [False] * len(program.sets)]

    def explore(self) -> list[list[Step]]:
        numbers = {_State(): 0}
        states = [_State()]
        steps = []
        for state in states:
            row = []
            for class_ in range(self._end + 1):
                after, starts = self._step(state, class_)
                if after not in numbers:
                    numbers[after] = len(states)
                    states.append(after)
                row.append(Step(numbers[after], starts))
            if len(states) > MAX_STATES:
                raise UnsupportedError(f"a split pattern of over {MAX_STATES:,} states")
            steps.append(row)
        return steps

    def _step(self, state: _State, class_: int) -> tuple[_State, int]:
        if not state.threads:
            if class_ == self._end:
                return state, 0
            after, starts = self._step(_State((self._program.start,)), class_)
            return after, starts | 1
        threads, matched = self._advance(state.threads, self._holds[class_])
        unread = () if matched else state.unread
        if unread is not None:
            unread = (*unread, class_)
            if len(unread) > MAX_LOOKAHEAD:
                raise UnsupportedError(
                    f"a split pattern that looks over {MAX_LOOKAHEAD} characters ahead"
                )
        if threads:
            return _State(threads, unread), 0
        if unread is None:
            raise UnsupportedError("a split pattern that leaves some text unmatched")
        after, starts = _State(), 0
        for again in unread:
            after, more = self._step(after, again)
            starts = starts << 1 | more
        return after, starts

    def _advance(self, threads: tuple[int, ...], holds: list[bool]) -> tuple[tuple[int, ...], bool]:
        """The threads that take a character, and whether a match ends just before it."""
        moved: dict[int, None] = {}
        seen = set()
        stack = list(reversed(threads))
        while stack:
            if (number := stack.pop()) in seen:
                continue
            seen.add(number)
            op, operand, then = self._program.nodes[number]
            if op == "match":
                return tuple(moved), True
            if op == "fork":
                stack += [then, operand]
            elif op == "take":
                if holds[operand]:
                    moved[then] = None
            elif holds[operand] == (op == "see"):
                stack.append(then)
        return tuple(moved), False


def minimize(steps: list[list[Step]]) -> list[list[Step]]:
    """Joins the states that no input can tell apart."""
    groups = [0] * len(steps)
    while True:
        rows = [tuple(Step(groups[step.state], step.starts) for step in row) for row in steps]
        numbers = {row: number for number, row in enumerate(dict.fromkeys(rows))}
        if (finer := [numbers[row] for row in rows]) == groups:
            return [list(row) for row in numbers]
        groups = finer
