"""Cores with loaded or external tables, and of the small profile."""

import json
from pathlib import Path

from huggingface_hub import hf_hub_download

from . import sources
from .exactness import FILES, check, generate


def check_loaded(corpus: Path) -> None:
    texts = [(corpus / f"{name}.txt").read_bytes() for name in FILES]
    lines = b"".join(texts).split(b"\n")[::5]
    pairs = (
        (sources.GPT2, _roberta_as_gpt2(), {"headroom": 10, "decoder": True}),
        (sources.WORDPIECE[2], sources.WORDPIECE[1], {"headroom": 10}),
    )
    for own, other, options in pairs:
        core = generate(f"{Path(own).name}.load", own, tables="load", **options)
        check(core, "every 5th line", lines)
        check(core, f"the same, as {Path(other).name}", lines, source=other)
    llama = sources.from_wheel("llama-3")
    core = generate("llama-3.load", llama, pattern="llama3", bos=True, tables="load", in_band=True)
    _on_each_file(core, texts)


def check_external(corpus: Path) -> None:
    texts = [(corpus / f"{name}.txt").read_bytes() for name in FILES]
    core = generate("o200k_base.axi", "o200k_base", tables="axi")
    _on_each_file(core, texts)
    for latency in (20, 100):
        check(core, f"english, latency {latency}", [texts[0][:200_000]], memory_latency=latency)
    for model in (sources.WORDPIECE[0], sources.T5):
        core = generate(f"{Path(model).name}.axi", model, tables="axi")
        check(core, "english, 100 kB", [texts[0][:100_000]])
        check(core, "every 50th line", b"".join(texts).split(b"\n")[::50], gaps=0.2, stalls=0.6)


def check_small(corpus: Path) -> None:
    texts = [(corpus / f"{name}.txt").read_bytes() for name in FILES]
    _on_each_file(generate("gpt2.small", sources.GPT2, profile="small"), texts)
    mistral = sources.from_wheel("mistral")
    _on_each_file(generate("mistral.small", mistral, profile="small", decoder=True), texts)


def _on_each_file(core: Path, texts: list[bytes]) -> None:
    for name, text in zip(FILES, texts, strict=True):
        check(core, f"{name}, whole", [text])
    lines = b"".join(texts).split(b"\n")[::7]
    check(core, "every 7th line, gaps and stalls", lines, gaps=0.2, stalls=0.6)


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
