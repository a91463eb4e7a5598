"""BPE training in which neighbours may count for more than one each.

The words of a text lie end to end, each distinct word once, and a *place* is an index into that. A
token is at the place of its first byte. So is the weight of the boundary before it, which a merge
elsewhere in the word therefore leaves as it is.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Pair = tuple[int, int]

NONE = -1
UNIT = 1024
"""Weights are whole numbers of this part of one occurrence, so that their sums are exact."""


class Merger:
    """Learns merges from `words`, the whole text in order, whose characters are in `alphabet`.

    `tokens` has the text of each id, and `merges` the pairs of ids that have been merged.
    """

    def __init__(self, words: Iterable[str], alphabet: list[str], longest: int) -> None:
        self.tokens, self._longest = list(alphabet), longest
        self.merges: list[Pair] = []
        numbers: dict[str, int] = {}
        text = np.fromiter((numbers.setdefault(word, len(numbers)) for word in words), np.int64)
        lengths = np.array([len(word) for word in numbers])
        starts = np.array([0, *accumulate(map(len, numbers))])
        self._text, self._starts, self._lengths = text, starts, lengths
        self._counts = np.repeat(np.bincount(text), lengths)

        ids = {letter: n for n, letter in enumerate(alphabet)}
        self._symbols = [ids[letter] for word in numbers for letter in word]
        before, after = np.arange(starts[-1]) - 1, np.arange(starts[-1]) + 1
        before[starts[:-1]], after[starts[1:] - 1] = NONE, NONE
        self._before: list[int] = before.tolist()
        self._after: list[int] = after.tolist()
        self._score(self._counts)

    def text(self, most_bytes: int) -> tuple[Ints, Ints]:
        """The start of the text as it is merged now: each token's id, and its place."""
        words = self._text[: 1 + np.searchsorted(np.cumsum(self._lengths[self._text]), most_bytes)]
        lengths = self._lengths[words]
        in_text = np.cumsum(lengths) - lengths
        places = np.arange(lengths.sum()) + np.repeat(self._starts[words] - in_text, lengths)
        ids = np.array(self._symbols)[places]
        return ids[ids != NONE], places[ids != NONE]

    def weigh(self, places: Ints, attention: Floats, strength: float) -> None:
        """Makes each pair's score its frequency plus `strength` times its attention score.

        `attention` was measured across the boundaries before `places`. A boundary has the mean of
        its measurements, or with none the mean of all. The attention score of a pair is the sum
        over its occurrences, scaled so that all attention scores add up to all frequencies.
        """
        is_open = (np.array(self._before) != NONE) & (np.array(self._symbols) != NONE)
        inside = is_open[places]
        if not attention[inside].any():
            return
        seen = np.bincount(places[inside], minlength=len(is_open))
        sums = np.bincount(places[inside], attention[inside], minlength=len(is_open))
        means = np.where(seen, sums / np.maximum(seen, 1), attention[inside].mean())
        scale = self._counts[is_open].sum() / (self._counts * means)[is_open].sum()
        self._score(self._counts * (1 + strength * scale * means))

    def scores(self) -> dict[tuple[str, str], float]:
        """Of every pair that could be merged next."""
        tokens = self.tokens
        return {(tokens[a], tokens[b]): n / UNIT for (a, b), n in self._scores.items() if n}

    def merge(self) -> bool:
        """Merges the best pair, and of equals that with the lowest ids. False if none is left."""
        while self._best:
            negated, pair = heapq.heappop(self._best)
            if (score := self._scores[pair]) == -negated:
                self._merge_all(pair)
                return True
            if score:  # it has fallen since it was noted
                heapq.heappush(self._best, (-score, pair))
        return False

    def _score(self, weights: Ints | Floats) -> None:
        self._weights: list[int] = np.rint(weights * UNIT).astype(np.int64).tolist()
        self._scores: defaultdict[Pair, int] = defaultdict(int)
        self._places: defaultdict[Pair, list[int]] = defaultdict(list)
        """Where the right token of each pair is, or once was."""
        for place, symbol in enumerate(self._symbols):
            if symbol != NONE:
                self._add(place)
        self._best = [(-score, pair) for pair, score in self._scores.items()]
        heapq.heapify(self._best)

    def _pair_at(self, place: int) -> Pair | None:
        """That whose right token is there, if the two are short enough to merge."""
        if place == NONE or NONE in (self._symbols[place], self._before[place]):
            return None
        left, right = self._symbols[self._before[place]], self._symbols[place]
        fits = len(self.tokens[left]) + len(self.tokens[right]) <= self._longest
        return (left, right) if fits else None

    def _add(self, place: int) -> Pair | None:
        if pair := self._pair_at(place):
            self._scores[pair] += self._weights[place]
            self._places[pair].append(place)
        return pair

    def _merge_all(self, pair: Pair) -> None:
        self.merges.append(pair)
        self.tokens.append("".join(self.tokens[part] for part in pair))
        new_pairs = set()
        for right in sorted(self._places.pop(pair)):
            if self._pair_at(right) != pair:
                continue
            left, following = self._before[right], self._after[right]
            for place in (left, right, following):
                if old := self._pair_at(place):
                    self._scores[old] -= self._weights[place]
            self._symbols[left], self._symbols[right] = len(self.tokens) - 1, NONE
            self._after[left] = following
            if following != NONE:
                self._before[following] = left
            new_pairs |= {self._add(left), self._add(following)}
        for new in new_pairs:
            if new and self._scores[new]:
                heapq.heappush(self._best, (-self._scores[new], new))
