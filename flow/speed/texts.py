"""Cuts one text into parts that do not overlap, so that no cache meets any of it twice."""

import math
import random
import string
from typing import NamedTuple

from ..golden.errors import TokrtlError

SHORTEST, LONGEST = 100, 64_000
PROMPTS, PROMPT_BYTES = 21, 100
HOSTILE_BYTES = 16_000
LEAST_BYTES = 20_000


class Workload(NamedTuple):
    warm_up: list[str]
    documents: list[str]
    """Of lengths that are log-uniform, from `SHORTEST` to `LONGEST` bytes."""
    prompts: list[str]
    hostile: dict[str, str]


def workload_of(text: str, seed: int) -> Workload:
    """The first half warms caches up. Prompts and documents come from the second."""
    data, rng = text.encode(), random.Random(seed)
    if len(data) < LEAST_BYTES:
        raise TokrtlError(f"the text has {len(data):,} bytes; a benchmark needs {LEAST_BYTES:,}")
    at = 0

    def take(size: int) -> str:
        nonlocal at
        part = data[at : at + size].decode(errors="ignore")  # without a character that is cut
        at += len(part.encode())
        return part

    def documents_up_to(end: int) -> list[str]:
        documents = []
        while end - at >= SHORTEST:
            size = round(math.exp(rng.uniform(math.log(SHORTEST), math.log(LONGEST))))
            documents.append(take(min(size, end - at)))
        return documents

    warm_up = documents_up_to(len(data) // 2)
    prompts = [take(PROMPT_BYTES) for _ in range(PROMPTS)]
    return Workload(warm_up, documents_up_to(len(data)), prompts, _hostile(rng))


def _hostile(rng: random.Random) -> dict[str, str]:
    chinese = [chr(code) for code in range(0x4E00, 0x9FA6)]
    return {
        "a run of spaces": " " * HOSTILE_BYTES + "x",
        "a run of dashes": "-" * HOSTILE_BYTES,
        "a run of a": "a" * HOSTILE_BYTES,
        "random letters": "".join(rng.choices(string.ascii_lowercase, k=HOSTILE_BYTES)),
        "random Chinese": "".join(rng.choices(chinese, k=HOSTILE_BYTES // 3)),
    }
