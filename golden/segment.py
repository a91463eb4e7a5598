"""The software models of BPE, WordPiece and Unigram. Each turns one piece into ids."""

import heapq
from collections.abc import Callable
from functools import partial
from itertools import groupby

import numpy as np

from .spec import Bpe, Unigram, WordPiece


def segmenter(model: Bpe | WordPiece | Unigram) -> Callable[[str], list[int]]:
    if isinstance(model, Bpe):
        return lambda piece: merge(piece.encode("latin-1"), model)
    if isinstance(model, WordPiece):
        return partial(match_longest, model=model)
    return partial(best_path, model=model, longest=max(map(len, model.ids), default=1))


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


def match_longest(word: str, model: WordPiece) -> list[int]:
    if len(word) > model.longest_word:
        return [model.unknown]
    ids: list[int] = []
    while word:
        prefix = model.prefix if ids else ""
        end = next((n for n in range(len(word), 0, -1) if prefix + word[:n] in model.ids), None)
        if end is None:
            return [model.unknown]
        ids.append(model.ids[prefix + word[:end]])
        word = word[end:]
    return ids


def best_path(piece: str, model: Unigram, longest: int) -> list[int]:
    """Viterbi in the reference's floating point. Of equal paths, the longest last token wins."""
    number = float if model.precision == 53 else np.float32
    live = {0: number(0)}
    starts = [0] * (len(piece) + 1)
    for start in range(len(piece)):
        so_far = live.pop(start)
        if model.rebase_past is not None and abs(so_far) > model.rebase_past:
            live = {end: score - so_far for end, score in live.items()}
            so_far = number(0)
        for end in range(start + 1, min(start + longest, len(piece)) + 1):
            fallback = model.unknown_score if end == start + 1 else None
            if (score := model.scores.get(piece[start:end], fallback)) is not None:
                total = so_far + number(score)
                if end not in live or total > live[end]:
                    live[end], starts[end] = total, start

    tokens = []
    end = len(piece)
    while end:
        tokens.append(piece[starts[end] : end])
        end = starts[end]
    ids: list[int] = []
    for id_, group in groupby(tokens[::-1], lambda token: model.ids.get(token, model.unknown)):
        run = list(group)
        if id_ != model.unknown:
            ids += [id_] * len(run)
        elif model.byte_ids is None or "".join(run) in model.ids:
            ids.append(id_)
        else:
            ids += [model.byte_ids[byte] for byte in "".join(run).encode()]
    return ids
