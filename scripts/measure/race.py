"""`make bench`: writes the tables of docs/speed.md and its plot, from routed cores and texts."""

import platform
from collections.abc import Iterator, Sequence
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
from .lanes import FOUR_LANES

GPT2, BERT, T5 = sources.GPT2, sources.WORDPIECE[0], sources.T5
FOR_RATES: dict[str, dict[str, Options]] = {GPT2: {"fast": {}, "4 lanes": FOUR_LANES}}
FOR_WORST: dict[str, dict[str, Options]] = {
    GPT2: {"fast": {}, "steady": {"profile": "steady"}},
    BERT: {"fast": {}},
    T5: {"fast": {"target": "ecp5-85f"}},
}
"""The peers' rows are from the run with the last core of each model."""
TRIES, WARM_UP_BYTES = 50, 10_500_000
CORES = Path("build/bench")

Row = Sequence[str]


def kernel_documentation(folder: Path) -> tuple[str, str]:
    """From Debian's linux-doc: text to warm the peers, and other text to time."""
    text = sources.kernel_text(folder)
    return text[:WARM_UP_BYTES], text[WARM_UP_BYTES : WARM_UP_BYTES + 2_000_000]


def raced(
    model: str, cores: dict[str, Options], text: str, clocks: dict[str, float], **how: Any
) -> Iterator[tuple[str, tokrtl.Benchmark]]:
    """A core that is already routed is used as it is, and one with a known clock is not routed."""
    for label, options in cores.items():
        name = f"{Path(model).name}.{label.replace(' ', '-')}"
        core = CORES / name
        if not core.exists():
            tokrtl.generate(model, core, **options)
        if name not in clocks and not routed_mhz(Folder.open(core)):
            tokrtl.synthesize(core, "ecp5-85f", seeds=3)
        with patch.object(race, "PEERS", PEERS if label == list(cores)[-1] else {}):
            result = tokrtl.benchmark(core, text, mhz=clocks.get(name), **how)
        print(name, result.core, *result.peers, sep="\n", flush=True)
        yield label, result


def rate_rows(texts: dict[str, str], warm_up: str, clocks: dict[str, float]) -> Iterator[Row]:
    for model, cores in FOR_RATES.items():
        cells: dict[str, list[str]] = {}
        for text in texts.values():
            for label, result in raced(model, cores, text, clocks, tries=0, warm_up=warm_up):
                own = f"tokrtl, {label}, simulated at {result.mhz:.1f} MHz"
                cells.setdefault(own, []).append(f"{result.core.megabytes_per_second:.1f}")
                for peer in (peer for peer in result.peers if not peer.problem):
                    marks = {"batch": " b", "file": " f"}.get(peer.call or "", "")
                    rate = f"{peer.megabytes_per_second:.1f}{marks}"
                    cells.setdefault(f"{peer.name} {peer.version}", []).append(rate)
        yield from ((Path(model).name, name, *rates) for name, rates in cells.items())


def worst_rows(text: str, clocks: dict[str, float]) -> Iterator[Row]:
    for model, cores in FOR_WORST.items():
        for label, result in raced(model, cores, text, clocks, tries=TRIES):
            for name, rate, *others in speed_cells(result):
                if rate:
                    yield Path(model).name, name.replace("the core", f"tokrtl, {label}"), *others


def plot(rows: list[Row], texts: Sequence[str], path: Path) -> None:
    """A panel for each text."""
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tokrtl"})
    figure, panels = pyplot.subplots(
        1, len(texts), figsize=(13, 2.8), sharey=True, layout="constrained"
    )
    names = [row[1].partition(", simulated")[0] for row in rows]
    colours = ["#1f6fb2" if name.startswith("tokrtl") else "#a8a8a8" for name in names]
    panel: Any
    for column, (panel, text) in enumerate(zip(panels, texts, strict=True), 2):
        rates = [float(row[column].split()[0]) for row in rows]
        panel.bar_label(panel.barh(names, rates, color=colours), fmt=" %.0f")
        panel.set(title=text, xlabel="MB/s")
        panel.margins(x=0.15)
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def write_table(page: Path, part: str, heads: Row, rows: list[Row]) -> None:
    start, end = f"<!-- `make bench` writes the {part} here -->\n", "<!-- to here -->\n"
    lines = (f"| {' | '.join(row)} |\n" for row in (heads, ["---"] * len(heads), *rows))
    machine = f"The peers ran on {platform.machine()}, under Python {platform.python_version()}."
    before, _, rest = page.read_text().partition(start)
    page.write_text(
        f"{before}{start}\n{''.join(lines)}\n{machine}\n\n{end}{rest.partition(end)[2]}"
    )


def main(
    corpus: Path,
    linux_doc: Annotated[Path, typer.Argument(help="The folder of Debian's linux-doc.")],
    page: Path = Path("docs/speed.md"),
    part: Annotated[list[str] | None, typer.Option(help="rates, worst")] = None,
    mhz: Annotated[
        list[str] | None, typer.Option(help="CORE=MHZ, as gpt2.fast=114.0, from `make route`.")
    ] = None,
) -> None:
    clocks = {name: float(value) for name, value in (one.split("=") for one in mhz or ())}
    warm_up, kernel = kernel_documentation(linux_doc)
    texts = {"the kernel's documentation": kernel}
    texts |= {
        name: (corpus / f"{name}.txt").read_text() for name in ("english", "code", "multilingual")
    }
    if "rates" in (part or ["rates"]):
        rows = list(rate_rows(texts, warm_up, clocks))
        write_table(page, "rates", ("model", "tokenizer", *texts), rows)
        plot(rows, list(texts), page.with_suffix(".svg"))
    if "worst" in (part or ["worst"]):
        heads = ("model", "tokenizer", "100 bytes, µs", "worst MB/s", "ids")
        write_table(page, "worst cases", heads, list(worst_rows(texts["english"], clocks)))


if __name__ == "__main__":
    typer.run(main)
