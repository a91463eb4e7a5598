"""Offsets and windows of real models."""

import json
from pathlib import Path

from ..figures.cores import CORES
from .exactness import FILES, check, generate, rate, record


def check_offsets(corpus: Path, cases: Path | None) -> None:
    lines = b"".join((corpus / f"{name}.txt").read_bytes() for name in FILES).split(b"\n")
    hard = [json.loads(row)["text"] for row in cases.read_text().splitlines()] if cases else []
    for core in (generate(name) for name in CORES if name.endswith(".offsets")):
        check(core, "cases, gaps and stalls", ["", *hard], gaps=0.2, stalls=0.5)
        record("offsets", core, {"by_line": rate(core, "by line", lines)})


def check_windows(corpus: Path) -> None:
    texts = {name: (corpus / f"{name}.txt").read_bytes() for name in FILES}
    core = generate("minilm.windows")
    record("windows", core, {name: rate(core, name, [text]) for name, text in texts.items()})
    core = generate("roberta.windows")
    contexts = (texts["english"][start : start + start // 40] for start in range(0, 400_000, 8000))
    pairs = [(b"Who is the captain of the Pequod?", context) for context in contexts]
    label = "50 questions, with contexts of up to 10 kB"
    record("windows", core, {label: rate(core, label, pairs)})
