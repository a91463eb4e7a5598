"""Replaces a generated folder without harm."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from ..golden.errors import TokrtlError
from ..paths import explained
from .manifest import MANIFEST, Folder

STAGING = ".tokrtl-"


def own_entries(directory: Path) -> list[Path]:
    """All that is in `directory`, which may be replaced because tokrtl put it there."""
    with explained(f"use {directory} as the output folder"):
        entries = sorted(directory.iterdir()) if directory.exists() else []
        ours = {entry for entry in entries if entry.name.startswith(STAGING)}
        inner = []
        if directory / MANIFEST in entries:
            old = Folder.open(directory, whole=False)
            ours |= {directory / file for file in (MANIFEST, *old.files)}
            ours |= {old.source, old.waves, old.synthesis, old.board}
            ours |= {old.source / file for file in old.source_files}
            inner = sorted(old.source.glob("*"))
    if foreign := [str(e.relative_to(directory)) for e in entries + inner if e not in ours]:
        listed = ", ".join(foreign[:3]) + ", ..." * (len(foreign) > 3)
        raise TokrtlError(
            f"{directory} holds files that tokrtl did not write ({listed}): "
            "move them, or choose another folder"
        )
    return entries


def write_folder(directory: Path, files: Mapping[str, bytes]) -> None:
    """Makes `files` the contents of `directory`, or leaves it as it was.

    The folder itself stays, as it may be a mount point or someone's working directory.
    """
    old = own_entries(directory)
    with explained(f"write to {directory}"):
        directory.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=STAGING, dir=directory) as staging:
            new, aside = Path(staging, "new"), Path(staging, "old")
            for name, data in files.items():
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                (new / name).write_bytes(data)
            aside.mkdir()
            moves = [(entry, aside / entry.name) for entry in old]
            moves += [(entry, directory / entry.name) for entry in new.iterdir()]
            done = []
            try:
                for origin, destination in moves:
                    origin.rename(destination)
                    done.append((origin, destination))
            except BaseException:
                for origin, destination in reversed(done):
                    destination.rename(origin)
                raise


def make_afresh(path: Path) -> None:
    """An empty folder for a tool's output, so that no earlier run's can be taken for it."""
    with explained(f"write to {path}"):
        if path.exists():
            shutil.rmtree(path)
        path.mkdir()
