"""The steady profile: exactness, its rate on hard texts, and the slowest that a search finds."""

from pathlib import Path
from statistics import median

import tokrtl
from tokrtl.folder.manifest import Folder
from tokrtl.folder.package.time_bound import time_bound
from tokrtl.golden.model import Model
from tokrtl.hdl.config import LIMITS
from tokrtl.sim.backends.verilator import Verilator
from tokrtl.sources.source import own_vocabulary
from tokrtl.speed.hard_texts import hard_texts
from tokrtl.speed.search import counted_bytes
from tokrtl.speed.worst import slowest_for_core

from .exactness import RUN_LENGTHS, check, failures, rate, record


def check_hard_texts(core: Path) -> float:
    """Gives their bytes a clock, back to back."""
    texts, lengths = hard_texts(1), list(RUN_LENGTHS)
    if tokrtl.load_spec(core).model_name == "unigram":  # there a longer run may pass the limit
        lengths = [length for length in lengths if length < LIMITS["path_lookahead"].default]
        del texts["a run of dashes"]
    for unit in ("-", " ", "a", "7", "*", "=-"):
        check(core, f"runs of {unit!r}", ["Hello" + (unit * n)[:n] for n in lengths])
    return rate(core, "the hard texts, back to back", list(texts.values()))


def check_worst_case(core: Path, corpus: Path, tries: int = 100) -> None:
    """Each text runs alone, so the latency counts."""
    spec = tokrtl.load_spec(core)
    model, texts = Model(spec), hard_texts(1)
    texts["the search"] = slowest_for_core(
        Folder.open(core), spec, Verilator(), seed=1, tries=tries
    )
    rates = {
        kind: counted_bytes(model, text) / tokrtl.encode(core, [text], template=False).clocks
        for kind, text in texts.items()
    }
    print(f"{core.name}, alone:", *(f"{kind} {rate:.3f};" for kind, rate in rates.items()))
    print(f"the search found {texts['the search'][:60]!a}")
    check(core, "that text", [texts["the search"]])
    values: dict[str, float | str] = {
        "found": rates.pop("the search"),
        "found_8_times": rate(core, "that text 8 times, back to back", [texts["the search"]] * 8),
        "hard": min(rates.values()),
        "hard_kind": min(rates, key=rates.__getitem__),
    }
    if Folder.open(core).build.is_steady:
        values |= _check_bound(core, list(texts.values()))

    english = (corpus / "english.txt").read_bytes()
    prompts = (english[start : start + 100] for start in range(0, len(english) - 100, 48_000))
    clocks = [tokrtl.encode(core, [prompt]).clocks for prompt in prompts]
    print(f"100 bytes of English: {min(clocks)} to {max(clocks)} clocks, median {median(clocks)}")
    record("worst", core, values | {"prompt_clocks": median(clocks)})


def _check_bound(core: Path, texts: list[str]) -> dict[str, int]:
    """On each text, and on its first 100 bytes."""
    source = own_vocabulary(Folder.open(core))
    hardware = source.hardware()
    bound = time_bound(source.spec, hardware.limits, hardware.cores["encoder"].latency)
    starts = [text.encode()[:100].decode(errors="ignore") for text in texts]
    runs = [tokrtl.encode(core, [text]) for text in (*texts, *starts)]
    share = max(run.clocks / bound.clocks(run.bytes) for run in runs)
    slowest = max(run.clocks for run in runs[len(texts) :])
    print(f"{bound}: at most {share:.3f} of it is used; the slowest 100 bytes take {slowest}")
    if share > 1:
        failures.append(f"{core.name}: it passes the bound in its datasheet")
    return {"slowest_prompt_clocks": slowest, "bound_clocks": bound.clocks(100)}
