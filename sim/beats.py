"""Documents as bus beats and stage items, and back."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..golden.finish import Token
from ..golden.model import Document, Output
from ..golden.text import origin_size
from ..hdl.items import BYTE_BEAT, ID_BEAT, ITEM, OPTIONS, OUTPUT, PADDING_BIT, TYPE_ID_BIT, Kind
from .design import Packet

Payloads = NDArray[np.int64]

TEXT, ID, END = (Kind[name].value for name in ("TEXT", "ID", "END"))  # type: ignore[misc]


def field_of(layout: Any, name: str, payload: Any) -> Any:
    return payload >> layout[name].offset & (1 << layout[name].width) - 1


def pack(layout: Any, **fields: Any) -> Any:
    return sum(value << layout[name].offset for name, value in fields.items())


def options_of(document: Document) -> list[int]:
    """The `tuser` of each of a document's packets."""
    bits = pack(OPTIONS, plain_text=document.plain_text, no_template=not document.template)
    return [bits] if document.pair is None else [bits | pack(OPTIONS, pair=1), bits]


def input_beats(documents: Sequence[Document]) -> Payloads:
    """A beat for each byte; an empty packet is one beat with no byte."""
    packets = [half for document in documents for half in document.halves]
    lengths = np.array([max(1, len(packet)) for packet in packets], dtype=np.int64)
    beats = np.frombuffer(b"".join(p or b"\0" for p in packets), dtype=np.uint8).astype(np.int64)
    kept = np.array(list(map(bool, packets)), dtype=np.int64)
    users = np.array([bits for d in documents for bits in options_of(d)], dtype=np.int64)
    ends = np.cumsum(lengths)
    beats |= np.repeat(pack(BYTE_BEAT, keep=kept), lengths)
    beats[ends - lengths] |= pack(BYTE_BEAT, user=users)
    beats[ends - 1] |= pack(BYTE_BEAT, last=1)
    return beats


def output_packets(beats: Payloads) -> list[Packet]:
    kept, last = (field_of(ID_BEAT, name, beats) == 1 for name in ("keep", "last"))
    ids, user = (field_of(ID_BEAT, name, beats[kept]) for name in ("data", "user"))
    statuses = field_of(ID_BEAT, "user", beats[last]) & 0xFF
    columns = [c.tolist() for c in (ids, user >> TYPE_ID_BIT & 1, ~user >> PADDING_BIT & 1)]
    spans = pairwise([0, *np.cumsum(kept)[last].tolist()])
    return [
        Packet(columns[0][start:end], status, columns[1][start:end], columns[2][start:end])
        for (start, end), status in zip(spans, statuses.tolist(), strict=True)
    ]


def items_of(output: Output, options: int) -> list[int]:
    """The items that carry one stage's output."""
    items = []
    for part in output.parts:
        if isinstance(part, Token):
            flags = {"padding": part.padding, "type_id": part.type_id}
            items.append(pack(OUTPUT, value=part.id, kind=ID, **flags))
        elif isinstance(part, int):
            items.append(pack(ITEM, value=part, kind=ID))
        else:
            origin = origin_size(part)
            items += [
                pack(ITEM, value=ord(character), first=n == 0, origin=n < origin)
                for n, character in enumerate(part)
            ]
    items.append(pack(ITEM, value=output.status, kind=END))
    return [item | pack(ITEM, options=options) for item in items]


def is_end(item: int) -> bool:
    return bool(field_of(ITEM, "kind", item) == END)


class Meaning(NamedTuple):
    kind: int
    value: int
    flags: tuple[int, ...]
    options: int


def meaning(items: Iterable[int]) -> list[Meaning]:
    """The items, without the bits that carry nothing."""
    meant = []
    after_text = False
    for item in items:
        value, kind, first, origin, options = (field_of(ITEM, name, item) for name, _ in ITEM)
        flags = {TEXT: (int(first or not after_text),), ID: (first, origin)}.get(kind, ())
        meant.append(Meaning(kind, value, flags, options))
        after_text = kind == TEXT
    return meant
