"""What the golden model's stages send, as the items of the hardware."""

from collections.abc import Iterable
from typing import NamedTuple

from ..golden.finish import Token
from ..golden.model import Document, Output
from ..golden.text import origin_size
from ..hdl.items import BYTE_BEAT, ITEM, OUTPUT, Kind
from ..hdl.lib.structs import field_of, pack
from .framing import EncoderFraming, wide_beats

TEXT, ID, END = (Kind[name].value for name in ("TEXT", "ID", "END"))  # type: ignore[misc]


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
        value, kind, first, origin, options = (
            field_of(ITEM, name, item) for name in ("value", "kind", "first", "origin", "options")
        )
        flags = {TEXT: (int(first or not after_text),), ID: (first, origin)}.get(kind, ())
        meant.append(Meaning(kind, value, flags, options))
        after_text = kind == TEXT
    return meant


def text_payloads(document: Document) -> list[int]:
    """What the first stage takes for a document."""
    return wide_beats(EncoderFraming().beats_in([document]), BYTE_BEAT)
