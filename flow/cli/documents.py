"""Reads the documents and the ids in users' files."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from ..golden.errors import TokrtlError
from ..golden.files import parse_json
from ..paths import read_file
from ..sim.progress import log


def read_documents(
    path: Path, *, lines: bool
) -> Iterator[tuple[str, str | bytes | tuple[str, str]]]:
    """Each document of a file, after a label that says where it is."""
    data = read_file(path).removeprefix(codecs.BOM_UTF8)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        log.warning("%s looks like UTF-16. Its bytes go to the core as they are, as UTF-8.", path)
    is_jsonl = path.suffix.lower() == ".jsonl"
    if not (lines or is_jsonl):
        if b"\r\n" in data:
            log.warning("%s has CRLF line ends. They are part of the text, and have ids.", path)
        yield str(path), data
        return
    rows = data.replace(b"\r\n", b"\n").rstrip(b"\n")
    for number, row in enumerate(rows.split(b"\n") if rows else [], 1):
        label = f"{path}, line {number}"
        if not is_jsonl:
            yield label, row
        elif row.strip():
            yield label, _text_field(parse_json(row, label), label)


def _text_field(record: object, label: str) -> str | tuple[str, str]:
    match record:
        case {"text": str(text), "text_pair": str(pair)}:
            return text, pair
        case {"text_pair": pair} if not isinstance(pair, str | None):
            raise TokrtlError(f'{label} has no string in its field "text_pair"')
        case {"text": str(text)}:
            return text
    raise TokrtlError(f'{label} has no string in a field "text"')


def parse_ids(line: str, label: str) -> list[int]:
    """Numbers with white space or commas between them, perhaps in brackets."""
    words = line.strip().removeprefix("[").removesuffix("]").replace(",", " ").split()
    for word in words:
        if not re.fullmatch("[0-9]{1,10}", word):
            raise TokrtlError(f"{label} has {word!r:.30}, which is not an id")
    return list(map(int, words))
