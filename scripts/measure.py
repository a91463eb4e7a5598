"""Measures the figures of docs/results.md, and exits 1 if any document differs or is flagged."""

import json
import random
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import typer

import tokrtl

FILES = ("english", "code", "multilingual")
RUN_LENGTHS = (*range(1, 301), 511, 512, 513, 1023, 1024, 1025, 2047, 2048, 2049, 4097, 32768)
CONTEXTS = ("{0}", "a{0}b", " {0}1", "'{0} {0}", "{0}{0}\n")

failures: list[str] = []


def check(core: Path, label: str, documents: Sequence[str | bytes], **options: Any) -> None:
    result = tokrtl.compare(core, documents, **options)
    print(
        f"{core.name:<28} {label:<32} {result.documents:>9,} documents {result.bytes:>11,} bytes "
        f"{result.bytes_per_clock:6.3f} a clock, "
        f"{result.different} differ, {result.flagged} flagged",
        flush=True,
    )
    if result.different or result.flagged:
        failures.append(f"{core.name}, {label}: {result.differences[:1]}")


def check_corpus(core: Path, corpus: Path, cases: Path | None) -> None:
    for name in FILES:
        text = (corpus / f"{name}.txt").read_bytes()
        check(core, f"{name}, whole", [text])
        check(core, f"{name}, by line", text.split(b"\n"))
        check(core, f"{name}, gaps and stalls", [text, *text.split(b"\n")], gaps=0.2, stalls=0.6)
    rows = map(json.loads, cases.read_text().splitlines()) if cases else ()
    texts = ["", *(row["text"] for row in rows if core.name in row["models"])]
    check(core, "cases and the empty document", texts)
    check(core, "the same as plain text", texts, plain_text=True, gaps=0.5, stalls=0.5)


def check_code_points(core: Path, contexts: Sequence[str]) -> None:
    characters = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
    for context in contexts:
        check(core, f"every code point in {context!r}", [context.format(c) for c in characters])


def check_random_bytes(core: Path) -> None:
    rng = random.Random(1)
    edges = bytes.fromhex("20417f808f909fa0bfc0c1c2dfe0e1edeff0f1f4f5ff")
    documents = [rng.randbytes(rng.randrange(200)) for _ in range(10_000)]
    documents += [bytes(rng.choices(edges, k=rng.randrange(7))) for _ in range(100_000)]
    check(core, "random bytes", documents, gaps=0.1, stalls=0.1)


def check_short_documents(core: Path, corpus: Path) -> None:
    text = (corpus / "english.txt").read_bytes()
    documents = [text[start : start + 64] for start in range(0, len(text) - 64, 64)]
    check(core, "64-byte documents", documents)
    clocks = sorted(tokrtl.encode(core, [one]).clocks for one in documents[::155])
    print(f"latency of one: {clocks[0]} to {clocks[-1]} clocks, median {clocks[len(clocks) // 2]}")


def check_runs(core: Path) -> None:
    for unit in ("-", " ", "a", "7", "*", "=-"):
        documents = ["Hello" + (unit * length)[:length] for length in RUN_LENGTHS]
        check(core, f"runs of {unit!r}", documents)
        costs = [tokrtl.encode(core, [one]).clocks / len(one) for one in documents]
        print(f"clocks a byte, each alone: at most {max(costs):.1f}, the longest {costs[-1]:.1f}")


def main(corpus: Path, cases: Path | None = typer.Argument(None)) -> None:  # noqa: B008
    """CORPUS holds english.txt, code.txt and multilingual.txt. CASES has `text` and `models`."""
    core = Path("build/measured/gpt2")
    tokrtl.generate("openai-community/gpt2", core)
    check_corpus(core, corpus, cases)
    check_short_documents(core, corpus)
    check_runs(core)
    check_random_bytes(core)
    check_code_points(core, CONTEXTS)
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    typer.run(main)
