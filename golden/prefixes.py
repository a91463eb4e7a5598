"""The software models of the steady engine's blocks, which look at every prefix of a piece."""

from collections.abc import Container

from .segment import merge
from .spec import Bpe


def tokens_ending(piece: str, tokens: Container[str]) -> list[list[str]]:
    """For each symbol, all of `tokens` that end there, the shortest first."""
    return [
        [piece[start:end] for start in reversed(range(end)) if piece[start:end] in tokens]
        for end in range(1, len(piece) + 1)
    ]


def last_ids(piece: str, model: Bpe) -> list[int]:
    """For each symbol, the id that would be the last if the piece ended there."""
    return [merge(piece[:end], model)[-1] for end in range(1, len(piece) + 1)]
