"""Compiles a split pattern into a machine that reads each character once.

The pattern's threads run in the order that a backtracking engine would try them. A thread that
matches ends all worse ones and starts the pattern again, behind the better ones that still run. So
nothing is read twice. Each thread gives every character a *label*, and the labels of the thread
that outlives the others are the right ones.

If threads never disagree for long, their latest labels are part of the state: an `Automaton`. If
they may, the machine records how its threads descend from each other, for a backward pass to
follow: a `Lineage`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ....golden.errors import UnsupportedError
from ....golden.spec import Split
from ....golden.unicode import CODE_POINTS
from .futures import GuessingThreads
from .nfa import DROP, START, Behind, Members, Program, Threads

MAX_HELD = 6
MAX_STATES = 2000
MAX_CLASSES = 128
MAX_GROUPS = 16

State = TypeVar("State", bound=Hashable)
Steps = list[list[tuple[int, Any]]]
"""The next state and an output, by state and class. State 0 starts a text; class -1 ends it."""


class Marks(NamedTuple):
    """Bit n is for the character n before this one."""

    starts: int = 0
    drops: int = 0


class Descent(NamedTuple):
    """For one group of threads with equal labels: its group a character ago, and its new label."""

    parent: int
    label: int


@dataclass(frozen=True)
class Machine(ABC):
    classes: NDArray[np.int64]
    """The class of each code point."""
    steps: Steps

    @abstractmethod
    def _joined(self, end: Any, start: Any) -> Any:
        """One output for the end of a text and the first character of the next."""

    @abstractmethod
    def _in_a_row(self, first: Any, second: Any) -> Any:
        """All that counts of the outputs for two characters."""

    def restarts(self) -> Steps:
        """The steps for a character that also ends the text before it."""
        return [
            [(after, self._joined(row[-1][1], own)) for after, own in self.steps[0]]
            for row in self.steps
        ]

    def restarts_between(self, before: Iterable[str] | None, after: Iterable[str]) -> bool:
        """Whether at each of `after`, behind each of `before`, it acts as if a new text began.

        With None, anything may be before.
        """
        return all(step == restart for step, restart in self._beside_restarts(before, after))

    def has_restarted_by(
        self, before: Iterable[str] | None, after: Iterable[str], then: Iterable[str]
    ) -> bool:
        """The same, where it shows only once one of `then` has followed."""
        columns = self._classes_of(then)

        def outcomes(state: int, output: Any) -> list[tuple[int, Any]]:
            later = (self.steps[state][column] for column in columns)
            return [(end, self._in_a_row(output, second)) for end, second in later]

        pairs = self._beside_restarts(before, after)
        return all(outcomes(*step) == outcomes(*restart) for step, restart in pairs)

    def goes_on_between(self, before: Iterable[str] | None, after: Iterable[str]) -> bool:
        """As `restarts_between`, except that it need not start a piece there."""
        return False

    def _beside_restarts(
        self, before: Iterable[str] | None, after: Iterable[str]
    ) -> Iterator[tuple[Any, Any]]:
        restarts, states = self.restarts(), set(range(len(self.steps)))
        if before is not None:
            states = {row[column][0] for column in self._classes_of(before) for row in self.steps}
        for column in self._classes_of(after):
            yield from ((self.steps[state][column], restarts[state][column]) for state in states)

    def _classes_of(self, characters: Iterable[str]) -> set[int]:
        return set(self.classes[list(map(ord, characters))].tolist())


class Automaton(Machine):
    """Its outputs are `Marks`."""

    def _joined(self, end: Marks, start: Marks) -> Marks:
        return Marks(end.starts | start.starts, end.drops | start.drops)

    def _in_a_row(self, first: Marks, second: Marks) -> Marks:
        return Marks(first.starts << 1 | second.starts, first.drops << 1 | second.drops)

    def goes_on_between(self, before: Iterable[str] | None, after: Iterable[str]) -> bool:
        return all(
            (state, marks.starts | 1, marks.drops) == (anew, other.starts | 1, other.drops)
            for (state, marks), (anew, other) in self._beside_restarts(before, after)
        )

    @property
    def held(self) -> int:
        """How many characters may still be marked."""
        return int(max(max(marks).bit_length() - 1 for row in self.steps for _, marks in row))

    def always_first(self) -> set[str]:
        """The characters that no other one of their piece comes before."""
        columns = zip(*self.steps, strict=True)
        first = [all((m.starts | m.drops) & 1 for _, m in column) for column in columns]
        return set(map(chr, np.flatnonzero(np.array(first)[self.classes]).tolist()))


class Lineage(Machine):
    """Its outputs are a `Descent` for each group."""

    def _joined(self, end: Sequence[Descent], start: Sequence[Descent]) -> tuple[Descent, ...]:
        return tuple(Descent(end[0].parent, descent.label) for descent in start)

    def _in_a_row(self, first: Sequence[Descent], second: Sequence[Descent]) -> Any:
        return [(first[descent.parent], descent.label) for descent in second]


class _LooksFarAhead(Exception):
    pass


@lru_cache(maxsize=16)
def compile_split(split: Split) -> Automaton | Lineage:
    program = Program(split.pattern)
    classes, holds = partition(program.sets)

    def threads_of(*, foresees: bool) -> Threads | GuessingThreads:
        threads = Threads(program, holds, split, foresees=foresees)
        return GuessingThreads(threads) if program.in_looks else threads

    try:
        # The kind of machine decides what is in some images, so this try must never foresee more.
        threads = threads_of(foresees=False)
        start = (Behind(), ((threads.start, ()),))
        return Automaton(classes, explore(start, len(holds) + 1, _with_labels(threads)))
    except _LooksFarAhead:
        threads = threads_of(foresees=True)
        origin = (Behind(), ((threads.start, 0),))
        return Lineage(classes, explore(origin, len(holds) + 1, _with_groups(threads)))


def partition(sets: Sequence[Members]) -> tuple[NDArray[np.int64], list[list[bool]]]:
    """The class of each code point, and for each class the sets that hold it."""
    # Code points come in runs that no set tells apart, and the first of each stands for it.
    starts_run = np.zeros(CODE_POINTS, dtype=np.bool_)
    starts_run[0] = True
    for members in sets:
        starts_run[1:] |= members[1:] != members[:-1]
    firsts = np.flatnonzero(starts_run)
    classes = np.zeros(len(firsts), dtype=np.int64)
    for members in sets:
        split = classes * 2 + members[firsts]
        classes = np.cumsum(np.bincount(split) > 0)[split] - 1
    _, examples = np.unique(classes, return_index=True)
    if len(examples) > MAX_CLASSES:
        raise UnsupportedError(f"a split pattern with over {MAX_CLASSES} kinds of character")
    holds = [[bool(members[code]) for members in sets] for code in firsts[examples]]
    return np.repeat(classes, np.diff(firsts, append=CODE_POINTS)), holds


def _with_labels(threads: Threads | GuessingThreads) -> Callable[[Any, int], tuple[Any, Marks]]:
    """A state has each thread's node, with its labels since the last that all threads agree on."""

    def step(whole: Any, class_: int) -> tuple[Any, Marks]:
        behind, state = whole
        moves = threads.advance([node for node, _ in state], behind, class_)
        histories = [(*state[move.parent][1], move.label) for move in moves]
        agreed = [c[0] for c in takewhile(lambda c: len(set(c)) == 1, zip(*histories, strict=True))]
        waiting = len(histories[0]) - len(agreed)
        if waiting > MAX_HELD:
            raise _LooksFarAhead
        marks = (
            sum((label == wanted) << waiting + n for n, label in enumerate(reversed(agreed)))
            for wanted in (START, DROP)
        )
        after = tuple((m.node, h[len(agreed) :]) for m, h in zip(moves, histories, strict=True))
        return (threads.behinds[class_], after), Marks(*marks)

    return step


