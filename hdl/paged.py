"""Tables over all code points: in logic, or small because equal pages are stored once."""

from collections.abc import Mapping
from itertools import pairwise, product
from typing import Any

import numpy as np
from amaranth import Cat, Module, Signal
from numpy.typing import NDArray

from ..golden.spec import ID_BITS
from ..golden.unicode import CODE_POINTS, Ranges
from .bits import within
from .primitives import contents_of
from .store import ROM, Store
from .streams import delay
from .tables import Table

Words = NDArray[np.int64]

MAX_RUNS = 40
"""Up to this many runs of equal values, a table is logic."""

LOADED_PAGE_BITS = (6, 5)


def _share_pages(words: Words, page_bits: int) -> tuple[Words, Words]:
    """The number of each page of `words`, and the distinct pages end to end."""
    numbers: dict[bytes, int] = {}
    pages = words.reshape(-1, 1 << page_bits)
    index = [numbers.setdefault(page.tobytes(), len(numbers)) for page in pages]
    return np.array(index, dtype=np.int64), np.frombuffer(b"".join(numbers), dtype=np.int64)


def _bits(words: Words) -> int:
    return len(words) * int(words.max()).bit_length()


class PagedTable(Table):
    """`values[key]`, or 0 past their end, through three ROMs with the cheapest page sizes."""

    def __init__(self, name: str, values: Words, store: Store = ROM, width: int = 0) -> None:
        values = np.pad(values, (0, (1 << ID_BITS) - len(values)))
        leaves = {bits: _share_pages(values, bits) for bits in (3, 4, 5, 6)}
        choices = {}
        for leaf_bits, middle_bits in product(leaves, (4, 5, 6, 7)):
            index, leaf = leaves[leaf_bits]
            choices[middle_bits, leaf_bits] = (*_share_pages(index, middle_bits), leaf)
        self._page_bits = min(choices, key=lambda choice: sum(map(_bits, choices[choice])))
        if store.loads:
            self._page_bits = LOADED_PAGE_BITS
        self._levels: list[Table] = []
        levels = zip(
            ("top", "middle", "leaf"), choices[self._page_bits], (0, *self._page_bits), strict=True
        )
        for level, words, page_bits in reversed(list(levels)):
            pages = len(words) >> page_bits
            if store.loads and page_bits:
                pages = store.count(f"{name}_{level}", "pages", max(4, pages))
            table = store.table(
                f"{name}_{level}", words.tolist(), width=width, depth=pages << page_bits
            )
            self._levels.insert(0, table)
            width = (pages - 1).bit_length() * store.loads
        self.contents = contents_of(*self._levels)
        self.latency = sum(level.latency for level in self._levels)
        super().__init__(ID_BITS, self._levels[-1].value_bits, 1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        top, middle, leaf = self._levels
        m.submodules.top, m.submodules.middle, m.submodules.leaf = self._levels
        middle_bits, leaf_bits = self._page_bits
        key = self.request.p[0]
        m.d.comb += top.request.p[0].eq(key[middle_bits + leaf_bits :])
        key = delay(m, key[: middle_bits + leaf_bits], top.latency, name="in_middle")
        m.d.comb += middle.request.p[0].eq(Cat(key[leaf_bits:], top.response.p[0]))
        key = delay(m, key[:leaf_bits], middle.latency, name="in_leaf")
        m.d.comb += leaf.request.p[0].eq(Cat(key, middle.response.p[0]))
        self.answer(m, [leaf.response.p[0]])
        return m


class RangeTable(Table):
    """`values[key]` in logic, for a few runs of equal values. Timing: one clock."""

    def __init__(self, values: Words) -> None:
        self._runs = _runs(values)
        self.contents = []
        self.latency = 1
        super().__init__(ID_BITS, max(1, int(values.max()).bit_length()), 1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        inside = Signal(len(self._runs))
        m.d.comb += inside.eq(Cat(within(self.request.p[0], a, b) for a, b, _ in self._runs))
        masks = (
            sum((value >> bit & 1) << n for n, (*_, value) in enumerate(self._runs))
            for bit in range(self.value_bits)
        )
        self.answer(m, [delay(m, Cat((inside & mask).any() for mask in masks), name="value")])
        return m


def _runs(values: Words) -> list[tuple[int, int, int]]:
    edges = np.flatnonzero(np.diff(values, prepend=0, append=0)).tolist()
    return [(low, end - 1, int(values[low])) for low, end in pairwise(edges) if values[low]]


def code_table(
    name: str, values: Words | Mapping[int, int], store: Store = ROM, width: int = 0
) -> Table:
    """A value for each code point, 0 for those not given. A `store` that loads needs `width`."""
    if isinstance(values, Mapping):
        given, values = values, np.zeros(max(values, default=0) + 1, dtype=np.int64)
        values[list(given)] = list(given.values())
    if store.loads:
        return PagedTable(name, values, store, width)
    return RangeTable(values) if len(_runs(values)) <= MAX_RUNS else PagedTable(name, values)


def members_of(ranges: Ranges) -> Words:
    """1 for each code point in `ranges`."""
    members = np.zeros(CODE_POINTS, dtype=np.int64)
    for low, high in ranges:
        members[low : high + 1] = 1
    return members
