"""The generated folder: opening one, and replacing one without harm."""

import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, cast

from .golden.errors import TokrtlError
from .golden.files import parse_json
from .hdl.shell.options import Build
from .names import check_name
from .options import Options, are_options, build_of, has_decoder, has_encoder
from .paths import PathLike, explained, read_file

MANIFEST = "manifest.json"
FORMAT_VERSION = 2
STAGING = ".tokrtl-"
MAX_SIZE = 1 << 27


@dataclass(frozen=True, kw_only=True)
class Folder:
    path: Path
    name: str
    files: list[str]
    stages: list[str]
    options: Options
    source_files: list[str]
    core_id: int
    sizes: dict[str, int]
    """Of the tables that are loaded. This and the two numbers are empty in format 1."""
    layout_checksum: int

    @property
    def source(self) -> Path:
        return self.path / f"{self.name}_source"

    @property
    def waves(self) -> Path:
        return self.path / f"{self.name}_waves"

    @property
    def synthesis(self) -> Path:
        return self.path / f"{self.name}_synth"

    @property
    def board(self) -> Path:
        return self.path / f"{self.name}_board"

    @property
    def image(self) -> Path:
        return self.path / f"{self.name}.img"

    @property
    def verilog(self) -> list[str]:
        """The files to synthesize."""
        benches = (f"{self.name}_tb.v", f"{self.name}_decoder_tb.v")
        return [file for file in self.files_ending(".v") if file not in benches]

    @property
    def build(self) -> Build:
        return build_of(self.options)

    @property
    def has_encoder(self) -> bool:
        return has_encoder(self.options)

    def require_decoder(self) -> None:
        if not has_decoder(self.options):
            raise TokrtlError(f"the core in {self.path} has no decoder: generate it with --decoder")

    def require_loading(self) -> None:
        if not self.build.loads:
            raise TokrtlError(
                f"the core in {self.path} has its tables in ROM, and takes no image: "
                "generate it with --tables load or axi"
            )

    def files_ending(self, suffix: str) -> list[str]:
        return [file for file in self.files if file.endswith(suffix)]

    @classmethod
    def open(cls, directory: PathLike, *, whole: bool = True) -> Self:
        """Reads the manifest. Unless `whole` is off, every file that it lists must be there."""
        path = Path(directory)
        with explained(f"open {path}"):
            if not (path / MANIFEST).exists():
                lack = f"has no {MANIFEST}" if path.exists() else "does not exist"
                raise TokrtlError(f"{path} {lack}: expected a folder from `tokrtl generate`")
            folder = cls._from_manifest(path)
            for file in folder.files if whole else ():
                if not (path / file).is_file() or not (path / file).stat().st_size:
                    raise TokrtlError(f"{path / file} is missing or empty: generate the core again")
        return folder

    @classmethod
    def _from_manifest(cls, path: Path) -> Self:
        match parse_json(read_file(path / MANIFEST), str(path / MANIFEST)):
            case {"generator": "tokrtl", "format_version": int(new)} if new > FORMAT_VERSION:
                raise TokrtlError(f"{path} has format version {new}: it needs a newer tokrtl")
            case {
                "generator": "tokrtl",
                "name": str(name),
                "files": list(files),
                "stages": list(stages),
                "options": dict(options),
                "source": {"sha256": dict(hashes)},
            } as manifest if are_options(options) and (loading := _loading(manifest)):
                # These names reach Verilog and tool scripts, and a manifest is anyone's to edit.
                check_name(name)
                words = (*files, *stages, *hashes)
                if all(re.fullmatch(r"\w+(\.\w+)?", str(word), re.ASCII) for word in words):
                    return cls(
                        path=path,
                        name=name,
                        files=list(map(str, files)),
                        stages=stages,
                        options=cast(Options, options),
                        source_files=list(hashes),
                        **loading,
                    )
        raise TokrtlError(f"{path / MANIFEST} is damaged, or was not written by tokrtl")


def _loading(manifest: Any) -> dict[str, Any] | None:
    """What `Folder` has from format 2 on, or None if that is damaged."""
    match manifest.get("core_id", 0), manifest.get("image", {"sizes": {}, "layout": 0}):
        case int(core_id), {"sizes": dict(sizes), "layout": int(layout)} if core_id >> 32 == 0:
            if all(type(size) is int and 0 <= size <= MAX_SIZE for size in sizes.values()):
                return {"core_id": core_id, "sizes": sizes, "layout_checksum": layout}
    return None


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
