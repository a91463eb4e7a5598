"""`make bench`: races cores against software tokenizers, and writes to docs/figures.json.

A core's figures are recorded in clocks. `make docs` turns them into seconds at its routed clock.
"""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated
from unittest.mock import patch

import typer

import tokrtl
from tokrtl.folder.manifest import Folder
from tokrtl.golden.tokenizers_1 import VARIABLE
from tokrtl.sources.source import load_source, own_vocabulary
from tokrtl.speed import race
from tokrtl.speed.core import core_speed
from tokrtl.speed.peer import processors
from tokrtl.speed.peer_files import files_for_peers
from tokrtl.speed.peer_process import PEERS
from tokrtl.speed.peers import peer_speed
from tokrtl.speed.scores import Speed, race_of
from tokrtl.speed.texts import Workload, workload_of

from ..figures import store
from ..figures.cores import CORES
from . import sources
from .exactness import FILES, generate

PARTS = ("cores", "peers", "worst")
FOR_RATES = ("gpt2", "gpt2.4-lanes.cache", "gpt2.steady.cache")
"""They have one vocabulary, which the peers get too."""
FOR_WORST = {
    "gpt2": ("gpt2", "gpt2.steady"),
    "bert-base-uncased": ("bert-base-uncased",),
    "t5-small": ("t5-small.ecp5",),
}
TRIES, SEED = 50, 1
WARM_UP_BYTES, KERNEL_BYTES = 10_500_000, 2_000_000
MHZ = 1
"""At 1 MHz, a core's microseconds are clocks, and its megabytes a second are bytes a clock."""


def machine() -> str:
    about = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", about.read_text()) if about.exists() else None
    kind = named[1] if named else platform.machine()
    return f"{processors()} processors ({kind}), under Python {platform.python_version()}"


def workloads(texts: dict[str, str], linux_doc: Path) -> dict[str, Workload]:
    """They are the same in every run, so the cores and the peers need not be measured together."""
    kernel = sources.kernel_text(linux_doc)
    if len(kernel) <= WARM_UP_BYTES:
        raise typer.BadParameter(f"{linux_doc} does not hold Debian's linux-doc")
    timed = {"kernel": kernel[WARM_UP_BYTES : WARM_UP_BYTES + KERNEL_BYTES], **texts}
    return {
        name: workload_of(text, SEED, kernel[:WARM_UP_BYTES])._replace(hostile={})
        for name, text in timed.items()
    }


def check(core: Path, speed: Speed) -> None:
    print(core.name, speed, flush=True)
    if speed.different:
        raise SystemExit(f"{core.name} differs from the reference")


def simulate_core(core: Path, works: dict[str, Workload]) -> None:
    folder = Folder.open(core)
    source = own_vocabulary(folder)
    values: store.Values = {"seen": {}, "prompt_clocks": {}}
    for text, work in works.items():
        speed = core_speed(folder, source.spec, race_of(source, work), mhz=MHZ)
        check(core, speed)
        values[text] = speed.megabytes_per_second
        values["seen"][text] = speed.seen_megabytes_per_second
        values["prompt_clocks"][text] = speed.prompt_microseconds
    store.record("race", core, values)


def time_peers(vocabulary: str | Path, works: dict[str, Workload]) -> None:
    source = load_source(vocabulary, {})
    races = {text: race_of(source, work) for text, work in works.items()}
    with files_for_peers(source) as files:
        for name in PEERS:
            speeds = {text: peer_speed(name, files, one) for text, one in races.items()}
            print(*speeds.values(), sep="\n", flush=True)
            if not any(speed.problem for speed in speeds.values()):
                store.record_software("race-peers", name, peer_values(speeds))


def peer_values(speeds: dict[str, Speed]) -> store.Values:
    values: store.Values = {"machine": machine(), "different": 0}
    for text, speed in speeds.items():
        values["version"] = speed.version
        values["different"] += speed.different
        values[text] = {
            "megabytes": speed.megabytes_per_second,
            "call": speed.call,
            "seen": speed.seen_megabytes_per_second,
            "parallel": speed.parallel_megabytes_per_second,
            "parallel_seen": speed.parallel_seen_megabytes_per_second,
            "prompt_microseconds": speed.prompt_microseconds,
        }
    return values


def race_for_worst(model: str, cores: Sequence[Path], text: str) -> None:
    """The cores are of one model, so the peers run only with the last."""
    for core in cores:
        with patch.object(race, "PEERS", PEERS if core == cores[-1] else {}):
            result = tokrtl.benchmark(core, text, mhz=MHZ, seed=SEED, tries=TRIES)
        check(core, result.core)
        print(*result.peers, sep="\n", flush=True)
        own = {
            "prompt_clocks": result.core.prompt_microseconds,
            "worst": result.core.worst_megabytes_per_second,
            "worst_text": result.core.worst_text,
        }
        store.record("race-worst", core, own)
        for peer in (peer for peer in result.peers if not peer.problem):
            values = {
                "version": peer.version,
                "prompt_microseconds": peer.prompt_microseconds,
                "worst_megabytes": peer.worst_megabytes_per_second,
                "worst_text": peer.worst_text,
                "different": peer.different,
            }
            store.record_software("race-worst-peers", f"{model} {peer.name}", values)


def main(
    corpus: Path,
    linux_doc: Annotated[Path, typer.Argument(help="The folder of Debian's linux-doc.")],
    part: Annotated[
        list[str] | None, typer.Option(help="cores, peers, worst; rates is the first two.")
    ] = None,
) -> None:
    """The parts `peers` and `worst` time software, so they need an idle machine."""
    parts = set(part or PARTS)
    if not parts <= {*PARTS, "rates"}:
        raise typer.BadParameter(f"the parts are {', '.join(PARTS)} and rates")
    texts = {name: (corpus / f"{name}.txt").read_text(encoding="utf-8") for name in FILES}
    if parts != {"cores"} and not os.environ.get(VARIABLE):
        os.environ[VARIABLE] = str(sources.python_with_tokenizers_1())
    if parts & {"cores", "rates"}:
        works = workloads(texts, linux_doc)
        for name in FOR_RATES:
            simulate_core(generate(name), works)
    if parts & {"peers", "rates"}:
        time_peers(CORES[FOR_RATES[0]].source.fetch(), workloads(texts, linux_doc))
    if "worst" in parts:
        for model, cores in FOR_WORST.items():
            race_for_worst(model, list(map(generate, cores)), texts["english"])


if __name__ == "__main__":
    typer.run(main)
