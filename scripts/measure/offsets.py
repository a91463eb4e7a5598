"""Offsets and windows of real models."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download

from . import exactness, sources

BERT, _, MULTILINGUAL_BERT, MINI_LM = sources.WORDPIECE
ROBERTA, _, _, MODERN_BERT = sources.BYTE_LEVEL


def _models() -> Iterator[tuple[str, str | Path, dict[str, Any]]]:
    for model in (BERT, MULTILINGUAL_BERT, ROBERTA, sources.GPT2, MODERN_BERT, sources.T5):
        yield Path(model).name, model, {}
    yield "gpt2.steady", sources.GPT2, {"profile": "steady"}
    yield "t5-small.model", hf_hub_download(sources.T5, "spiece.model"), {}
    yield "mistral", sources.from_wheel("mistral"), {}
    os.environ["TIKTOKEN_CACHE_DIR"] = str(sources.from_wheel("tiktoken"))
    yield "o200k_base", "o200k_base", {}
    yield "xlm-roberta-base", sources.XLM_R, {}


def check_offsets(corpus: Path, cases: Path | None) -> None:
    lines = b"".join((corpus / f"{name}.txt").read_bytes() for name in exactness.FILES).split(b"\n")
    hard = [json.loads(row)["text"] for row in cases.read_text().splitlines()] if cases else []
    for name, source, options in _models():
        core = exactness.generate(f"{name}.offsets", source, offsets=True, **options)
        exactness.check(core, "by line", lines)
        exactness.check(core, "cases, gaps and stalls", ["", *hard], gaps=0.2, stalls=0.5)


def check_windows(corpus: Path) -> None:
    texts = {name: (corpus / f"{name}.txt").read_bytes() for name in exactness.FILES}
    core = exactness.generate("minilm.windows", MINI_LM, max_length=256, stride=32, offsets=True)
    for name, text in texts.items():
        exactness.check(core, f"{name}, whole", [text])
    options: dict[str, Any] = {"max_length": 384, "stride": 128, "truncation": "only_second"}
    core = exactness.generate("roberta.windows", ROBERTA, pairs=True, offsets=True, **options)
    contexts = (texts["english"][start : start + start // 40] for start in range(0, 400_000, 8000))
    pairs = [(b"Who is the captain of the Pequod?", context) for context in contexts]
    exactness.check(core, "questions and contexts", pairs)
