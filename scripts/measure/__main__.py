"""`make measure`: writes to docs/figures.json. Exits 1 if a document differs or is flagged."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..figures.cores import CLIP
from . import builds, exactness, families, lanes, sources, words
from .boards import check_boards, check_small_netlists
from .chat import check_chat, check_json, check_templates
from .decoders import check_decoders
from .gguf import check_vocabularies
from .netlist import check_netlist
from .normalizers import check_normalizers
from .offsets import check_offsets, check_windows
from .steady import check_hard_texts, check_worst_case

PARTS = (
    "headline",
    *("gpt2", "byte-level", "wordpiece", "added", "unigram", "normalizers", "llm", "decoders"),
    *("loaded", "external", "small", "netlist", "clip", "shipped", "gguf"),
    *("2-lanes", "4-lanes", "16-lanes", "steady-lanes"),
    *("cache-gpt2", "cache-4-lanes", "cache-others", "cache-16-lanes"),
    *("chat", "templates", "json", "offsets", "windows", "boards", "small-netlists"),
    *("steady-gpt2", "steady-o200k", "steady-bpe", "steady-others", "worst-fast"),
    *("siglip-2", "version-2", "rwkv", "python-classes", "digit-groups"),
)


def main(
    corpus: Path,
    cases: Annotated[Path | None, typer.Argument()] = None,
    part: Annotated[list[str] | None, typer.Option(help=", ".join(PARTS))] = None,
) -> None:
    """CORPUS holds english.txt, code.txt and multilingual.txt. CASES has `text` and `models`."""

    def on_corpus(name: str) -> Path:
        core = exactness.generate(name)
        exactness.record("corpus", core, exactness.check_corpus(core, corpus, cases))
        return core

    def in_steady(name: str) -> Path:
        core = exactness.generate(f"{name}.steady")
        values = exactness.check_corpus(core, corpus, cases)
        exactness.record("steady", core, values | {"hard_texts": check_hard_texts(core)})
        return core

    for name in part or PARTS[1:]:  # the other parts hold all of the first
        match name:
            case "headline":
                for model in ("gpt2", "bert-base-uncased", "t5-small.ecp5"):
                    on_corpus(model)
            case "gpt2":
                core = on_corpus("gpt2")
                exactness.check_short_documents(core, corpus)
                exactness.check_runs(core)
                exactness.check_random_bytes(core)
                exactness.check_code_points(core)
            case "byte-level" | "wordpiece":
                for model in sources.WORDPIECE if name == "wordpiece" else sources.BYTE_LEVEL:
                    on_corpus(Path(model).name)
            case "added":
                for model in ("added-1000", "added-50000"):
                    exactness.check_added_tokens(exactness.generate(model))
            case "unigram":
                for model in ("t5-small", "t5-small.ecp5", "xlm-roberta-base", "t5-small.model"):
                    exactness.check_ties(on_corpus(model))
            case "normalizers":
                check_normalizers()
            case "llm":
                exactness.check_runs(on_corpus("o200k_base"))
                for model in ("cl100k_base", "o200k_base.harmony", "llama-3", "mistral"):
                    on_corpus(model)
                on_corpus("tokenizer.bin")
                on_corpus("small-ag-bpe.json")
            case "clip":
                on_corpus("clip")
                in_steady("clip")
                lines = (corpus / "english.txt").read_bytes().split(b"\n")
                small = exactness.generate_from(
                    "clip.small", CLIP.fetch(), profile="small", decoder=True
                )
                exactness.check(small, "english", lines)
            case "shipped":
                for model in ("tekken", "deepseek", "qwen3", "gemma3"):
                    on_corpus(model)
            case "gguf":
                check_vocabularies(corpus)
            case "siglip-2":
                families.check_siglip_2(corpus)
            case "version-2":
                families.check_version_2(corpus)
            case "rwkv":
                families.check_rwkv(corpus)
            case "python-classes":
                families.check_python_classes(corpus)
            case "digit-groups":
                families.check_digit_groups(corpus)
            case "chat":
                check_chat(corpus)
            case "templates":
                check_templates()
            case "json":
                check_json(corpus)
            case "offsets":
                check_offsets(corpus, cases)
            case "windows":
                check_windows(corpus)
            case "boards":
                check_boards(corpus, cases)
            case "small-netlists":
                check_small_netlists()
            case "decoders":
                check_decoders(corpus)
            case "loaded":
                builds.check_loaded(corpus)
            case "external":
                builds.check_external(corpus)
            case "small":
                builds.check_small(corpus)
            case "2-lanes":
                lanes.check_two_lanes(corpus)
            case "4-lanes":
                lanes.check_four_lanes(corpus)
            case "16-lanes":
                lanes.check_sixteen_lanes(corpus)
            case "steady-lanes":
                lanes.check_steady_lanes(corpus)
            case "cache-gpt2":
                words.check_gpt2(corpus)
            case "cache-4-lanes":
                words.check_four_lanes(corpus)
            case "cache-others":
                words.check_others(corpus)
            case "cache-16-lanes":
                words.check_sixteen_lanes(corpus)
            case "steady-gpt2":
                check_worst_case(in_steady("gpt2"), corpus)
            case "steady-o200k":
                check_worst_case(in_steady("o200k_base"), corpus)
            case "steady-bpe":
                for model in ("SmolLM2-135M-Instruct", "ModernBERT-base", "mistral", "llama-3"):
                    in_steady(model)
            case "steady-others":
                for model in ("bert-base-uncased", "t5-small"):
                    check_worst_case(in_steady(model), corpus)
            case "worst-fast":
                check_worst_case(exactness.generate("gpt2"), corpus)
            case "netlist":
                texts = [
                    (corpus / f"{file}.txt").read_bytes()[:100_000] for file in exactness.FILES
                ]
                core = exactness.generate("gpt2")
                check_netlist(core, "ecp5-85f", [*texts, b"-" * 300, b"\xff", b""])
            case _:
                raise typer.BadParameter(f"the parts are {', '.join(PARTS)}")
    sys.exit("\n".join(exactness.failures) or None)


if __name__ == "__main__":
    typer.run(main)
