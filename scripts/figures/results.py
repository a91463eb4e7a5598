"""The tables of docs/results.md."""

from collections.abc import Callable
from functools import partial

from .cores import CORES
from .markdown import NOT_MEASURED, cell, table
from .routes import Route
from .rows import measured, mhz_of, routed, values_of
from .store import Figures, Values

Columns = dict[str, tuple[str, str]]
"""For each head, the name of the value and its format."""

IMPLIED = {
    "steady": ("profile",),
    "chat": ("chat", "target"),
    "chat-cost": ("target",),
    "offsets": ("offsets",),
    "flash": ("profile", "tables", "decoder"),
    "decoders": ("decoder_only",),
}
"""The options that all cores of a subject have. The page names them once, above the table."""

BITS: Columns = {"table bits": ("table_bits", ",")}
FILES: Columns = {name: (name, ".3f") for name in ("english", "code", "multilingual")}
BY_LINE: Columns = {"by line": ("by_line", ".3f")}
AREA: Columns = {"LUTs": ("luts", ","), "flip-flops": ("ffs", ","), "block RAMs": ("brams", ",")}
COST: Columns = {"s": ("wall_seconds", ".1f"), "MB": ("megabytes", ",.0f")}


def cells(values: Values, columns: Columns) -> list[str]:
    return [cell(values.get(name), style) for name, style in columns.values()]


def by_core(subject: str, columns: Columns, figures: Figures) -> str:
    rows = (
        [CORES[name].without(*IMPLIED.get(subject, ())).title, *cells(values, columns)]
        for name, values in measured(figures, subject).items()
    )
    return table(["core", *columns], rows)


def by_text(subject: str, figures: Figures) -> str:
    """For a subject whose values are rates, named by their texts."""
    rows = (
        [CORES[name].title, text, cell(rate, ".3f")]
        for name, values in measured(figures, subject).items()
        for text, rate in values.items()
    )
    return table(["core", "text", "bytes a clock"], rows, text_columns=2)


def flow(figures: Figures) -> str:
    """Each command and call, on the small and on the large vocabulary."""
    labels = (
        label.removeprefix("large: ") for label in figures.get("flow", {}) if "large: " in label
    )
    rows = []
    for label in labels:
        small, large = (
            values_of(figures, "flow", f"{size}: {label}") for size in ("small", "large")
        )
        rows.append([f"`{label}`", *cells(small, COST), *cells(large, COST)])
    heads = [f"{size}, {head}" for size in ("small", "large") for head in COST]
    return table(["command or call", *heads], rows)


def templates(figures: Figures) -> str:
    counts = values_of(figures, "templates", "llama.cpp")
    row = [cell(counts.get(name)) for name in ("all", "exact", "refused")]
    return table(["templates", "exact", "refused"], [row], text_columns=0)


def clocks(figures: Figures) -> str:
    rows = []
    for route, values in routed(figures, "headline", "lanes").items():
        mhz = mhz_of(figures, route.core)
        seeds = ", ".join(f"{one:.1f}" for one in values["mhz_by_seed"].values()) if mhz else None
        title = CORES[route.core].title
        rows.append([title, *cells(values, AREA), cell(mhz, ".1f"), cell(seeds, "")])
    return table(["core", *AREA, "MHz", "of each seed"], rows)


def by_route(part: str, columns: Columns, figures: Figures) -> str:
    rows = (
        [CORES[route.core].title, f"`{route.place}`", *cells(values, columns)]
        for route, values in routed(figures, part).items()
    )
    return table(["core", "for", *columns], rows, text_columns=2)


def boards(figures: Figures) -> str:
    def row(route: Route, values: Values) -> list[str]:
        slowest = min(values.get("mhz_by_seed", {}).values(), default=None)
        needed = values_of(figures, "flash", route.core).get("board_mhz")
        verdict = NOT_MEASURED
        if slowest and needed:
            verdict = f"{'meets' if slowest >= needed else 'misses'} {needed} MHz"
        title = CORES[route.core].source.title
        return [title, f"`{route.place}`", *cells(values, AREA), verdict]

    rows = (row(route, values) for route, values in routed(figures, "boards").items())
    return table(["model", "for", *AREA, "timing"], rows, text_columns=2)


