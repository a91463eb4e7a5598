"""`make bench`: writes docs/speed.md and its plot, from routed cores and a text."""

import platform
from pathlib import Path
from typing import Annotated, Any
from unittest.mock import patch

import typer
from matplotlib import pyplot, rcParams

import tokrtl
from tokrtl.cli.reports import speed_cells
from tokrtl.folder.manifest import Folder
from tokrtl.hdl.config import Options
from tokrtl.speed import race
from tokrtl.speed.peers import PEERS
from tokrtl.synth.routed import routed_mhz

from . import sources

START, END = "<!-- `make bench` writes from here -->\n", "<!-- to here -->\n"
CORES: dict[str, dict[str, Options]] = {
    sources.GPT2: {"fast": {}, "2 lanes": {"lanes": 2}, "steady": {"profile": "steady"}},
    sources.WORDPIECE[0]: {"2 lanes": {"lanes": 2}, "fast": {}},
    sources.T5: {"fast": {"target": "ecp5-85f"}},
}
"""The peers' rows are from the run with the last core of each model."""
TRIES, TRIES_WITH_LANES = 50, 10
HEADS = ("model", "tokenizer", "MB/s", "100 bytes, µs", "worst MB/s", "ids")


def raced(
    model: str, label: str, text: str, cores: Path, clocks: dict[str, float]
) -> tokrtl.Benchmark:
    """A core that is already routed is used as it is, and one with a known clock is not routed."""
    name = f"{Path(model).name}.{label.replace(' ', '-')}"
    core = cores / name
    if not (core.exists() and routed_mhz(Folder.open(core))):
        tokrtl.generate(model, core, **CORES[model][label])
        if name not in clocks:
            tokrtl.synthesize(core, "ecp5-85f")
    tries = TRIES_WITH_LANES if "lanes" in CORES[model][label] else TRIES
    is_last = label == list(CORES[model])[-1]
    with patch.object(race, "PEERS", PEERS if is_last else {}):
        result = tokrtl.benchmark(core, text, mhz=clocks.get(name), tries=tries)
    print(name, result.core, *result.peers, sep="\n", flush=True)
    return result


def plot(results: dict[str, dict[str, tokrtl.Benchmark]], path: Path) -> None:
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tokrtl"})
    figure, panels = pyplot.subplots(1, len(results), figsize=(13, 2.8), layout="constrained")
    panel: Any
    for panel, (model, runs) in zip(panels, results.items(), strict=True):
        *_, result = runs.values()
        rates = {
            peer.name + " (ids differ)" * bool(peer.different): peer.megabytes_per_second
            for peer in result.peers
            if peer.megabytes_per_second
        }
        own = {
            f"tokrtl, {name} (simulated)": run.core.megabytes_per_second or 0
            for name, run in runs.items()
        }
        rates |= own
        names = sorted(rates, key=rates.__getitem__)
        colours = ["#1f6fb2" if name in own else "#a8a8a8" for name in names]
        panel.bar_label(panel.barh(names, [rates[n] for n in names], color=colours), fmt=" %.0f")
        panel.set(title=model, xlabel="MB/s")
        panel.margins(x=0.15)
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main(
    text: Path,
    cores: Path = Path("build/bench"),
    page: Path = Path("docs/speed.md"),
    mhz: Annotated[
        list[str] | None, typer.Option(help="CORE=MHZ, as gpt2.2-lanes=105.7, from `make route`.")
    ] = None,
) -> None:
    clocks = {name: float(value) for name, value in (one.split("=") for one in mhz or ())}
    results = {
        Path(model).name: {
            label: raced(model, label, text.read_text(), cores, clocks) for label in own
        }
        for model, own in CORES.items()
    }
    rows: list[tuple[str, ...]] = [HEADS, ("---", "---", "--:", "--:", "---", "---")]
    for model, runs in results.items():
        for name, result in runs.items():
            (label, *figures), *peers = speed_cells(result)
            rows.append((model, label.replace("the core", f"tokrtl, {name}"), *figures))
        rows += [(model, *cells) for cells in peers if cells[1]]
    written = "".join(f"| {' | '.join(row)} |\n" for row in rows) + (
        f"\nThe text is {text.name}: {result.documents} documents, {result.bytes:,} bytes. "
        f"The peers ran on {platform.machine()}, under Python {platform.python_version()}.\n"
    )
    before, _, rest = page.read_text().partition(START)
    page.write_text(f"{before}{START}\n{written}\n{END}{rest.partition(END)[2]}")
    plot(results, page.with_suffix(".svg"))


if __name__ == "__main__":
    typer.run(main)
