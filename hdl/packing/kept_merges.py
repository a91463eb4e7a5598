"""Finds the merges that can fire: for each token, the last one when its own symbols are encoded.

Wherever a token forms, nothing has merged across its ends, so it forms in this same way. All tokens
are encoded at once, as the rows of an array in which each token and symbol is a number.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...golden.errors import UnsupportedError
from ...golden.spec import Bpe

MAX_TOKEN_SYMBOLS = 1024

Pair = tuple[str, str]
Numbers = NDArray[np.int64]
Ranks = NDArray[np.float64]


def kept_merges(model: Bpe) -> dict[Pair, Any]:
    """In order, with their ranks."""
    tokens = dict.fromkeys([*model.token_ranks, *(a + b for a, b in model.pair_ranks)])
    if (length := max(map(len, tokens), default=1)) > MAX_TOKEN_SYMBOLS:
        raise UnsupportedError(f"a token of {length:,} symbols, over {MAX_TOKEN_SYMBOLS:,},")
    symbols = {token for token in model.ids if len(token) == 1}
    spellable = [token for token in tokens if len(token) > 1 and symbols.issuperset(token)]
    texts = [*spellable, *symbols]
    numbers = {text: number for number, text in enumerate(texts)}

    last = _last_merges(spellable, numbers, _Table(model, numbers), model.every_occurrence)
    ranks: dict[Pair, Any] = {
        (texts[left], texts[right]): rank for left, right, rank in last if rank != np.inf
    }
    if model.every_occurrence:
        ranks = _rounds(ranks)
    return dict(sorted(ranks.items(), key=lambda entry: entry[1]))


class _Table:
    """All merges of the texts that have `numbers`."""

    def __init__(self, model: Bpe, numbers: Mapping[str, int]) -> None:
        if model.token_ranks:
            splits = (
                (token[:n], token[n:], token, rank)
                for token, rank in model.token_ranks.items()
                for n in range(1, len(token))
                if token[:n] in numbers
            )
        else:
            splits = ((a, b, a + b, rank) for (a, b), rank in model.pair_ranks.items())
        count = self._count = len(numbers)
        merges = [
            (numbers[left] * count + numbers[right], numbers[token], rank)
            for left, right, token, rank in splits
            if left in numbers and right in numbers
        ]
        keys, made, ranks = zip(*merges, (count * count, 0, np.inf), strict=True)
        order = np.argsort(np.array(keys))
        self._keys, self._made = np.array(keys)[order], np.array(made)[order]
        self._ranks = np.array(ranks, np.float64)[order]

    def find(self, left: Numbers, right: Numbers) -> tuple[Ranks, Numbers]:
        """The rank of each pair, which is infinite if it does not merge, and what it makes."""
        keys = left * self._count + right
        distinct, places = np.unique(keys, return_inverse=True)  # in order, they are found sooner
        at = np.searchsorted(self._keys, distinct)[places]
        return np.where(self._keys[at] == keys, self._ranks[at], np.inf), self._made[at]


def _last_merges(
    tokens: list[str], numbers: Mapping[str, int], table: _Table, every_occurrence: bool
) -> list[tuple[int, int, float]]:
    """For each of `tokens` that gets as far as two parts, those and their rank, in that order.

    Each round merges once in every row. A token joins in when the rows are as short as it is.
    """
    by_length: dict[int, list[str]] = {}
    for token in tokens:
        by_length.setdefault(len(token), []).append(token)
    longest = max(by_length, default=2)
    parts, ranks = np.zeros((0, longest), np.int64), np.zeros((0, longest - 1))
    owners, latest = np.zeros(0, np.int64), np.zeros(0)
    for length in range(longest, 1, -1):
        joining = by_length.get(length, [])
        new = np.fromiter(map(numbers.get, "".join(joining)), np.int64).reshape(-1, length)
        parts = np.concatenate([parts, new])
        ranks = np.concatenate([ranks, table.find(new[:, :-1], new[:, 1:])[0]])
        owners = np.append(owners, np.fromiter(map(numbers.get, joining), np.int64))
        latest = np.append(latest, np.full(len(joining), np.nan))
        if length == 2:
            break
        lowest = ranks.min(axis=1)
        if every_occurrence:  # the pair that has just merged goes on, wherever it still stands
            lowest = np.where((ranks == latest[:, None]).any(axis=1), latest, lowest)
        goes_on = lowest != np.inf
        parts, ranks, owners, latest = (a[goes_on] for a in (parts, ranks, owners, lowest))
        parts, ranks = _merged(parts, ranks, (ranks == latest[:, None]).argmax(axis=1), table)
    order = np.argsort(owners)
    return list(zip(*parts[order].T.tolist(), ranks[order, 0].tolist(), strict=True))


def _merged(parts: Numbers, ranks: Ranks, at: Numbers, table: _Table) -> tuple[Numbers, Ranks]:
    """The `parts` and the `ranks` between them, after a merge `at` one place of each row."""
    rows, length = np.arange(len(parts)), parts.shape[1] - 1
    _, made = table.find(parts[rows, at], parts[rows, at + 1])
    is_before = np.arange(length) < at[:, None]
    parts = np.where(is_before, parts[:, :-1], parts[:, 1:])
    ranks = np.where(is_before[:, :-1], ranks[:, :-1], ranks[:, 1:])
    parts[rows, at] = made
    for beside in (np.maximum(at - 1, 0), np.minimum(at, length - 2)):
        ranks[rows, beside], _ = table.find(parts[rows, beside], parts[rows, beside + 1])
    return parts, ranks


def _rounds(ranks: dict[Pair, float]) -> dict[Pair, tuple[float, ...]]:
    """Ranks under which one merge at a time does what merging every occurrence at once does.

    A merge that outranks the one that made its operand waits for that one's round to end, and then
    goes before all later rounds. So its place is the falling ranks of the rounds that lead to it.
    """
    made: dict[str, tuple[float, ...]] = {}
    for (left, right), rank in sorted(ranks.items(), key=lambda entry: len("".join(entry[0]))):
        ready = max(made.get(left, ()), made.get(right, ()))
        made[left + right] = (*(earlier for earlier in ready if earlier > rank), rank)
    return {pair: made[pair[0] + pair[1]] for pair in ranks}
