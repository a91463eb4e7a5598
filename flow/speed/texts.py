"""Cuts one text into parts that do not overlap, so that a part is new when it is timed."""

import math
import random
from collections.abc import Iterable
from typing import NamedTuple

from ..golden.errors import TokrtlError
from .hard_texts import hard_texts

SHORTEST, LONGEST = 100, 64_000
PROMPTS, PROMPT_BYTES = 21, 100
LEAST_BYTES, MOST_TIMED = 20_000, 1_000_000
ENOUGH_WARM_UP = 10_000_000


class Workload(NamedTuple):
    warm_up: list[str]
    documents: list[str]
    """Of lengths that are log-uniform, from `SHORTEST` to `LONGEST` bytes."""
    prompts: list[str]
    hostile: dict[str, str]

    @property
    def groups(self) -> dict[str, list[str]]:
        """What is timed after the warm-up, in order. Only the documents come twice."""
        return {
            "prompts": self.prompts,
            "new": self.documents,
            "seen": self.documents,
            "hostile": list(self.hostile.values()),
        }


def size_of(texts: Iterable[str]) -> int:
    return sum(len(text.encode()) for text in texts)


def _take(data: bytes, start: int, size: int) -> str:
    """Without a character that is cut."""
    return data[start : start + size].decode(errors="ignore")


def documents_of_every_size(data: bytes, seed: int) -> list[str]:
    """All but the last few bytes of `data`, which is UTF-8."""
    rng, documents, at = random.Random(seed), [], 0
    while len(data) - at >= SHORTEST:
        size = round(math.exp(rng.uniform(math.log(SHORTEST), math.log(LONGEST))))
        documents.append(_take(data, at, size))
        at += len(documents[-1].encode())
    return documents


def workload_of(text: str, seed: int, warm_with: str = "") -> Workload:
    """Prompts and documents come from its second half, or its last `MOST_TIMED` bytes.

    Caches are warmed up on `warm_with`, and then on the rest.
    """
    data = text.encode()
    if len(data) < LEAST_BYTES:
        raise TokrtlError(f"the text has {len(data):,} bytes; a benchmark needs {LEAST_BYTES:,}")
    warm_up = documents_of_every_size(data[: -min(len(data) // 2, MOST_TIMED)], seed + 1)
    at, prompts = size_of(warm_up), []
    for _ in range(PROMPTS):
        prompts.append(_take(data, at, PROMPT_BYTES))
        at += len(prompts[-1].encode())
    documents = documents_of_every_size(data[at:], seed)
    warm_up = documents_of_every_size(warm_with.encode(), seed) + warm_up
    return Workload(warm_up, documents, prompts, hard_texts(seed))
