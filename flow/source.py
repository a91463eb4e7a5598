"""Finds the files that a SOURCE stands for, and reads them."""

import os
from dataclasses import dataclass
from pathlib import Path

from .folder import MANIFEST, Folder
from .golden.errors import TokrtlError
from .golden.files import parse_json
from .golden.reference import Reference
from .golden.spec import Spec
from .golden.tokenizer_json import read_tokenizer_json
from .golden.vocab_merges import read_vocab_merges
from .paths import PathLike, explained, read_file

FORMATS = (("tokenizer.json",), ("vocab.json", "merges.txt"))
"""The files of each format, in order of preference."""

FILE_SUFFIXES = (".json", ".txt", ".model", ".bin", ".tiktoken")


@dataclass(frozen=True)
class Source:
    spec: Spec
    reference: Reference
    files: dict[str, bytes]
    """What was read, under the format's own file names."""


def load_spec(source: PathLike) -> Spec:
    """Reads a tokenizer from a file, a folder, a generated folder or a Hugging Face Hub name."""
    return load_source(source).spec


def load_source(source: PathLike) -> Source:
    if not os.fspath(source):
        raise TokrtlError("the source's name is empty")
    path = Path(source)
    with explained(f"read {path}"):
        if path.is_dir():
            return _read(_in_folder(path))
        if path.exists() or not _may_be_hub_name(source):
            return _read_file(path)
    from .hub import download  # slow to import, and seldom needed

    return _read(download(os.fspath(source), FORMATS))


def _may_be_hub_name(source: PathLike) -> bool:
    return (
        isinstance(source, str)
        and source.count("/") <= 1
        and not source.startswith(("/", ".", "~"))
        and not source.endswith(FILE_SUFFIXES)
    )


def _in_folder(folder: Path) -> list[Path]:
    for names in FORMATS:
        if (folder / names[0]).exists():
            return [folder / name for name in names]
    if (folder / MANIFEST).exists():
        return _in_folder(Folder.open(folder, whole=False).source)
    raise TokrtlError(f"{folder} holds no tokenizer.json, and no vocab.json with merges.txt")


def _read_file(path: Path) -> Source:
    """A single file is told by its content, since people rename them."""
    data = read_file(path)
    if path.name == "merges.txt":
        return _read([path.with_name("vocab.json"), path])
    try:
        content = parse_json(data, str(path))
    except TokrtlError as error:
        raise TokrtlError(f"{error}; expected a tokenizer.json or a vocab.json") from None
    if isinstance(content, dict) and content and all(type(v) is int for v in content.values()):
        return _parse(str(path), data, read_file(path.with_name("merges.txt")))
    return _parse(str(path), data)


def _read(paths: list[Path]) -> Source:
    return _parse(str(paths[0]), *map(read_file, paths))


def _parse(name: str, *contents: bytes) -> Source:
    if len(contents) == 1:
        return Source(*read_tokenizer_json(contents[0], name), {"tokenizer.json": contents[0]})
    return Source(*read_vocab_merges(*contents), dict(zip(FORMATS[1], contents, strict=True)))
