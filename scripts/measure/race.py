"""`make bench`: races cores against software tokenizers, and writes to docs/figures.json.

A core's figures are recorded in clocks. `make docs` turns them into seconds at its routed clock.
"""

import platform
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any
from unittest.mock import patch

import typer

import tokrtl
from tokrtl.speed import race
from tokrtl.speed.peers import PEERS

from ..figures import store
from . import sources
from .exactness import FILES, generate

FOR_RATES = ("gpt2", "gpt2.4-lanes")
FOR_WORST = {
    "gpt2": ("gpt2", "gpt2.steady"),
    "bert-base-uncased": ("bert-base-uncased",),
    "t5-small": ("t5-small.ecp5",),
}
TRIES, WARM_UP_BYTES = 50, 10_500_000
MACHINE = f"{platform.machine()}, under Python {platform.python_version()}"


def raced(cores: Sequence[Path], text: str, **how: Any) -> Iterator[tuple[Path, tokrtl.Benchmark]]:
    """The cores are of one model, so the peers run only with the last.

    At 1 MHz, a core's microseconds are clocks, and its megabytes a second are bytes a clock.
    """
    for core in cores:
        with patch.object(race, "PEERS", PEERS if core == cores[-1] else {}):
            result = tokrtl.benchmark(core, text, mhz=1, **how)
        print(core.name, result.core, *result.peers, sep="\n", flush=True)
        if result.core.different:
            raise SystemExit(f"{core.name} differs from the reference")
        yield core, result


def race_for_rates(cores: Sequence[Path], texts: dict[str, str], warm_up: str) -> None:
    own: dict[Path, store.Values] = {core: {} for core in cores}
    peers: dict[str, store.Values] = {}
    for name, text in texts.items():
        for core, result in raced(cores, text, tries=0, warm_up=warm_up):
            own[core][name] = result.bytes_per_clock
            for peer in (peer for peer in result.peers if not peer.problem):
                values = peers.setdefault(peer.name, {"version": peer.version, "machine": MACHINE})
                values[name] = {"megabytes": peer.megabytes_per_second, "call": peer.call}
    for core, values in own.items():
        store.record("race", core, values)
    for name, values in peers.items():
        store.record_software("race-peers", name, values)


def race_for_worst(model: str, cores: Sequence[Path], text: str) -> None:
    for core, result in raced(cores, text, tries=TRIES):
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
    part: Annotated[list[str] | None, typer.Option(help="rates, worst")] = None,
) -> None:
    texts = {name: (corpus / f"{name}.txt").read_text(encoding="utf-8") for name in FILES}
    for name in part or ("rates", "worst"):
        if name == "rates":
            kernel = sources.kernel_text(linux_doc)
            if len(kernel) <= WARM_UP_BYTES:
                raise typer.BadParameter(f"{linux_doc} does not hold Debian's linux-doc")
            timed = {"kernel": kernel[WARM_UP_BYTES : WARM_UP_BYTES + 2_000_000], **texts}
            race_for_rates(list(map(generate, FOR_RATES)), timed, kernel[:WARM_UP_BYTES])
        elif name == "worst":
            for model, cores in FOR_WORST.items():
                race_for_worst(model, list(map(generate, cores)), texts["english"])
        else:
            raise typer.BadParameter("the parts are rates and worst")


if __name__ == "__main__":
    typer.run(main)
