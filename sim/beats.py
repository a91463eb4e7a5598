"""Documents as bus beats and stage items, and back."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..golden.model import Part
from ..hdl.items import BYTE_BEAT, ID_BEAT, ITEM, Kind
from .design import Document, Packet

Payloads = NDArray[np.int64]

TEXT, ID, END = (Kind[name].value for name in ("TEXT", "ID", "END"))  # type: ignore[misc]


def _field(layout: Any, name: str, payload: Any) -> Any:
    return payload >> layout[name].offset & (1 << layout[name].width) - 1


def _pack(layout: Any, **fields: Any) -> Any:
    return sum(value << layout[name].offset for name, value in fields.items())


def input_beats(documents: Sequence[Document]) -> Payloads:
    """A beat for each byte; an empty document is one beat with no byte."""
    lengths = np.array([max(1, len(document.data)) for document in documents], dtype=np.int64)
    text = b"".join(document.data or b"\0" for document in documents)
    beats = np.frombuffer(text, dtype=np.uint8).astype(np.int64)
    kept = np.array([bool(document.data) for document in documents], dtype=np.int64)
    users = np.array([document.user for document in documents], dtype=np.int64)
    ends = np.cumsum(lengths)
    beats |= np.repeat(_pack(BYTE_BEAT, keep=kept), lengths)
    beats[ends - lengths] |= _pack(BYTE_BEAT, user=users)
    beats[ends - 1] |= _pack(BYTE_BEAT, last=1)
    return beats


def output_packets(beats: Payloads) -> list[Packet]:
    ids, kept, status = (_field(ID_BEAT, name, beats) for name in ("data", "keep", "user"))
    packets = []
    start = 0
    for end in (np.flatnonzero(_field(ID_BEAT, "last", beats)) + 1).tolist():
        packets.append(Packet(ids[start:end][kept[start:end] == 1].tolist(), int(status[end - 1])))
        start = end
    return packets


def items_of(parts: Sequence[Part], document: Document, status: int) -> list[int]:
    """The items that carry one stage's output for a document."""
    items = []
    for part in parts:
        if isinstance(part, int):
            items.append(_pack(ITEM, value=part, kind=ID))
        else:
            values = map(ord, part) if isinstance(part, str) else part
            items += [_pack(ITEM, value=value, first=n == 0) for n, value in enumerate(values)]
    items.append(_pack(ITEM, value=status, kind=END))
    return [item | _pack(ITEM, options=document.user) for item in items]


def is_end(item: int) -> bool:
    return bool(_field(ITEM, "kind", item) == END)


def meaning(items: Iterable[int]) -> list[tuple[int, int, bool]]:
    """The kind, value and piece start of each item, with the bits that carry nothing left out."""
    meant = []
    after_text = False
    for item in items:
        kind, value, first = (_field(ITEM, name, item) for name in ("kind", "value", "first"))
        is_text = kind == TEXT
        meant.append((kind, value, is_text and bool(first or not after_text)))
        after_text = is_text
    return meant
