"""Cores with a cache of words. Each run starts with it empty."""

import random
from pathlib import Path
from string import ascii_lowercase

import tokrtl
from tokrtl.speed.hard_texts import hard_texts
from tokrtl.speed.texts import documents_of_every_size

from .exactness import FILES, check, generate, rate, record

NEW_WORDS = 40_000


def _on_each_file(name: str, corpus: Path) -> Path:
    core, rates = generate(name), {}
    for file in FILES:
        documents = documents_of_every_size((corpus / f"{file}.txt").read_bytes(), seed=1)
        rates[file] = rate(core, f"{file}, mixed sizes", documents)
    record("words", core, rates)
    return core


def text_with_no_word_twice(seed: int) -> str:
    rng = random.Random(seed)
    words = ("".join(rng.choices(ascii_lowercase, k=rng.randint(3, 8))) for _ in range(NEW_WORDS))
    return " ".join(dict.fromkeys(words))


def _share_of_rate(core: Path, without: Path, label: str, documents: list[str]) -> float:
    """Of the core `without` a cache."""
    return tokrtl.encode(without, documents).clocks / check(core, label, documents).clocks


def check_gpt2(corpus: Path) -> None:
    _beside_no_cache("gpt2.steady.cache", "gpt2.steady.lanes", corpus)


def check_four_lanes(corpus: Path) -> None:
    _beside_no_cache("gpt2.4-lanes.cache", "gpt2.4-lanes.short", corpus)


def _beside_no_cache(name: str, name_without: str, corpus: Path) -> None:
    core, without = _on_each_file(name, corpus), generate(name_without)
    lines = b"".join((corpus / f"{file}.txt").read_bytes() for file in FILES).split(b"\n")
    check(core, "every 7th line, gaps and stalls", lines[::7], gaps=0.2, stalls=0.6)
    hard = {
        kind: _share_of_rate(core, without, kind, [text]) for kind, text in hard_texts(1).items()
    }
    new = documents_of_every_size(text_with_no_word_twice(seed=1).encode(), seed=1)
    values = {
        "new_words": _share_of_rate(core, without, "no word twice", new),
        "hard": min(hard.values()),
        "hard_text": min(hard, key=hard.__getitem__),
    }
    print(values)
    record("words-worst", core, values)


def check_others(corpus: Path) -> None:
    for name in ("bert-base-uncased.cache", "o200k_base.axi.cache"):
        _on_each_file(name, corpus)


def check_sixteen_lanes(corpus: Path) -> None:
    _on_each_file("o200k_base.16-lanes.cache", corpus)
