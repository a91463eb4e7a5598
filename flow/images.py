"""`write_image`: another vocabulary's tables, for a core that loads them."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack, cast

from .folder import Folder
from .golden.errors import TokrtlError
from .golden.settings import Settings
from .hdl.convert import to_rtlil
from .hdl.hardware import Hardware
from .options import Options
from .paths import PathLike, explained
from .sim.progress import log
from .source import FILE_SUFFIXES, Source, load_source


@dataclass(frozen=True, kw_only=True)
class Image:
    path: str
    bytes: int
    core_id: int
    vocabulary_id: int


def write_image(
    directory: PathLike,
    source: PathLike,
    output: PathLike | None = None,
    **settings: Unpack[Settings],
) -> Image:
    """Writes the tables of `source` for the core in `directory`, or says why it cannot take them.

    `output` is by default named after the source, in the working directory. The core's own options
    apply; `settings` are for those that belong to a vocabulary, such as `special` and `pad_id`.
    """
    folder = Folder.open(directory)
    vocabulary = other_vocabulary(folder, source, cast(Options, settings))
    name = Path(os.path.abspath(source))  # noqa: PTH100 (a link keeps its own name)
    path = Path(output or f"{name.stem if name.suffix in FILE_SUFFIXES else name.name}.img")
    if path.resolve() in {(folder.path / file).resolve() for file in folder.files}:
        raise TokrtlError(f"{path} is one of the core's own files: choose another with -o")
    data = image_of(folder, vocabulary)
    with explained(f"write {path}"):
        path.write_bytes(data)
    return Image(
        path=str(path),
        bytes=len(data),
        core_id=folder.core_id,
        vocabulary_id=vocabulary.vocabulary_id,
    )


def other_vocabulary(folder: Folder, source: PathLike, settings: Options) -> Source:
    folder.require_loading()
    return load_source(source, settings, core_options=folder.options)


def image_of(folder: Folder, vocabulary: Source) -> bytes:
    log.info("Building the tables")
    own = load_source(folder.source, folder.options)
    try:
        core = own.hardware(sizes=folder.sizes)
        if core.layout.checksum != folder.layout_checksum:
            raise TokrtlError("its tables are not those of its source")
    except TokrtlError as error:
        raise TokrtlError(f"the manifest in {folder.path} is damaged: {error}") from None
    if (vocabulary.spec, vocabulary.decoding) == (own.spec, own.decoding):
        return core.layout.image(folder.core_id, vocabulary.vocabulary_id)
    try:
        _check_steps(own, vocabulary)
        other = _in_the_same_pass(vocabulary, own).hardware(sizes=folder.sizes)
        _check_logic(core, other)
    except TokrtlError as error:
        raise TokrtlError(f"this vocabulary does not fit {folder.path}: {error}") from None
    return other.layout.image(folder.core_id, vocabulary.vocabulary_id)


def _in_the_same_pass(other: Source, own: Source) -> Source:
    """With no normalizer, either pass for added tokens can do the work of the other."""
    spec = other.spec
    if spec.normalizer or any(s.raw_tokens and s.normalized_tokens for s in (spec, own.spec)):
        return other
    raw, normalized = (spec.added_tokens, ()) if own.spec.raw_tokens else ((), spec.added_tokens)
    return replace(other, spec=replace(spec, raw_tokens=raw, normalized_tokens=normalized))


def _check_steps(own: Source, other: Source) -> None:
    """The differences that are quick to find."""
    if own.spec.model_name != other.spec.model_name:
        raise TokrtlError(f"it is {other.spec.model_name}, and the core is {own.spec.model_name}")
    for steps in ("normalizer", "pre_tokenizer"):
        if bool(getattr(own.spec, steps)) != bool(getattr(other.spec, steps)):
            raise TokrtlError(f"only one of them has a {steps}")


def _check_logic(core: Hardware, other: Hardware) -> None:
    """What an image does not carry must be the same: every gate, and every word of ROM."""
    if list(core.stages) != list(other.stages):
        mine, theirs = (", ".join(hardware.stages) for hardware in (core, other))
        raise TokrtlError(f"its stages are {theirs}, and the core's are {mine}")
    for name in core.stages:
        if _logic_of(core, name) != _logic_of(other, name):
            raise TokrtlError(f"its stage {name} is not the core's")


def _logic_of(hardware: Hardware, name: str) -> object:
    platform = hardware.platform("core")
    stage = hardware.stages[name]
    platform.loaded = [
        table for table in platform.loaded if any(table is t for t in stage.contents)
    ]
    shapes = [(table.name, table.width, len(table.words)) for table in stage.contents]
    return shapes, to_rtlil(stage, name, platform), platform.roms
