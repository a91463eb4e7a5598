"""A tokenizer as it was read, with the options that apply to it."""

import os
import zlib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Unpack, cast

from ..constraints.targets import find_target
from ..folder.manifest import MANIFEST, Folder
from ..golden.decoding import Decoding
from ..golden.errors import TokrtlError
from ..golden.options import check_types, checked
from ..golden.readers.decoders import read_decoding
from ..golden.readers.rank_file import RANKS, RULES
from ..golden.readers.vocab_txt import CONFIG
from ..golden.reference import Reference
from ..golden.settings import RANK_FILE, SETTINGS, WORD_LIST, Settings, apply_settings
from ..golden.spec import Spec
from ..hdl.config import (
    ALL_OPTIONS,
    Build,
    Options,
    among,
    build_of,
    limits_of,
    refuse_hardware_options,
    settings_of,
)
from ..hdl.hardware import Hardware
from ..hdl.packing.store import Store
from ..hdl.pipeline import Pipelines
from ..paths import PathLike, explained
from .formats import WORDS, find_files, read_files, source_files_in

OWN_FILES = {WORD_LIST: WORDS, RANK_FILE: RANKS}
"""The file by which each kind of source that has options of its own is known."""
FOR_ONE_FORMAT = {name: option for name, option in SETTINGS.items() if option.only_for}


@dataclass(frozen=True, kw_only=True)
class Source:
    spec: Spec
    read: Spec
    """As the files have it, before any option."""
    reference: Reference
    files: dict[str, bytes]
    """What was read, under the format's own file names."""
    options: Options
    decoding: Decoding | None

    @property
    def vocabulary_id(self) -> int:
        return zlib.crc32(b"".join(self.files.values()))

    def hardware(self, build: Build | None = None) -> Hardware:
        limits, build = limits_of(self.options), build or build_of(self.options)
        blocks = find_target(build.target).family.blocks if build.target else None
        return Hardware(self.spec, self.decoding, limits, build, blocks)

    def pipelines(self, store: Store) -> Pipelines:
        limits, build = limits_of(self.options), build_of(self.options)
        return Pipelines.of(self.spec, self.decoding, limits, build, store)


def load_spec(source: PathLike, **settings: Unpack[Settings]) -> Spec:
    """Reads a tokenizer from a file, a folder, a Hub name or a tiktoken encoding's name.

    `settings` are the options of `generate` that change ids. A spec holds nothing of the hardware,
    so the others are refused, and those of a generated folder are left out.
    """
    check_types(ALL_OPTIONS, settings)
    refuse_hardware_options(settings, allowed=SETTINGS, taker="load_spec")
    found = load_source(source, cast(Options, settings))
    return replace(found.spec, read_decoding=partial(read_decoding, found.reference))


def own_vocabulary(folder: Folder) -> Source:
    """The one that the core in `folder` was generated from."""
    return load_source(folder.source, folder.options)


def load_source(
    source: PathLike, options: Options, *, core_options: Options | None = None
) -> Source:
    """A generated folder brings its own options, which `options` override.

    A source for a core that exists takes that one's `core_options`, but for what it sets itself.
    """
    check_types(ALL_OPTIONS, options)
    if not os.fspath(source):
        raise TokrtlError("the source's name is empty")
    path = Path(source)
    with explained(f"read {path}"):
        if path.is_dir() and not source_files_in(path) and (path / MANIFEST).exists():
            folder = Folder.open(path, whole=False)
            folder.check_source()
            stored = (
                folder.options if core_options is None else among(FOR_ONE_FORMAT, folder.options)
            )
            path, options = folder.source, overridden(stored, options)
        files, name = find_files(path, source)
    if core_options is not None:
        is_bare = RULES not in files and CONFIG not in files
        unfit = {
            key
            for key, option in FOR_ONE_FORMAT.items()
            if not (is_bare and OWN_FILES[option.only_for] in files)
        }
        options = among(core_options.keys() - unfit, core_options) | options

    checked(ALL_OPTIONS, options)
    if target := options.get("target"):
        find_target(target)
    settings = settings_of(options)
    for key, option in FOR_ONE_FORMAT.items():
        if key in settings and OWN_FILES[option.only_for] not in files:
            raise TokrtlError(f"{option.flag} is for {option.only_for}: this source sets its own")
    read, reference = read_files(files, name, settings)
    spec = apply_settings(read, reference, settings)
    decoding = read_decoding(reference) if build_of(options).has_decoder else None
    return Source(
        spec=spec, read=read, reference=reference, files=files, options=options, decoding=decoding
    )


def overridden(stored: Options, given: Options) -> Options:
    """Turning an option off also drops the stored ones that refine it."""
    turned_off = {name for name, value in given.items() if ALL_OPTIONS[name].is_off(value)}
    kept = {name for name in stored if ALL_OPTIONS[name].refines not in turned_off}
    return among(kept, stored) | given
