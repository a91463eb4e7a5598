"""The keys and values at the start of a GGUF file. The weights behind them are never read.

The reader of the `gguf` package takes a minute for a large vocabulary, and believes every count in
a damaged file. This one checks each count before it reads.
"""

import struct
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from gguf import GGUFValueType
from numpy.typing import NDArray

from ...errors import TokrtlError, UnsupportedError

MAGIC = b"GGUF"
MAX_HEADER_BYTES = 256 << 20
MAX_KEYS, MAX_VALUES = 1 << 16, 1 << 24

NUMBERS = {
    GGUFValueType.UINT8: "<u1",
    GGUFValueType.INT8: "<i1",
    GGUFValueType.UINT16: "<u2",
    GGUFValueType.INT16: "<i2",
    GGUFValueType.UINT32: "<u4",
    GGUFValueType.INT32: "<i4",
    GGUFValueType.UINT64: "<u8",
    GGUFValueType.INT64: "<i8",
    GGUFValueType.FLOAT32: "<f4",
    GGUFValueType.FLOAT64: "<f8",
    GGUFValueType.BOOL: "?",
}
"""Each type of number, as numpy names it."""

Value = TypeVar("Value")


class _Entry(NamedTuple):
    value: Any
    """An array of numbers is numpy's, since most are never looked at."""
    stored: memoryview
    """The bytes of the key and the value."""


class _Parser:
    """Reads a header once, from its start."""

    def __init__(self, data: Any, name: str) -> None:
        self._data, self._name = memoryview(data), name
        self._at = len(MAGIC)
        self._values_left = MAX_VALUES

    def entries(self) -> dict[str, _Entry]:
        version, _tensors, keys = struct.unpack("<IQQ", self._take(20))
        if version not in (2, 3):
            kind = "a big-endian GGUF file" if version > 0xFFFF else f"GGUF version {version}"
            raise UnsupportedError(kind)
        if keys > MAX_KEYS:
            raise self._damaged(f"it claims to have {keys:,} keys")
        entries = {}
        for _ in range(keys):
            start, key = self._at, self._key()
            value = self._value(self._type())
            if key in entries:
                raise self._damaged(f"it has the key {key!r:.60} twice")
            entries[key] = _Entry(value, self._data[start : self._at])
        return entries

    def _key(self) -> str:
        try:
            return self._string().decode()
        except UnicodeDecodeError:
            raise self._damaged("one of its keys is not UTF-8") from None

    def _type(self) -> GGUFValueType:
        number = self._integer(4)
        try:
            return GGUFValueType(number)
        except ValueError:
            raise self._damaged(f"{number} is no type of value") from None

    def _value(self, kind: GGUFValueType) -> Any:
        if kind == GGUFValueType.STRING:
            return self._text()
        if kind == GGUFValueType.ARRAY:
            return self._array()
        return self._numbers(kind, 1).item()

    def _array(self) -> list[str] | NDArray[Any]:
        kind, count = self._type(), self._integer(8)
        self._values_left -= count
        if self._values_left < 0 or kind == GGUFValueType.ARRAY:
            raise self._damaged(f"it claims {count:,} values of {kind.name}")
        if kind == GGUFValueType.STRING:
            self._check_room(self._at + 8 * count)  # for their lengths alone
            return [self._text() for _ in range(count)]
        return self._numbers(kind, count)

    def _text(self) -> str:
        """llama.cpp ends a string at its first NUL. Bytes that are no UTF-8 become surrogates."""
        return self._string().partition(b"\0")[0].decode(errors="surrogateescape")

    def _string(self) -> bytes:
        """As `_take(_integer(8))`, but quicker: a header has up to a million strings."""
        start = self._at + 8
        self._check_room(start)
        self._at = start + struct.unpack_from("<Q", self._data, self._at)[0]
        self._check_room(self._at)
        return self._data[start : self._at].tobytes()

    def _numbers(self, kind: GGUFValueType, count: int) -> NDArray[Any]:
        dtype = np.dtype(NUMBERS[kind])
        return np.frombuffer(self._take(dtype.itemsize * count), dtype)

    def _integer(self, size: int) -> int:
        return int.from_bytes(self._take(size), "little")

    def _take(self, size: int) -> memoryview:
        start, self._at = self._at, self._at + size
        self._check_room(self._at)
        return self._data[start : self._at]

    def _check_room(self, end: int) -> None:
        if end > len(self._data):
            raise TokrtlError(
                f"{self._name} is truncated or damaged: it has {len(self._data):,} bytes, and its "
                f"header claims at least {end:,}"
            )
        if end > MAX_HEADER_BYTES:
            raise TokrtlError(f"{self._name} claims a header of over {MAX_HEADER_BYTES >> 20} MiB")

    def _damaged(self, how: str) -> TokrtlError:
        return TokrtlError(f"{self._name} is damaged: {how}")


def vocabulary_of(path: Path) -> bytes:
    """A GGUF file with no tensors, and only the keys that llama.cpp needs to tokenize."""
    entries = _Parser(np.memmap(path, mode="r"), str(path)).entries()
    wanted = ["tokenizer.", "general.architecture", "general.name"]
    if architecture := entries.get("general.architecture"):
        wanted.append(f"{architecture.value}.")
    kept = (entry for key, entry in entries.items() if key.startswith(tuple(wanted)))
    return _file_of([bytes(entry.stored) for entry in kept])


def asking_for_bos(data: bytes) -> bytes:
    """The same file, but that it puts the id 0 before every text."""
    entries = _Parser(data, "the GGUF file").entries()
    stored = {key: bytes(entry.stored) for key, entry in entries.items()}
    for key, kind, value in (
        ("tokenizer.ggml.add_bos_token", GGUFValueType.BOOL, b"\1"),
        ("tokenizer.ggml.bos_token_id", GGUFValueType.UINT32, bytes(4)),
    ):
        stored[key] = struct.pack(f"<Q{len(key)}sI", len(key), key.encode(), kind) + value
    return _file_of(list(stored.values()))


def _file_of(entries: list[bytes]) -> bytes:
    header = MAGIC + struct.pack("<IQQ", 3, 0, len(entries)) + b"".join(entries)
    return header + bytes(-len(header) % 32)


class Header:
    """A key with no dot in its name is one of `tokenizer.ggml`."""

    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        self._entries = _Parser(data, name).entries()

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def get(self, key: str, default: Value) -> Value:
        """The value must have the type of `default`."""
        key = key if "." in key else f"tokenizer.ggml.{key}"
        if key not in self._entries:
            return default
        value = self._entries[key].value
        if isinstance(value, np.ndarray):
            value = value.tolist()
        if not isinstance(value, type(default)):
            raise TokrtlError(f"{self.name} is damaged: {key} is no {type(default).__name__}")
        return value

    def array(self, key: str, kind: Any) -> list[Any]:
        """Empty if there is none."""
        values: list[Any] = self.get(key, [])
        if values and not isinstance(values[0], kind):
            raise TokrtlError(f"{self.name} is damaged: its {key} are of the wrong type")
        return values
