"""`write_image`: another vocabulary's tables, for a core that loads them."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack, cast

from ..golden.errors import TokrtlError
from ..golden.readers.presets import BEFORE_FORMAT_5
from ..golden.settings import Settings
from ..hdl.config import Options
from ..hdl.fingerprint import fingerprint
from ..hdl.hardware import Pipelines
from ..hdl.packing.image import MAGIC
from ..hdl.packing.record import LayoutRecord
from ..hdl.packing.store import OtherVocabularyStore, OwnVocabularyStore
from ..paths import PathLike, explained, is_among, read_file, replace_file
from ..sim.progress import log
from ..sources.about import About
from ..sources.finding import stored_in
from ..sources.formats import FILE_SUFFIXES
from ..sources.source import Source, load_source, own_vocabulary
from .manifest import Folder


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
    path = Path(output or f"{name.stem if name.suffix.lower() in FILE_SUFFIXES else name.name}.img")
    _check_output(path, folder, Path(source))
    data = image_of(folder, vocabulary)
    replace_file(path, data)
    return Image(
        path=str(path),
        bytes=len(data),
        core_id=folder.core_id,
        vocabulary_id=vocabulary.vocabulary_id,
    )


def _check_output(path: Path, folder: Folder, source: Path) -> None:
    """Only an image is replaced, so no file that went into the new one can be, by any name."""
    with explained(f"write {path}"):
        cores = [folder]
        with suppress(TokrtlError):
            cores.append(Folder.open(source, whole=False))
        for core in cores:
            if is_among(path, (core.path / file for file in core.files)):
                raise TokrtlError(
                    f"{path} is one of the own files of {core.path}: choose another with -o"
                )
        if not path.is_file():
            return
        with path.open("rb") as file:
            start = file.read(4)
    if start and int.from_bytes(start, "little") != MAGIC:
        raise TokrtlError(f"{path} is no image, and would be lost: choose another file with -o")


def other_vocabulary(folder: Folder, source: PathLike, settings: Options) -> Source:
    folder.require_loading()
    options = folder.options
    regex = BEFORE_FORMAT_5.get(options.get("pattern", ""))
    if regex and About.among(stored_in(folder).files).is_before_format_5:
        options = options | {"pattern": regex}
    return load_source(source, settings, core_options=options)


def image_of(folder: Folder, vocabulary: Source) -> bytes:
    """Packs tables, and makes no logic. What an image does not carry must be the core's own."""
    log.info("Building the tables")
    own = own_vocabulary(folder)
    core, record = _as_generated(folder, own)
    other = core
    if (vocabulary.spec, vocabulary.decoding) != (own.spec, own.decoding):
        store = OtherVocabularyStore(record, uses_axi=folder.build.uses_axi)
        try:
            _check_steps(own, vocabulary)
            other = _in_the_same_pass(vocabulary, own).pipelines(store)
            _check_stages(core, other)
        except TokrtlError as error:
            raise TokrtlError(f"this vocabulary does not fit {folder.path}: {error}") from None
    return other.image_layout(record.order).image(folder.core_id, vocabulary.vocabulary_id)


def _as_generated(folder: Folder, own: Source) -> tuple[Pipelines, LayoutRecord]:
    """The core's stages, and the whole record of its layout.

    They are trusted only if they give the image that the core came with. For a folder of format 2,
    whose manifest has little but sizes, that is the only evidence of its layout.
    """
    store = OwnVocabularyStore(folder.record, uses_axi=folder.build.uses_axi)
    try:
        core = own.pipelines(store)
    except TokrtlError as error:
        raise TokrtlError(
            f"the manifest in {folder.path} does not suit its source: {error}"
        ) from None
    layout = core.image_layout(store.record.order)
    if not layout.reproduces(read_file(folder.image), folder.core_id, own.vocabulary_id):
        raise TokrtlError(
            f"the core's own vocabulary does not give {folder.image}, so an image for it could be "
            "wrong. If that file and the manifest are as they were written, generate the core again"
        )
    return core, store.record


def _in_the_same_pass(other: Source, own: Source) -> Source:
    """With no normalizer, either pass for added tokens can do the work of the other."""
    spec = other.spec
    if spec.normalizer or any(s.raw_tokens and s.normalized_tokens for s in (spec, own.spec)):
        return other
    tokens = spec.raw_tokens + spec.normalized_tokens
    raw, normalized = (tokens, ()) if own.spec.raw_tokens else ((), tokens)
    return replace(other, spec=replace(spec, raw_tokens=raw, normalized_tokens=normalized))


def _check_steps(own: Source, other: Source) -> None:
    """The differences that are quick to find."""
    if own.spec.model_name != other.spec.model_name:
        raise TokrtlError(f"it is {other.spec.model_name}, and the core is {own.spec.model_name}")
    for steps in ("normalizer", "pre_tokenizer"):
        if bool(getattr(own.spec, steps)) != bool(getattr(other.spec, steps)):
            raise TokrtlError(f"only one of them has a {steps}")


def _check_stages(core: Pipelines, other: Pipelines) -> None:
    if list(core.stages) != list(other.stages):
        mine, theirs = (", ".join(pipelines.stages) for pipelines in (core, other))
        raise TokrtlError(f"its stages are {theirs}, and the core's are {mine}")
    for name, stage in core.stages.items():
        if fingerprint(stage) != fingerprint(other.stages[name]):
            raise TokrtlError(f"its stage {name} is not the core's")
