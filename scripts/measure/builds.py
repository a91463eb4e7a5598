"""Cores with loaded or external tables, and of the small profile."""

import json
from pathlib import Path

from huggingface_hub import hf_hub_download

from . import sources
from .exactness import FILES, check, generate, generate_from, rate, record


def check_loaded(corpus: Path) -> None:
    texts = [(corpus / f"{name}.txt").read_bytes() for name in FILES]
    lines = b"".join(texts).split(b"\n")[::5]
    pairs = (
        (sources.GPT2, _roberta_as_gpt2(), {"headroom": 10, "decoder": True}),
        (sources.WORDPIECE[2], sources.WORDPIECE[1], {"headroom": 10}),
    )
    for own, other, options in pairs:
        core = generate_from(f"{Path(own).name}.load", own, tables="load", **options)
        check(core, "every 5th line", lines)
        check(core, f"the same, as {Path(other).name}", lines, source=other)
    _on_each_file(generate("llama-3.load"), texts)


def check_external(corpus: Path) -> None:
    texts = [(corpus / f"{name}.txt").read_bytes() for name in FILES]
    _on_each_file(core := generate("o200k_base.axi"), texts)
    record("external", core, _at_latencies(core, texts[0], 200, [20, 100]))
    for core in map(generate, ("bert-base-uncased.axi", "t5-small.axi")):
        check(core, "every 50th line", b"".join(texts).split(b"\n")[::50], gaps=0.2, stalls=0.6)
        record("external", core, _at_latencies(core, texts[0], 100, [40]))


def check_small(corpus: Path) -> None:
    texts = [(corpus / f"{name}.txt").read_bytes() for name in FILES]
    for name in ("gpt2.small", "mistral.small"):
        _on_each_file(generate(name), texts)


def _at_latencies(
    core: Path, english: bytes, kilobytes: int, latencies: list[int]
) -> dict[str, float]:
    rates = {}
    for latency in latencies:
        label = f"{kilobytes} kB of english, at a latency of {latency}"
        rates[label] = rate(core, label, [english[: kilobytes * 1000]], memory_latency=latency)
    return rates


def _on_each_file(core: Path, texts: list[bytes]) -> None:
    named = zip(FILES, texts, strict=True)
    rates = {name: rate(core, f"{name}, whole", [text]) for name, text in named}
    lines = b"".join(texts).split(b"\n")[::7]
    check(core, "every 7th line, gaps and stalls", lines, gaps=0.2, stalls=0.6)
    record("builds", core, rates)


def _roberta_as_gpt2() -> Path:
    """RoBERTa's vocabulary, whose ids do not follow rank, in GPT-2's stages."""
    root, roberta = (
        json.loads(Path(hf_hub_download(model, "tokenizer.json")).read_bytes())
        for model in (sources.GPT2, sources.BYTE_LEVEL[0])
    )
    root["model"] = roberta["model"]
    path = Path("build/sources/roberta.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(root))
    return path