def estimates(figures: Figures) -> str:
    """How far the estimate of `inspect` is from the count of `synth`."""

    def error(values: Values, name: str) -> str:
        return f"{values[f'{name}_estimated'] / values[name] - 1:+.0%}"

    rows = (
        [CORES[route.core].title, f"`{route.place}`", error(values, "luts"), error(values, "brams")]
        for route, values in routed(
            figures, "headline", "lanes", "area", "boards", "xilinx"
        ).items()
        if "luts_estimated" in values
    )
    return table(["core", "for", "LUTs", "block RAMs"], rows, text_columns=2)


WITHOUT_CACHE: Columns = {
    "no word twice": ("new_words", ".1%"),
    "the hard text that loses the most": ("hard", ".1%"),
    "which is": ("hard_text", ""),
}
SHORT: Columns = {
    "back to back, bytes a clock": ("back_to_back", ".3f"),
    "one alone, clocks: fewest": ("fewest", ","),
    "median": ("median", ","),
    "most": ("most", ","),
}
RUNS: Columns = {
    "all, back to back": ("back_to_back", ".1f"),
    "alone: the worst": ("worst", ".1f"),
    "its length": ("worst_length", ","),
    **{f"{length:,} long": (f"alone_{length}", ".1f") for length in (1024, 2048, 32768)},
}
WORST: Columns = {
    "the slowest hard text": ("hard", ".3f"),
    "which is": ("hard_kind", ""),
    "the slowest found": ("found", ".3f"),
    "that one 8 times, back to back": ("found_8_times", ".3f"),
}
PROMPTS: Columns = {
    "english, median": ("prompt_clocks", ",.0f"),
    "the slowest found": ("slowest_prompt_clocks", ","),
    "the datasheet's bound": ("bound_clocks", ","),
}
CHAT_COST: Columns = {
    "1,000 short conversations": ("short", ","),
    "one of them alone": ("one", ","),
    "ten messages of 500 words": ("long", ","),
}
FLASH: Columns = {
    "the board's MHz": ("board_mhz", ","),
    "image, bytes": ("image_bytes", ","),
    "ready after, s": ("ready_seconds", ".2f"),
    "a message, ms": ("message_milliseconds", ".1f"),
    "the decoder, ids a second": ("ids_a_second", ","),
}
DECODERS: Columns = {
    **BITS,
    "english, bytes a clock": ("english", ".3f"),
    "first byte, clocks": ("first_byte_clocks", ","),
}

TABLES: dict[str, Callable[[Figures], str]] = {
    "corpus": partial(by_core, "corpus", BITS | FILES | BY_LINE),
    "short": partial(by_core, "short", SHORT),
    "added": partial(by_text, "added"),
    "runs": partial(by_core, "runs", RUNS),
    "steady": partial(
        by_core, "steady", BITS | FILES | BY_LINE | {"hard texts": ("hard_texts", ".3f")}
    ),
    "worst": partial(by_core, "worst", WORST),
    "prompts": partial(by_core, "worst", PROMPTS),
    "chat": partial(by_core, "chat", {"bytes of content a clock": ("conversations", ".3f")}),
    "chat-cost": partial(by_core, "chat-cost", CHAT_COST),
    "templates": templates,
    "json": partial(by_text, "json"),
    "offsets": partial(by_core, "offsets", BY_LINE),
    "windows": partial(by_text, "windows"),
    "lanes": partial(by_core, "lanes", FILES),
    "lanes-other": partial(by_text, "lanes-other"),
    "words": partial(by_core, "words", FILES),
    "words-worst": partial(by_core, "words-worst", WITHOUT_CACHE),
    "flash": partial(by_core, "flash", FLASH),
    "boards": boards,
    "builds": partial(by_core, "builds", FILES),
    "external": partial(by_text, "external"),
    "decoders": partial(by_core, "decoders", DECODERS),
    "clocks": clocks,
    "area": partial(by_route, "area", AREA),
    "xilinx": partial(by_route, "xilinx", AREA | {"UltraRAMs": ("urams", ",")}),
    "estimates": estimates,
    "flow": flow,
}
