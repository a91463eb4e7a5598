"""The tables and the chart of docs/speed.md. A core's clocks count at its published MHz."""

from collections.abc import Callable
from pathlib import Path

from jinja2 import Template

from .cores import CORES
from .markdown import cell, table
from .rows import measured, megabytes_of, mhz_of
from .store import Figures, Values

TEXTS = {
    "kernel": "the kernel's documentation",
    **{name: f"{name}, second half" for name in ("english", "code", "multilingual")},
}
MARKS = {"single": "", "batch": " b", "file": " f"}


def _own_title(core: str) -> str:
    options = CORES[core].options
    if "lanes" in options:
        return f"tokrtl, {options['lanes']} lanes"
    return f"tokrtl, {options.get('profile', 'fast')}"


def _peers(figures: Figures, subject: str) -> dict[str, Values]:
    return {name: row["values"] for name, row in figures[subject].items()}


def rates(figures: Figures) -> str:
    rows = [
        [_own_title(core), *(cell(megabytes_of(figures, core, own[t]), ".1f") for t in TEXTS)]
        for core, own in measured(figures, "race").items()
    ]
    peers = _peers(figures, "race-peers")
    for name, peer in peers.items():
        own = (f"{peer[text]['megabytes']:.1f}{MARKS[peer[text]['call']]}" for text in TEXTS)
        rows.append([f"{name} {peer['version']}", *own])
    machines = "; ".join(sorted({peer["machine"] for peer in peers.values()}))
    return table(["GPT-2, MB/s", *TEXTS.values()], rows) + f"\nThe peers ran on {machines}.\n"


def worst_cases(figures: Figures) -> str:
    rows = []
    for core, own in measured(figures, "race-worst").items():
        mhz = mhz_of(figures, core)
        prompt = cell(own["prompt_clocks"] / mhz if mhz else None, ".2f")
        worst = cell(megabytes_of(figures, core, own["worst"]), ".1f")
        rows.append([CORES[core].source.title, _own_title(core), own["worst_text"], worst, prompt])
    for key, peer in _peers(figures, "race-worst-peers").items():
        model, name = key.split()
        title = f"{name} {peer['version']}"
        if peer["different"]:
            title += f", with wrong ids on {peer['different']} texts"
        prompt, worst = f"{peer['prompt_microseconds']:.2f}", f"{peer['worst_megabytes']:.1f}"
        rows.append([model, title, peer["worst_text"], worst, prompt])
    models = [row[0] for row in rows]
    rows.sort(key=lambda row: models.index(row[0]))
    heads = [
        "model",
        "tokenizer",
        "its slowest text",
        "MB/s on that",
        "µs for 100 bytes of english",
    ]
    return table(heads, rows, text_columns=3)


def chart(figures: Figures) -> str:
    """A panel of bars for each text, as SVG."""
    cores = {
        _own_title(core): [megabytes_of(figures, core, own[text]) or 0 for text in TEXTS]
        for core, own in measured(figures, "race").items()
        if mhz_of(figures, core)
    }
    peers = {
        name: [peer[text]["megabytes"] for text in TEXTS]
        for name, peer in _peers(figures, "race-peers").items()
    }
    bars = cores | peers
    template: Template = Template(
        Path(__file__).with_name("speed.svg.j2").read_text(encoding="utf-8"),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    most = max(map(max, bars.values()))
    return template.render(texts=TEXTS.values(), bars=bars, cores=cores, most=most)


TABLES: dict[str, Callable[[Figures], str]] = {"race": rates, "race-worst": worst_cases}
