"""Splits any set of tokens into two parts each, so that `by_length` can find them.

BPE's tokens come with their parts. Others may have no split into two tokens, and then get
*helpers*: texts that are found like tokens, only to be the parts of some.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable


def parts_of(tokens: Iterable[str]) -> dict[str, int]:
    """The length of the right part of each token that is no single symbol, and of each helper."""
    by_length: dict[int, dict[str, None]] = defaultdict(dict)
    for token in tokens:
        by_length[len(token)][token] = None

    def lacking(text: str, split: int) -> list[str]:
        halves = (text[:-split], text[-split:])
        return [half for half in halves if len(half) > 1 and half not in by_length[len(half)]]

    parts = {}
    for length in range(max(by_length, default=1), 1, -1):
        texts, splits = by_length[length], range(1, length)
        needy = [text for text in texts if all(lacking(text, split) for split in splits)]
        wanted = Counter(
            half for text in needy for split in splits for half in lacking(text, split)
        )
        used: set[int] = set()
        for text in texts:
            # A helper is cheap if others want it too. A split that is in use costs no more logic.
            costs = {
                split: (
                    sum(1 / max(1, wanted[half]) for half in lacking(text, split)),
                    split not in used,
                    abs(2 * split - length),
                )
                for split in splits
            }
            parts[text] = split = min(costs, key=costs.__getitem__)
            used.add(split)
            for half in lacking(text, split):
                by_length[len(half)][half] = None
    return parts
