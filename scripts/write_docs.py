"""`make docs`: writes the tables of the README and of docs/, and lists the rows that are stale."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Annotated

import typer

from .figures import results, speed, stale, store, summaries
from .figures.cores import CORES
from .figures.markdown import filled
from .options_table import options_table

DOCS = store.ROOT / "docs"
TABLES = results.TABLES | speed.TABLES | summaries.TABLES | {"options": lambda _: options_table()}


def pages(figures: store.Figures) -> dict[Path, str]:
    """What each file should hold."""
    texts = {
        path: filled(path.read_text(encoding="utf-8"), lambda name: TABLES[name](figures))
        for path in (store.ROOT / "README.md", *DOCS.glob("*.md"))
    }
    return texts | {DOCS / "speed.svg": speed.chart(figures)}


def print_stale_rows(figures: store.Figures, to_generate: Collection[str]) -> None:
    rows: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for state, subject, name in stale.states(figures, to_generate):
        rows[state][subject].append(name)
    for state in (stale.NO_HASH, stale.UNCHECKED, stale.CHANGED):
        if rows[state]:
            print(f"\nRows that are {state}:")
        for subject, names in rows[state].items():
            print(f"  {subject}: {' '.join(names)}")
    print(f"\nRows that are {stale.CURRENT}: {sum(map(len, rows[stale.CURRENT].values()))}")
    if rows[stale.UNCHECKED]:
        print("To check the others, run `make docs CHECK=all`, or name their cores.")


def main(
    check: Annotated[
        list[str] | None,
        typer.Argument(help="The cores to generate and check; or all, or none. Else the README's."),
    ] = None,
) -> None:
    groups = {"all": [*CORES], "none": [], **{core: [core] for core in CORES}}
    if unknown := [name for name in check or () if name not in groups]:
        raise typer.BadParameter(f"there is no core {unknown[0]} in scripts/figures/cores.py")
    figures = store.read()
    for path, text in pages(figures).items():
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")
            print(f"Wrote {path.relative_to(store.ROOT)}", flush=True)
    print_stale_rows(
        figures, {core for name in check or summaries.HEADLINE for core in groups[name]}
    )


if __name__ == "__main__":
    typer.run(main)
