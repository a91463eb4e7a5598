"""Lays many small maps over each other in one table.

Each map has a *base* of its own, and keeps the entry for a letter at `base ^ letter`. An entry
stores its letter, which proves that it belongs to the base that found it. No map has base 0, and
no letter is 0.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from amaranth import Const, Module, Signal
from amaranth.lib import data

from .bits import select
from .primitives import Contents
from .store import NEAR, ROM, Store
from .streams import delay

WINDOW = 256
LOGIC_SLOTS = 16
"""Up to this size a table is logic, and answers in the same clock."""

Entry = TypeVar("Entry", bound=Hashable)


def place(alphabets: Sequence[Sequence[int]]) -> list[int]:
    """A base for each set of letters: the largest sets first, each in the next place that fits."""
    span = max(WINDOW, 1 << max(map(max, alphabets), default=0).bit_length())
    free, unused = np.ones(0, dtype=np.bool_), np.zeros(1, dtype=np.bool_)
    bases = [0] * len(alphabets)
    start = size = 0
    for number in sorted(range(len(alphabets)), key=lambda n: -len(alphabets[n])):
        letters = alphabets[number]
        if len(letters) != size:
            start, size = 0, len(letters)
        while True:
            if start >= len(free):
                length = max(span, 2 * len(free))
                free, unused = (
                    np.pad(a, (0, length - len(a)), constant_values=True) for a in (free, unused)
                )
            fitting = (start + np.flatnonzero(free[start : start + WINDOW])) ^ letters[0]
            fitting = fitting[unused[fitting]]
            for letter in letters[1:]:
                if not len(fitting := fitting[free[fitting ^ letter]]):
                    break
            if len(fitting):
                break
            start += WINDOW
        bases[number] = base = int(fitting[0])
        unused[base] = False
        free[[base ^ letter for letter in letters]] = False
    return bases


def lay_out(maps: Sequence[Mapping[int, Entry]]) -> tuple[list[int], dict[int, tuple[int, Entry]]]:
    """The base of each map, and the letter and entry in each slot. Equal maps share a base."""
    keys = [tuple(sorted(one.items())) for one in maps]
    distinct = [key for key in dict.fromkeys(keys) if key]
    bases = dict(zip(distinct, place([[letter for letter, _ in k] for k in distinct]), strict=True))
    slots = {base ^ pair[0]: pair for key, base in bases.items() for pair in key}
    return [bases.get(key, 0) for key in keys], slots


class DoubleArray:
    """The table of `slots`, with `pack` to turn an entry into the bits of `shape`.

    `letter_bits` holds every letter of the alphabet. A ROM makes do with those of its own letters.
    """

    def __init__(
        self,
        name: str,
        slots: Mapping[int, tuple[int, Entry]],
        shape: data.StructLayout,
        pack: Callable[[Entry], int],
        store: Store = ROM,
        letter_bits: int = 0,
    ) -> None:
        self.size = store.depth(name, max(slots, default=0) + 1)
        self.letter_bits = letter_bits
        if not store.loads:
            self.letter_bits = max(letter for letter, _ in slots.values()).bit_length()
        self.base_bits = max(self.letter_bits, (self.size - 1).bit_length())
        self._word = data.StructLayout({"letter": self.letter_bits, "entry": shape})
        self._words = [0] * self.size
        for slot, (letter, entry) in slots.items():
            self._words[slot] = letter | pack(entry) << self.letter_bits
        self._name = name
        self._rom = None
        if store.loads or self.size > LOGIC_SLOTS:
            external = NEAR * store.is_external(self.size * self._word.size)
            self._rom = store.table(name, self._words, width=self._word.size, external=external)
        self.contents: list[Contents] = self._rom.contents if self._rom else []
        self.latency = self._rom.latency + 1 if self._rom else 0

    def find(self, m: Module, base: Any, letter: Any) -> tuple[Any, Any, Any]:
        """Whether `base` has `letter`, its slot and its entry, `latency` clocks later."""
        slot = Signal(self.base_bits)
        word = Signal(self._word)
        m.d.comb += slot.eq(base ^ letter)
        short = letter[: self.letter_bits]
        possible = short.any() & ~letter[self.letter_bits :].any() & (slot < self.size)
        if self._rom:
            m.submodules[self._name] = self._rom
            m.d.comb += [self._rom.request.p[0].eq(slot), word.eq(self._rom.response.p[0])]
            if self._rom.is_external:
                possible &= base.any()
                m.d.comb += self._rom.request.valid.eq(possible)
        else:
            words = [Const(bits, self._word.size) for bits in self._words]
            m.d.comb += word.eq(select(slot[: (self.size - 1).bit_length()], words))
        reading = self._rom.latency if self._rom else 0
        possible = delay(m, possible, reading, name="possible")
        found = possible & (word.letter == delay(m, short, reading, name="wanted"))
        return (
            delay(m, found, self.latency - reading, name="found"),
            delay(m, slot, self.latency, name="slot"),
            delay(m, word.entry, self.latency - reading, name="entry"),
        )
