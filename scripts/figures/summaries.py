"""The tables that join rates, clocks and area: the README's, and those of docs/100g.md."""

from collections.abc import Callable

from tokrtl.constraints.boards import BOARDS

from .cores import CORES
from .markdown import NOT_MEASURED, cell, table
from .routes import Route
from .rows import megabytes_of, mhz_of, routed, values_of
from .store import Figures, Values

HEADLINE = {
    "gpt2": ("GPT-2", "corpus"),
    "gpt2.steady": ("GPT-2, `--profile steady`", "steady"),
    "gpt2.4-lanes.cache": ("GPT-2, 4 lanes and a cache of words", "words"),
    "bert-base-uncased": ("BERT, uncased", "corpus"),
    "t5-small.ecp5": ("T5, `--target ecp5-85f`", "corpus"),
}
"""The README's cores, each with its title and the subject that has its rate."""


def headline(figures: Figures) -> str:
    rows = []
    for core, (title, subject) in HEADLINE.items():
        rate = values_of(figures, subject, core).get("english")
        area = values_of(figures, "routes", Route(core).name)
        speed = (mhz_of(figures, core), megabytes_of(figures, core, rate))
        sizes = (cell(area.get(name)) for name in ("luts", "brams"))
        rows.append([title, cell(rate, ".2f"), *(cell(one, ".0f") for one in speed), *sizes])
    return table(["model", "bytes a clock", "MHz", "MB/s", "LUTs", "block RAMs"], rows)


def small_boards(figures: Figures) -> str:
    def taken(values: Values, name: str) -> str:
        return f"{values[name]:,} of {values[f'{name}_available']:,}" if values else NOT_MEASURED

    rows = []
    for route, area in routed(figures, "boards").items():
        core = CORES[route.core]
        title = core.source.title + (", `--chat`" if core.options.get("chat") else "")
        place = f"`--{'board' if route.place in BOARDS else 'target'} {route.place}`"
        times = values_of(figures, "flash", route.core)
        time = NOT_MEASURED
        if times:
            time = f"{times['message_milliseconds']:.1f} ms at {times['board_mhz']} MHz"
        rows.append([title, place, taken(area, "luts"), taken(area, "brams"), time])
    return table(["model", "for", "LUTs", "block RAMs", "100 bytes take"], rows, text_columns=2)


def hundred_gigabits(figures: Figures) -> str:
    rates, rows = values_of(figures, "lanes", "o200k_base.16-lanes"), []
    for text in ("english", "code", "multilingual"):
        bits = rates[text] * 8
        scaled = (bits * 0.3, 3 * bits * 0.3, 100_000 / (3 * bits))
        rows.append([text, cell(rates[text], ".1f"), *(cell(one, ".0f") for one in scaled)])
    heads = ["text", "bytes a clock, one core", "Gbit/s at 300 MHz, one core", "three cores"]
    return table([*heads, "MHz at which three give 100 Gbit/s"], rows)


TABLES: dict[str, Callable[[Figures], str]] = {
    "headline": headline,
    "small-boards": small_boards,
    "100g": hundred_gigabits,
}
