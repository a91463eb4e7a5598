"""`make bench`: writes docs/speed.md and its plot, from routed cores and a text."""

import platform
from pathlib import Path
from typing import Any

import typer
from matplotlib import pyplot, rcParams

import tokrtl
from tokrtl.cli.reports import speed_cells
from tokrtl.folder.manifest import Folder
from tokrtl.synth.routed import routed_mhz

from . import sources

MODELS = (sources.GPT2, sources.WORDPIECE[0])
START, END = "<!-- `make bench` writes from here -->\n", "<!-- to here -->\n"
LANES = {"tokrtl": 1, "tokrtl, 2 lanes": 2}
HEADS = ("model", "tokenizer", "MB/s", "100 bytes, µs", "worst MB/s", "ids")


def routed(model: str, lanes: int, cores: Path) -> Path:
    """A core that is already routed is used as it is."""
    core = cores / f"{Path(model).name}.{lanes}"
    if not (core.exists() and routed_mhz(Folder.open(core))):
        tokrtl.generate(model, core, lanes=lanes)
        tokrtl.synthesize(core, "ecp5-85f")
    return core


def plot(results: dict[str, dict[str, tokrtl.Benchmark]], path: Path) -> None:
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tokrtl"})
    figure, panels = pyplot.subplots(1, len(results), figsize=(9, 2.6), layout="constrained")
    panel: Any
    for panel, (model, runs) in zip(panels, results.items(), strict=True):
        *_, result = runs.values()
        rates = {
            peer.name + " (ids differ)" * bool(peer.different): peer.megabytes_per_second
            for peer in result.peers
            if peer.megabytes_per_second
        }
        own = {
            f"{name} (simulated)": run.core.megabytes_per_second or 0 for name, run in runs.items()
        }
        rates |= own
        names = sorted(rates, key=rates.__getitem__)
        colours = ["#1f6fb2" if name in own else "#a8a8a8" for name in names]
        panel.bar_label(panel.barh(names, [rates[n] for n in names], color=colours), fmt=" %.0f")
        panel.set(title=model, xlabel="MB/s")
        panel.margins(x=0.15)
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main(text: Path, cores: Path = Path("build/bench"), page: Path = Path("docs/speed.md")) -> None:
    folders = {
        Path(model).name: {name: routed(model, lanes, cores) for name, lanes in LANES.items()}
        for model in MODELS
    }
    results = {
        model: {name: tokrtl.benchmark(core, text.read_text()) for name, core in own.items()}
        for model, own in folders.items()
    }
    rows: list[tuple[str, ...]] = [HEADS, ("---", "---", "--:", "--:", "---", "---")]
    for model, runs in results.items():
        for name, result in runs.items():
            (label, *figures), *peers = speed_cells(result)
            rows.append((model, label.replace("the core", name), *figures))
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
