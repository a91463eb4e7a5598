"""Which rows were measured on other Verilog than today's source gives.

To tell, a core must be generated. Its hash is then kept until the source changes.
"""

import hashlib
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from subprocess import CalledProcessError
from tempfile import TemporaryDirectory

import tokrtl

from . import store
from .cores import CORES

KEPT = store.ROOT / "build" / "hashes"
SOURCE_FOLDERS = ("constraints", "flow", "golden", "hdl", "sim", "scripts")

NO_HASH = "stale, since no hash was recorded"
CHANGED = "stale, since the Verilog has changed"
UNCHECKED = "not checked"
CURRENT = "current"


@cache
def source_hash() -> str:
    digest = hashlib.sha256()
    for folder in SOURCE_FOLDERS:
        for path in sorted((store.ROOT / folder).rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def hash_today(core: str, *, may_generate: bool) -> str | None:
    kept = KEPT / source_hash() / core
    if may_generate and not kept.exists():
        print(f"Generating {core}", flush=True)
        with TemporaryDirectory() as folder:
            try:
                CORES[core].generate(Path(folder))
            except (tokrtl.TokrtlError, CalledProcessError, OSError) as error:
                print(f"{core} cannot be generated here: {error}")
                return None
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(store.verilog_hash(Path(folder)))
    return kept.read_text() if kept.exists() else None


def states(figures: store.Figures, to_generate: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """The state, subject and name of each row that has a core."""
    rows = [
        (subject, name, row)
        for subject, named in figures.items()
        for name, row in named.items()
        if "core" in row
    ]
    with_hash = sorted({row["core"] for _, _, row in rows if row["verilog"]})
    today = {core: hash_today(core, may_generate=core in to_generate) for core in with_hash}
    for subject, name, row in rows:
        if not row["verilog"]:
            state = NO_HASH
        elif not today[row["core"]]:
            state = UNCHECKED
        else:
            state = CURRENT if row["verilog"] == today[row["core"]] else CHANGED
        yield state, subject, name
