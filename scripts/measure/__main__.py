"""Measures the figures of docs/results.md, and exits 1 if any document differs or is flagged."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from huggingface_hub import hf_hub_download

from . import checks, sources
from .normalizers import check_normalizers

PARTS = ("gpt2", "byte-level", "wordpiece", "added", "unigram", "normalizers")


def main(
    corpus: Path,
    cases: Annotated[Path | None, typer.Argument()] = None,
    part: Annotated[list[str] | None, typer.Option(help=", ".join(PARTS))] = None,
) -> None:
    """CORPUS holds english.txt, code.txt and multilingual.txt. CASES has `text` and `models`."""

    def on_corpus(source: str, name: str = "") -> Path:
        core = checks.generate(name or source.split("/")[-1], source)
        checks.check_corpus(core, corpus, cases)
        return core

    for name in part or PARTS:
        match name:
            case "gpt2":
                core = on_corpus(sources.GPT2)
                checks.check_short_documents(core, corpus)
                checks.check_runs(core)
                checks.check_random_bytes(core)
                checks.check_code_points(core)
            case "byte-level" | "wordpiece":
                for model in sources.WORDPIECE if name == "wordpiece" else sources.BYTE_LEVEL:
                    on_corpus(model)
            case "added":
                for count in (1_000, 50_000):
                    checks.check_added_tokens(count, sources.with_added_tokens(count))
            case "unigram":
                checks.check_ties(on_corpus(sources.T5))
                checks.check_ties(on_corpus(sources.XLM_R))
                model = hf_hub_download(sources.T5, "spiece.model")
                checks.check_ties(on_corpus(model, "t5-small.model"))
            case "normalizers":
                check_normalizers()
            case _:
                raise typer.BadParameter(f"the parts are {', '.join(PARTS)}")
    sys.exit("\n".join(checks.failures) or None)


if __name__ == "__main__":
    typer.run(main)
