"""A hash of the latest few symbols, which logic can keep for every length at once.

The hash of a text is that of all but its last symbol, moved on by one step of a linear feedback
shift register, and then XORed with a random linear function of the last symbol.
"""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from ...golden.errors import TokrtlError
from ..lib.structs import Bits
from .placement import Keys, scramble
from .store import Packer, Store

FEEDBACK = {22: 1, 25: 3, 28: 3, 31: 3, 33: 13, 36: 11, 39: 4, 41: 3, 47: 5, 52: 3, 57: 7}
"""For some widths n, a k for which x^n + x^k + 1 is primitive, so that no run repeats a state."""

Texts = Mapping[int, NDArray[np.int64]]
"""For each length, a row of symbols for each text."""


@dataclass(frozen=True, kw_only=True)
class TextHash:
    masks: list[int]
    """Bit n of what a symbol adds is the parity of its bits under mask n."""
    tap: int
    window: int
    """Longer texts are hashed by their last so many symbols."""

    @property
    def bits(self) -> int:
        return len(self.masks)

    def moved_on(self, state: Bits) -> Bits:
        """On arrays in the packer, and on signals in the logic."""
        top = state >> (self.bits - 1)
        return (state << 1 ^ top << self.tap ^ top) & ((1 << self.bits) - 1)

    def of(self, rows: NDArray[np.int64]) -> Keys:
        hashes = np.zeros(len(rows), dtype=np.int64)
        added = scramble(np.arange(rows.max(initial=0) + 1), self.masks)
        for symbols in rows.T[-self.window :]:
            hashes = self.moved_on(hashes) ^ added[symbols]
        return hashes

    def tells_apart(self, texts: Texts) -> bool:
        return all(len(np.unique(self.of(rows))) == len(rows) for rows in texts.values())


def _random_hash(least_bits: int, symbol_bits: int, window: int, seed: int) -> TextHash:
    rng, bits = random.Random(seed), min(width for width in FEEDBACK if width >= least_bits)
    masks = [rng.getrandbits(symbol_bits) for _ in range(bits)]
    return TextHash(masks=masks, tap=FEEDBACK[bits], window=window)


def _window_for(rows: NDArray[np.int64]) -> int:
    """The fewest last symbols in which all `rows` differ."""
    backward = rows[np.lexsort(rows.T), ::-1]
    return int((backward[1:] != backward[:-1]).argmax(axis=1).max(initial=0)) + 1


def _narrowest(store: Store, name: str, texts: Texts, symbol_bits: int) -> TextHash:
    window = max(map(_window_for, texts.values()), default=1)
    least_bits = 2 * max(map(len, texts.values()), default=1).bit_length() + 2
    tries = (_random_hash(least_bits + n // 8, symbol_bits, window, n) for n in count())
    return next(tried for tried in tries if tried.tells_apart(texts))


def _for_every_text_1(store: Store, name: str, texts: Texts, symbol_bits: int) -> TextHash:
    count_bits = store.bits(name, "tokens of a length", max([32, *map(len, texts.values())]))
    best = _random_hash(min(2 * count_bits + 12, max(FEEDBACK)), symbol_bits, max([1, *texts]), 0)
    chosen = TextHash(**store.constant(name, "function", vars(best)))
    if not chosen.tells_apart(texts):
        raise TokrtlError(
            f"two tokens have one hash in {name}; generate a core with more --headroom"
        )
    return chosen


pack_text_hash = Packer("text hash", _for_every_text_1, rom=_narrowest)
"""One that differs for all `texts` of the same length."""
