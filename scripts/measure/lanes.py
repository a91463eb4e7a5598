"""Cores with lanes, on documents of 100 B to 64 kB."""

from pathlib import Path

from tokrtl.speed.texts import documents_of_every_size

from . import sources
from .exactness import FILES, check, generate


def check_lanes(corpus: Path) -> None:
    texts = [(corpus / f"{name}.txt").read_bytes() for name in FILES]
    cores = [
        generate(f"{Path(model).name}.lanes", model, lanes=2)
        for model in (sources.GPT2, sources.WORDPIECE[0])
    ]
    cores.append(
        generate("o200k_base.lanes", "o200k_base", lanes=8, tables="load", count_only=True)
    )
    for core in cores:
        for name, text in zip(FILES, texts, strict=True):
            check(core, f"{name}, mixed sizes", documents_of_every_size(text, seed=1))
        lines = b"".join(texts).split(b"\n")[::7]
        lines.insert(len(lines) // 2, b"-" * 3_000)
        check(core, "every 7th line, gaps and stalls", lines, gaps=0.2, stalls=0.6)
