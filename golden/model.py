"""The tokenizer in software, a function for each stage. It has no limits.

Between stages a document is a list of parts: text that is still to be tokenized, or an id.
"""

import heapq
import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import Any, cast

from .spec import AddedToken, Bpe, Spec
from .unicode import spell_out_classes

Part = str | bytes | int


def decode(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def is_valid(data: bytes) -> bool:
    return decode(data).encode() == data


def find_added(text: str, tokens: Sequence[AddedToken], *, plain_text: bool) -> list[Part]:
    """Replaces the leftmost, longest tokens. One that is turned off still hides what it covers."""
    by_text = {token.text: token for token in tokens}
    longest_first = "|".join(map(re.escape, sorted(by_text, key=len, reverse=True)))
    parts: list[Part] = []
    done = 0
    for match in re.finditer(longest_first, text):
        token = by_text[match[0]]
        if not (plain_text and token.special):
            parts += [text[done : match.start()], token.id]
            done = match.end()
    return [part for part in (*parts, text[done:]) if part != ""]


@lru_cache(maxsize=16)
def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(spell_out_classes(pattern))


def split(text: str, pattern: str) -> list[str]:
    """The pieces of `text`. The pattern must leave no character unmatched."""
    return [match[0] for match in _compile(pattern).finditer(text)]


def merge(piece: bytes, model: Bpe) -> list[int]:
    """Merges one pair at a time: the lowest rank, and of those the leftmost."""
    symbols = [piece[i : i + 1] for i in range(len(piece)) if piece[i : i + 1] in model.ids]
    starting_at = dict(enumerate(symbols))
    ending_at = dict(enumerate(symbols, 1))
    queue: list[tuple[int, int]] = []

    def rank_at(boundary: int) -> int | None:
        return model.ranks.get((ending_at.get(boundary, b""), starting_at.get(boundary, b"")))

    def offer(boundary: int) -> None:
        if (rank := rank_at(boundary)) is not None:
            heapq.heappush(queue, (rank, boundary))

    for boundary in starting_at:
        offer(boundary)
    while queue:
        rank, boundary = heapq.heappop(queue)
        if rank == rank_at(boundary):
            left, right = ending_at.pop(boundary), starting_at.pop(boundary)
            start, end = boundary - len(left), boundary + len(right)
            starting_at[start] = ending_at[end] = left + right
            offer(start)
            offer(end)
    return [model.ids[token] for token in starting_at.values()]


def trace(spec: Spec, data: bytes, *, plain_text: bool = False) -> dict[str, list[Part]]:
    """The output of every stage that `spec` uses, in order, under the hardware's names."""
    parts: list[Part] = [decode(data)] if data else []
    outputs = {"utf8": parts}

    def run(name: str, stage: Callable[[Any], Sequence[Part]]) -> None:
        nonlocal parts
        parts = [new for old in parts for new in ([old] if isinstance(old, int) else stage(old))]
        outputs[name] = parts

    for name, tokens in spec.added_passes().items():
        run(name, partial(find_added, tokens=tokens, plain_text=plain_text))
    if spec.pattern is not None:
        run("split", partial(split, pattern=spec.pattern))
    run("symbols", lambda piece: [piece.encode()])
    run("bpe", cache(lambda piece: merge(piece, spec.model)))
    return outputs


def encode(spec: Spec, data: bytes, *, plain_text: bool = False) -> list[int]:
    *_, ids = trace(spec, data, plain_text=plain_text).values()
    return cast(list[int], ids)