def _with_groups(
    threads: Threads | GuessingThreads,
) -> Callable[[Any, int], tuple[Any, tuple[Descent, ...]]]:
    """A state has each thread's node, with the number of its group."""

    def step(whole: Any, class_: int) -> tuple[Any, tuple[Descent, ...]]:
        behind, state = whole
        moves = threads.advance([node for node, _ in state], behind, class_)
        descents = [Descent(state[move.parent][1], move.label) for move in moves]
        groups = tuple(dict.fromkeys(descents))
        if len(groups) > MAX_GROUPS:
            raise UnsupportedError(f"a split pattern with over {MAX_GROUPS} open ways to split")
        after = tuple((m.node, groups.index(d)) for m, d in zip(moves, descents, strict=True))
        return (threads.behinds[class_], after), groups

    return step


def explore(start: State, classes: int, step: Callable[[State, int], tuple[State, Any]]) -> Steps:
    """The smallest table that does what `step` does."""
    numbers = {start: 0}
    states = [start]
    table = []
    for state in states:
        row = []
        for class_ in range(classes):
            after, output = step(state, class_)
            if numbers.setdefault(after, len(states)) == len(states):
                states.append(after)
            row.append((numbers[after], output))
        if len(states) > MAX_STATES:
            raise UnsupportedError(f"a split pattern of over {MAX_STATES:,} states")
        table.append(row)
    return _minimize(table)


def _minimize(table: Steps) -> Steps:
    """Joins the states that no input can tell apart."""
    groups = [0] * len(table)
    while True:
        rows = [tuple((groups[state], output) for state, output in row) for row in table]
        numbers = {row: number for number, row in enumerate(dict.fromkeys(rows))}
        if (finer := [numbers[row] for row in rows]) == groups:
            return [list(row) for row in numbers]
        groups = finer
