"""The checks that `make measure` runs on a core. Each prints a line of figures."""

import json
import random
import string
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tokrtl

FILES = ("english", "code", "multilingual")
RUN_LENGTHS = (*range(1, 301), 511, 512, 513, 1023, 1024, 1025, 2047, 2048, 2049, 4097, 32768)
TIMED_ALONE = (1, 64, 65, 80, 100, 128, 200, 300, 512, 1024, 2048, 32768)
CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]

failures: list[str] = []


def generate(name: str, source: str | Path, **options: Any) -> Path:
    core = Path("build/measured", name)
    sizes = tokrtl.generate(source, core, **options)
    print(
        f"{name}: {sizes.table_bits:,} bits of tables, {sizes.external_bits:,} external, "
        f"{sizes.working_bits:,} of working memory"
    )
    return core


def check(core: Path, label: str, documents: Sequence[Any], **options: Any) -> tokrtl.Comparison:
    return report(core, label, tokrtl.compare(core, documents, **options))


def report(core: Path, label: str, result: tokrtl.Comparison) -> tokrtl.Comparison:
    print(
        f"{core.name:<28} {label:<32} {result.documents:>9,} documents {result.bytes:>11,} bytes "
        f"{result.bytes_per_clock:6.3f} a clock, "
        f"{result.different} differ, {result.flagged} flagged",
        flush=True,
    )
    if result.different or result.flagged:
        failures.append(f"{core.name}, {label}: {result.differences[:1]}")
    return result


def check_corpus(core: Path, corpus: Path, cases: Path | None) -> None:
    texts = [(corpus / f"{name}.txt").read_bytes() for name in FILES]
    for name, text in zip(FILES, texts, strict=True):
        check(core, f"{name}, whole", [text])
    lines = b"".join(texts).split(b"\n")
    check(core, "by line", lines)
    check(core, "every 7th line, gaps and stalls", lines[::7], gaps=0.2, stalls=0.6)
    rows = map(json.loads, cases.read_text().splitlines()) if cases else ()
    own = ["", *(row["text"] for row in rows if core.name.split(".")[0] in row["models"])]
    check(core, "cases and the empty document", own)
    check(
        core, "the same as plain text", own, plain_text=True, template=False, gaps=0.5, stalls=0.5
    )


def check_ties(core: Path) -> None:
    printable = string.printable[:95]
    runs = [word + c * n for word in ("", "Hello") for c in printable for n in range(1, 201)]
    check(core, "runs of 1 to 200", runs)


def check_code_points(core: Path) -> None:
    for context in ("{0}", "a{0}b", " {0}1", "'{0} {0}"):
        texts = list(map(context.format, CHARACTERS))
        documents = ["<|endoftext|>".join(texts[n : n + 64]) for n in range(0, len(texts), 64)]
        check(core, f"every code point in {context!r}", documents)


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
        costs = {
            length: tokrtl.encode(core, [one]).clocks / len(one)
            for length, one in zip(RUN_LENGTHS, documents, strict=True)
            if length in TIMED_ALONE
        }
        print("clocks a byte, each alone:", *(f"{n}: {cost:.1f}," for n, cost in costs.items()))


def check_added_tokens(count: int, source: Path) -> None:
    core = generate(f"added-{count}", source)
    added = [token["content"] for token in json.loads(source.read_bytes())["added_tokens"][5:]]
    rng = random.Random(1)
    text = " ".join(rng.choices(added, k=100_000)).encode()[:400_000].rpartition(b" ")[0]
    print(f"{check(core, 'text made of them', [text]).clocks:,} clocks")
