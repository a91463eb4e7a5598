"""Markdown tables, and the places in a page where they are written."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

PLACE = re.compile(r"(<!-- make docs: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
NOT_MEASURED = "–"


def cell(value: Any, style: str = ",") -> str:
    return NOT_MEASURED if value is None else format(value, style)


def table(heads: Sequence[str], rows: Iterable[Sequence[str]], *, text_columns: int = 1) -> str:
    """The first columns hold words. The others hold numbers, and are aligned right."""
    rule = "|---" * text_columns + "|--:" * (len(heads) - text_columns) + "|\n"
    head, *lines = (f"| {' | '.join(row)} |\n" for row in (heads, *rows))
    return head + rule + "".join(lines)


def filled(page: str, text_of: Callable[[str], str]) -> str:
    """Between `<!-- make docs: NAME -->` and `<!-- end -->` goes the text of that name."""
    return PLACE.sub(lambda place: f"{place[1]}\n{text_of(place[2])}\n{place[3]}", page)
