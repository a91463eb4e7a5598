"""The tables and the chart of docs/speed.md. A core's clocks count at its published MHz."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from jinja2 import Template

from .cores import CORES
from .markdown import NOT_MEASURED, cell, table
from .rows import measured, megabytes_of, mhz_of
from .store import Figures, Values

TEXTS = {
    "kernel": "the kernel's documentation",
    **{name: f"{name}, second half" for name in ("english", "code", "multilingual")},
}
MARKS = {"single": "", "batch": " b", "file": " f"}
PROMPT = "prompt_microseconds"
CONTESTS = {
    "megabytes": "new text, one thread",
    "seen": "seen text, one thread",
    "parallel": "new text, all processors",
    "parallel_seen": "seen text, all processors",
    PROMPT: "a prompt of 100 bytes",
}
"""By the name of a peer's figure."""


def _own_title(core: str) -> str:
    options = CORES[core].options
    words = ["tokrtl"]
    if "profile" in options or "lanes" not in options:
        words.append(options.get("profile", "fast"))
    if "lanes" in options:
        words.append(f"{options['lanes']} lanes")
    if "word_cache" in options:
        words.append(f"cache of {options['word_cache']:,}")
    return ", ".join(words)


def _peer_title(name: str, peer: Values) -> str:
    wrong = f", with wrong ids on {peer['different']} texts" if peer.get("different") else ""
    return f"{name} {peer['version']}{wrong}"


def _peers(figures: Figures, subject: str) -> dict[str, Values]:
    return {name: row["values"] for name, row in figures[subject].items()}


def _own_figure(figures: Figures, core: str, contest: str, text: str) -> float | None:
    """What a core sets against that figure of the peers. It is the same for any processors."""
    own = measured(figures, "race")[core]
    if contest == PROMPT:
        clocks, mhz = own.get("prompt_clocks", {}).get(text), mhz_of(figures, core)
        return clocks / mhz if clocks and mhz else None
    by_text = own.get("seen", {}) if contest in ("seen", "parallel_seen") else own
    return megabytes_of(figures, core, by_text.get(text))


def one_thread(figures: Figures, *, contest: str, unit: str, style: str) -> str:
    """A row for each core and each peer, and a column for each text."""

    def peer_cell(values: Values) -> str:
        mark = MARKS[values["call"]] if contest == "megabytes" else ""
        return cell(values.get(contest), style) + mark

    rows = [
        [_own_title(core), *(cell(_own_figure(figures, core, contest, t), style) for t in TEXTS)]
        for core in measured(figures, "race")
    ]
    for name, peer in _peers(figures, "race-peers").items():
        rows.append([_peer_title(name, peer), *(peer_cell(peer[text]) for text in TEXTS)])
    return table([f"GPT-2, {unit}", *TEXTS.values()], rows)


def all_processors(figures: Figures) -> str:
    def both(values: Values) -> str:
        return " / ".join(cell(values.get(name), ".1f") for name in ("parallel", "parallel_seen"))

    rows = [
        [_peer_title(name, peer), *(both(peer[text]) for text in TEXTS)]
        for name, peer in _peers(figures, "race-peers").items()
    ]
    return table(["GPT-2, MB/s, new / seen", *TEXTS.values()], rows)


def leads(figures: Figures) -> str:
    """The core that is fastest on new text, against the best peer of each contest and text."""
    peers = _peers(figures, "race-peers")
    core = max(
        measured(figures, "race"),
        key=lambda core: sum(_own_figure(figures, core, "megabytes", t) or 0 for t in TEXTS),
    )

    def lead(contest: str, text: str) -> str:
        own = _own_figure(figures, core, contest, text)
        theirs = {name: p[text][contest] for name, p in peers.items() if contest in p[text]}
        if not (own and theirs):
            return NOT_MEASURED
        ratio, name = min(
            (figure / own if contest == PROMPT else own / figure, name)
            for name, figure in theirs.items()
        )
        return f"**{ratio:.2f} × {name}**" if ratio < 1 else f"{ratio:.2f} × {name}"

    rows = [[title, *(lead(name, text) for text in TEXTS)] for name, title in CONTESTS.items()]
    machines = "; ".join(sorted({peer["machine"] for peer in peers.values()}))
    heads = [f"GPT-2: {_own_title(core)}", *TEXTS.values()]
    return table(heads, rows) + f"\nThe peers ran on {machines}.\n"


def worst_cases(figures: Figures) -> str:
    rows = []
    for core, own in measured(figures, "race-worst").items():
        mhz = mhz_of(figures, core)
        prompt = cell(own["prompt_clocks"] / mhz if mhz else None, ".2f")
        worst = cell(megabytes_of(figures, core, own["worst"]), ".1f")
        rows.append([CORES[core].source.title, _own_title(core), own["worst_text"], worst, prompt])
    for key, peer in _peers(figures, "race-worst-peers").items():
        model, name = key.split()
        prompt, worst = f"{peer['prompt_microseconds']:.2f}", f"{peer['worst_megabytes']:.1f}"
        rows.append([model, _peer_title(name, peer), peer["worst_text"], worst, prompt])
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
    """A panel of bars for each text, when it is new and the peers have one thread. As SVG."""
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
    margin = max(110, 7 * max(map(len, bars)))
    return template.render(texts=TEXTS.values(), bars=bars, cores=cores, most=most, margin=margin)


TABLES: dict[str, Callable[[Figures], str]] = {
    "race-leads": leads,
    "race": partial(one_thread, contest="megabytes", unit="MB/s", style=".1f"),
    "race-seen": partial(one_thread, contest="seen", unit="MB/s", style=".1f"),
    "race-parallel": all_processors,
    "race-prompt": partial(one_thread, contest=PROMPT, unit="µs", style=".2f"),
    "race-worst": worst_cases,
}
