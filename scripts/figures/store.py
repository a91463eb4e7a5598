"""docs/figures.json: for each subject, a row for each core that was measured.

A row names its `core` in the catalogue, with that core's `source` and `options`. It has the hash
of the `verilog` that was measured, which is null if that is not known, and the `values`.
A row about software has only values.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from .cores import CORES

ROOT = Path(__file__).parents[2]
FILE = ROOT / "docs" / "figures.json"
LOCK = ROOT / "build" / "figures.lock"
STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)

Values = dict[str, Any]
Row = dict[str, Any]
Figures = dict[str, dict[str, Row]]


def verilog_hash(folder: Path) -> str:
    """Of a core's Verilog and tables. Comments do not count: they hold line numbers of Python."""
    verilog = [folder / file for file in (folder / "tokenizer.f").read_text().split()]
    digest = hashlib.sha256()
    for path in sorted([*verilog, *folder.glob("*.mem"), *folder.glob("*.img")]):
        data = path.read_bytes()
        if path in verilog:
            code = STRING_OR_COMMENT.sub(lambda found: found[1] or " ", data.decode())
            data = " ".join(code.split()).encode()
        digest.update(path.name.encode() + hashlib.sha256(data).digest())
    return digest.hexdigest()[:16]


def read() -> Figures:
    return dict(json.loads(FILE.read_text(encoding="utf-8")))


@contextmanager
def editing() -> Iterator[Figures]:
    """Other writers wait, and a reader never sees half of a file."""
    with FileLock(LOCK):
        yield (figures := read())
        text = json.dumps(figures, indent=1, sort_keys=True, ensure_ascii=False) + "\n"
        (draft := FILE.with_suffix(".new")).write_text(text, encoding="utf-8")
        draft.replace(FILE)


def row_of(core: str, verilog: str | None, values: Values) -> Row:
    return {
        "core": core,
        "source": CORES[core].source.origin,
        "options": CORES[core].flags,
        "verilog": verilog,
        "values": _rounded(values),
    }


def record(subject: str, folder: Path, values: Values) -> None:
    """`folder` holds a core of the catalogue, and has its name."""
    row = row_of(folder.name, verilog_hash(folder), values)
    with editing() as figures:
        figures.setdefault(subject, {})[folder.name] = row


def record_software(subject: str, name: str, values: Values) -> None:
    with editing() as figures:
        figures.setdefault(subject, {})[name] = {"values": _rounded(values)}


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _rounded(one) for name, one in value.items()}
    return round(value, 6) if isinstance(value, float) else value
