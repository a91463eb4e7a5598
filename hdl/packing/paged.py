"""Tables over all code points: in logic, or small because equal pages are stored once."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...golden import unicode
from ...golden.spec import ID_BITS
from ...golden.unicode import Ranges
from .store import Packer, Store
from .words import Words, pack_words, width_of

Values = NDArray[np.int64]

MAX_RUNS = 40
"""Up to this many runs of equal values, a ROM is logic."""

LOADED_PAGE_BITS = [6, 5]
LEAST_PAGES = 4
KEPT_SEARCHES = 8
"""Each sketch of a core has the same few tables of Unicode."""


@dataclass(frozen=True, kw_only=True)
class PackedPages:
    """The top table gives a page of the middle one, and that a page of the leaves."""

    top: Words
    middle: Words
    leaf: Words
    middle_bits: int
    leaf_bits: int


@dataclass(frozen=True)
class PackedRuns:
    runs: list[tuple[int, int, int]]
    """The first and last code point of each run, and its value, which is not 0."""


CodeTable = PackedPages | PackedRuns


def _as_array(values: Values | Mapping[int, int]) -> Values:
    """A value for every key of `ID_BITS` bits, in as few bytes as will do."""
    highest = max(values.values(), default=0) if isinstance(values, Mapping) else values.max()
    array = np.zeros(1 << ID_BITS, dtype=np.min_scalar_type(int(highest)))
    if isinstance(values, Mapping):
        array[list(values)] = list(values.values())
    else:
        array[: len(values)] = values
    return array


def _share_pages(words: Values, page_bits: int) -> tuple[Values, Values]:
    """The number of each page of `words`, and the distinct pages end to end."""
    pages = words.reshape(-1, 1 << page_bits)
    # Most pages equal the one before them, and need no look-up.
    is_new = np.zeros(len(pages), dtype=np.bool_)
    is_new[np.flatnonzero(pages[1:] != pages[:-1]) // pages.shape[1] + 1] = True
    is_new[0] = True
    numbers: dict[bytes, int] = {}
    found = [numbers.setdefault(page.tobytes(), len(numbers)) for page in pages[is_new]]
    index = np.array(found, dtype=np.int64)[np.cumsum(is_new) - 1]
    return index, np.frombuffer(b"".join(numbers), dtype=words.dtype)


def _bits(words: Values) -> int:
    return len(words) * int(words.max()).bit_length()


def _smallest(
    store: Store, name: str, values: Values | Mapping[int, int], width: int = 0
) -> CodeTable:
    array = _as_array(values)
    edges = np.flatnonzero(np.pad(array, (0, 1)) != np.pad(array, (1, 0))).tolist()
    runs = [(low, end - 1, int(array[low])) for low, end in pairwise(edges) if array[low]]
    return PackedRuns(runs) if len(runs) <= MAX_RUNS else cheapest_pages(store, name, array)


@lru_cache(maxsize=KEPT_SEARCHES)
def _cheapest_levels(
    values: bytes, kind: str, leaf_sizes: tuple[int, ...]
) -> tuple[int, int, tuple[Values, ...]]:
    """The bits of a middle page and of a leaf, and the three levels. `values` are of an array."""
    choices = {}
    for leaf_bits in leaf_sizes:
        index, leaves = _share_pages(np.frombuffer(values, kind), leaf_bits)
        for middle_bits in (4, 5, 6, 7):
            choices[middle_bits, leaf_bits] = (*_share_pages(index, middle_bits), leaves)
    best = min(choices, key=lambda choice: sum(map(_bits, choices[choice])))
    return *best, choices[best]


def cheapest_pages(store: Store, name: str, values: Values) -> PackedPages:
    array = _as_array(values)
    # In flash a level is read when its page changes, which with large ones is seldom.
    leaf_sizes = (7,) if store.reads_are_dear else (3, 4, 5, 6)
    middle_bits, leaf_bits, arrays = _cheapest_levels(array.tobytes(), array.dtype.str, leaf_sizes)
    levels = (words.tolist() for words in arrays)
    top, middle, leaf = (
        pack_words(store, f"{name}_{level}", words, width=width_of(words))
        for level, words in zip(("top", "middle", "leaf"), levels, strict=True)
    )
    return PackedPages(
        top=top, middle=middle, leaf=leaf, middle_bits=middle_bits, leaf_bits=leaf_bits
    )


def _fixed_pages_1(
    store: Store, name: str, values: Values | Mapping[int, int], width: int = 0
) -> CodeTable:
    middle_bits, leaf_bits = store.constant(name, "page bits", LOADED_PAGE_BITS)
    words, levels = _as_array(values), {}
    for level, page_bits in (("leaf", leaf_bits), ("middle", middle_bits)):
        words, distinct = _share_pages(words, page_bits)
        table = f"{name}_{level}"
        pages = store.count(table, "pages", max(LEAST_PAGES, len(distinct) >> page_bits))
        levels[level] = pack_words(
            store, table, distinct.tolist(), width=width, depth=pages << page_bits
        )
        width = (pages - 1).bit_length()
    top = pack_words(store, f"{name}_top", words.tolist(), width=width)
    return PackedPages(top=top, **levels, middle_bits=middle_bits, leaf_bits=leaf_bits)


pack_codes = Packer("code points", _fixed_pages_1, rom=_smallest)
"""A value for each code point, 0 for those not given. Only a ROM can do without their `width`."""


def members_of(ranges: Ranges) -> Values:
    """1 for each code point in `ranges`."""
    return unicode.members_of(ranges).astype(np.int64)
