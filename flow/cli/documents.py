"""Reads the documents and the ids in users' files."""

import codecs
import io
import os
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

from ..golden.errors import TokrtlError
from ..golden.files import parse_json, parse_text
from ..paths import read_file
from ..run.inputs import Given, conversation_of
from ..run.lazy import Lazy
from ..sim.progress import log


class Documents:
    """Those in `files`, or else `texts`. Only the files' bytes are kept, however many they hold."""

    def __init__(
        self, files: Sequence[Path] | None, texts: Sequence[str] | None, *, lines: bool
    ) -> None:
        if bool(files) == bool(texts):
            raise TokrtlError("give either files or --text")
        self._files = [_File(path, lines=lines) for path in files or ()]
        self._texts = texts or ()
        self.all: Collection[Given] = Lazy(lambda: (given for _, given in self._labelled()))

    def labels(self) -> Iterator[str]:
        """Where each is."""
        return (label for label, _ in self._labelled())

    def label(self, number: int) -> str:
        return next(islice(self.labels(), number, None))

    def _labelled(self) -> Iterator[tuple[str, Given]]:
        for file in self._files:
            yield from file.documents()
        for number, text in enumerate(self._texts, 1):
            yield f"text {number}", os.fsencode(text)


class _File:
    def __init__(self, path: Path, *, lines: bool) -> None:
        data = read_file(path).removeprefix(codecs.BOM_UTF8)
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            log.warning("%s looks like UTF-16. Its bytes go to the core as UTF-8.", path)
        self._path, self._is_jsonl = str(path), path.suffix.lower() == ".jsonl"
        self._by_line = lines or self._is_jsonl
        if self._by_line:
            _check_lines(data, path, may_be_blank=not self._is_jsonl)
        elif b"\r\n" in data:
            log.warning("%s has CRLF line ends. They are part of the text, and have ids.", path)
        self._data = data

    def documents(self) -> Iterator[tuple[str, Given]]:
        if not self._by_line:
            yield self._path, self._data
            return
        for number, row in enumerate(_rows(self._data), 1):
            label = f"{self._path}, line {number}"
            if not self._is_jsonl:
                yield label, row
            elif row.strip():
                yield label, _text_field(parse_json(row, label), label)


def _rows(data: bytes) -> Iterator[bytes]:
    """The lines without their LF or CRLF, and without empty ones at the end."""
    empty = 0
    for line in io.BytesIO(data):
        if row := line[:-1].removesuffix(b"\r") if line.endswith(b"\n") else line:
            yield from [b""] * empty
            yield row
        empty = 0 if row else empty + 1


def _check_lines(data: bytes, path: Path, *, may_be_blank: bool) -> None:
    rows = list(islice((row for row in _rows(data) if may_be_blank or row.strip()), 2))
    if not rows:
        raise TokrtlError(f"{path} is empty: it has no line with anything on it")
    if len(rows) == 1 and b"\r" in rows[0]:
        raise TokrtlError(f"{path} has CR line ends: save it with LF or CRLF")


def read_id_lines(path: Path) -> list[tuple[str, str]]:
    """Each line of a file of ids, after a label that says where it is."""
    if not (rows := parse_text(read_file(path), str(path)).rstrip().splitlines()):
        raise TokrtlError(f"{path} is empty: it has no ids")
    return [(f"{path}, line {number}", row) for number, row in enumerate(rows, 1)]


def _text_field(record: object, label: str) -> Given:
    match record:
        case {"messages": _} if isinstance(record, dict):
            conversation_of(record, label)  # so that a fault is named with its line
            return record
        case {"text": str(text), "text_pair": str(pair)}:
            return text, pair
        case {"text_pair": pair} if not isinstance(pair, str | None):
            raise TokrtlError(f'{label} has no string in its field "text_pair"')
        case {"text": str(text)}:
            return text
    raise TokrtlError(f'{label} has no string in a field "text", and no "messages"')


def parse_ids(line: str, label: str) -> list[int]:
    """Numbers with white space or commas between them, perhaps in brackets."""
    words = line.strip().removeprefix("[").removesuffix("]").replace(",", " ").split()
    for word in words:
        if not re.fullmatch("[0-9]{1,10}", word):
            raise TokrtlError(f"{label} has {word!r:.30}, which is not an id")
    return list(map(int, words))
