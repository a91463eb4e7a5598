"""The checks that `make measure` runs on a core. Each prints a line of figures."""

import json
import random
import string
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tokrtl

from ..figures import store
from ..figures.cores import CORES

FOLDER = Path("build/measured")
FILES = ("english", "code", "multilingual")
RUN_LENGTHS = (*range(1, 301), 511, 512, 513, 1023, 1024, 1025, 2047, 2048, 2049, 4097, 32768)
TIMED_ALONE = (1, 64, 65, 80, 100, 128, 200, 300, 512, 1024, 2048, 32768)
CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]

failures: list[str] = []


def generate(name: str) -> Path:
    """A core of the catalogue."""
    _print_sizes(name, CORES[name].generate(FOLDER / name))
    return FOLDER / name


def generate_from(name: str, source: str | Path, **options: Any) -> Path:
    """A core that is only checked, and has no published figure."""
    _print_sizes(name, tokrtl.generate(source, FOLDER / name, **options))
    return FOLDER / name


def _print_sizes(name: str, sizes: tokrtl.Inspection) -> None:
    print(
        f"{name}: {sizes.table_bits:,} bits of tables, {sizes.external_bits:,} external, "
        f"{sizes.working_bits:,} of working memory"
    )


def table_bits(core: Path, kind: str = "table_bits") -> int:
    return int(json.loads((core / "manifest.json").read_bytes())[kind])


def record(subject: str, core: Path, values: store.Values) -> None:
    """A core that has failed a check gets no figures."""
    if not any(failure.startswith((f"{core.name},", f"{core.name}:")) for failure in failures):
        store.record(subject, core, values)


def rate(core: Path, label: str, documents: Sequence[Any], **options: Any) -> float:
    """Checks the documents, and gives their bytes a clock."""
    return check(core, label, documents, **options).bytes_per_clock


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


def check_corpus(core: Path, corpus: Path, cases: Path | None) -> store.Values:
    texts = {name: (corpus / f"{name}.txt").read_bytes() for name in FILES}
    rates = {name: rate(core, f"{name}, whole", [text]) for name, text in texts.items()}
    lines = b"".join(texts.values()).split(b"\n")
    rates["by_line"] = rate(core, "by line", lines)
    check(core, "every 7th line, gaps and stalls", lines[::7], gaps=0.2, stalls=0.6)
    rows = map(json.loads, cases.read_text().splitlines()) if cases else ()
    own = ["", *(row["text"] for row in rows if core.name.split(".")[0] in row["models"])]
    check(core, "cases and the empty document", own)
    check(
        core, "the same as plain text", own, plain_text=True, template=False, gaps=0.5, stalls=0.5
    )
    return {"table_bits": table_bits(core), **rates}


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
    together = rate(core, "64-byte documents", documents)
    clocks = sorted(tokrtl.encode(core, [one]).clocks for one in documents[::155])
    alone = {"fewest": clocks[0], "median": clocks[len(clocks) // 2], "most": clocks[-1]}
    print(f"the clocks of one alone: {alone}")
    record("short", core, {"back_to_back": together, **alone})


def check_runs(core: Path) -> None:
    """Records clocks a byte, of whichever character is the slowest."""
    together, alone = 0.0, dict.fromkeys(TIMED_ALONE, 0.0)
    for unit in ("-", " ", "a", "7", "*", "=-"):
        documents = {length: "Hello" + (unit * length)[:length] for length in RUN_LENGTHS}
        together = max(together, 1 / rate(core, f"runs of {unit!r}", list(documents.values())))
        for length in TIMED_ALONE:
            run = tokrtl.encode(core, [documents[length]])
            alone[length] = max(alone[length], run.clocks / run.bytes)
    print("clocks a byte, each alone:", *(f"{n}: {cost:.1f}," for n, cost in alone.items()))
    worst = max(alone, key=alone.__getitem__)
    values = {f"alone_{length}": alone[length] for length in (1024, 2048, 32768)}
    values |= {"back_to_back": together, "worst": alone[worst], "worst_length": worst}
    record("runs", core, values)


def check_added_tokens(core: Path) -> None:
    source = Path(CORES[core.name].source.fetch())
    added = [token["content"] for token in json.loads(source.read_bytes())["added_tokens"][5:]]
    rng = random.Random(1)
    text = " ".join(rng.choices(added, k=100_000)).encode()[:400_000].rpartition(b" ")[0]
    label = "400 kB made of those tokens"
    record("added", core, {label: rate(core, label, [text])})
