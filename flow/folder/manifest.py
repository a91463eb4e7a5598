"""Opens a generated folder, by its manifest."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

from ..golden.errors import TokrtlError
from ..golden.files import parse_json
from ..golden.options import are_among
from ..hdl.config import ALL_OPTIONS, Build, Options, build_of
from ..hdl.packing.record import LayoutRecord
from ..modules import modules_of
from ..paths import PathLike, explained, read_file
from ..sim.module import AnyModule
from .changes import check_rom_sizes, check_unchanged
from .earlier import migrated
from .names import check_name

MANIFEST = "manifest.json"
FORMAT_VERSION = 5


@dataclass(frozen=True, kw_only=True)
class Folder:
    path: Path
    name: str
    format_version: int
    files: list[str]
    stages: list[str]
    options: Options
    source_files: list[str]
    hashes: dict[str, str]
    """Of each file, by its path in the folder. Formats 1 and 2 have only the source's."""
    core_id: int
    """0 in format 1."""
    record: LayoutRecord
    """Of the tables that are loaded. With ROMs it is empty."""
    lane_stages: tuple[str, ...] = ()
    """Those of one lane. An earlier release did not list them."""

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
        return verilog_among(self.files, self.name)

    @property
    def build(self) -> Build:
        return build_of(self.options)

    @property
    def modules(self) -> list[AnyModule]:
        return modules_of(self.build)

    def module(self, name: str | None = None) -> AnyModule:
        """The top module of that name, or with none the first."""
        for module in self.modules:
            if name in (None, module.name):
                return module
        raise TokrtlError(f"the core in {self.path} has no {name}: generate it with --{name}")

    @property
    def has_module_for_both(self) -> bool:
        """A folder from an earlier release may have an encoder and a decoder, and lack it."""
        return f"{self.name}_both.v" in self.files

    def require_loading(self) -> None:
        if self.build.uses_flash:
            raise TokrtlError(
                f"the core in {self.path} has --tables flash, and is built for its own vocabulary "
                "alone: generate a core for the other one"
            )
        if not self.build.loads:
            raise TokrtlError(
                f"the core in {self.path} has its tables in ROM, and takes no image: "
                "generate it with --tables load or axi"
            )

    def files_ending(self, suffix: str) -> list[str]:
        return [file for file in self.files if file.endswith(suffix)]

    @classmethod
    def open(cls, directory: PathLike, *, whole: bool = True) -> Self:
        """Reads the manifest. Unless `whole` is off, it checks every file that is listed there."""
        path = Path(directory)
        with explained(f"open {path}"):
            if not (path / MANIFEST).exists():
                lack = f"has no {MANIFEST}" if path.exists() else "does not exist"
                raise TokrtlError(f"{path} {lack}: expected a folder from `tokrtl generate`")
            folder = cls._from_manifest(path)
            if whole:
                folder._check_files()
        return folder

    def _check_files(self) -> None:
        for path in (self.path / file for file in self.files):
            if not path.is_file() or not path.stat().st_size:
                raise TokrtlError(f"{path} is missing or empty: generate the core again")
        check_unchanged(self.path, self.hashes)
        if self.hashes.keys().isdisjoint(self.files):
            check_rom_sizes(self.path, self.verilog)

    def check_source(self) -> None:
        """For a command that reads nothing else."""
        others = self.hashes.keys() - self.files
        check_unchanged(self.path, {file: self.hashes[file] for file in sorted(others)})

    @classmethod
    def _from_manifest(cls, path: Path) -> Self:
        match parse_json(read_file(path / MANIFEST), str(path / MANIFEST)):
            case {"generator": "tokrtl", "format_version": int(new)} if new > FORMAT_VERSION:
                raise TokrtlError(f"{path} has format version {new}: it needs a newer tokrtl")
            case {
                "generator": "tokrtl",
                "format_version": int(format_version),
                "name": str(name),
                "files": list(files),
                "stages": list(stages),
                "options": dict(options),
                "source": {"sha256": dict(hashes)},
            } as manifest if are_among(ALL_OPTIONS, options):
                # These names reach Verilog and tool scripts, and a manifest is anyone's to edit.
                check_name(name)
                in_lane = manifest.get("lane_stages", [])
                in_lane = in_lane if isinstance(in_lane, list) else ["?"]
                words = (*files, *stages, *in_lane, *hashes)
                are_plain = all(re.fullmatch(r"\w+(\.\w+)?", str(word), re.ASCII) for word in words)
                core_id, record = manifest.get("core_id", 0), _record_in(manifest, format_version)
                own = manifest.get("sha256") if format_version >= 3 else {}
                has_hashes = isinstance(own, dict) and (
                    format_version < 3 or own.keys() == {*map(str, files)}
                )
                has_id = type(core_id) is int and core_id >> 32 == 0
                if are_plain and record and has_id and has_hashes:
                    source = path / f"{name}_source"
                    return cls(
                        path=path,
                        name=name,
                        format_version=format_version,
                        files=list(map(str, files)),
                        stages=stages,
                        options=migrated(cast(Options, options), format_version, source),
                        source_files=list(hashes),
                        hashes=own | {f"{name}_source/{file}": h for file, h in hashes.items()},
                        core_id=core_id,
                        record=record,
                        lane_stages=tuple(map(str, in_lane)),
                    )
        raise TokrtlError(f"{path / MANIFEST} is damaged, or was not written by tokrtl")


def verilog_among(files: Iterable[str], name: str) -> list[str]:
    """That of the core `name` itself: no bench, and no module for one family's pins."""
    others = re.compile(rf"{name}_((\w+_)?tb|pins_\w+)\.v")
    return [file for file in files if file.endswith(".v") and not others.fullmatch(file)]


def _record_in(manifest: Mapping[str, Any], format_version: int) -> LayoutRecord | None:
    if "image" not in manifest:
        return LayoutRecord()
    return LayoutRecord.from_json(manifest["image"], format_version)
