"""What travels between stages. These layouts are part of the generated folder's format."""

from typing import Any

from amaranth.lib import data, enum, stream
from amaranth.lib.wiring import In, Out, Signature

from ..golden.spec import ID_BITS


class Kind(enum.Enum, shape=2):  # type: ignore[call-arg]
    TEXT = 0
    """The value is still to be tokenized: a code point, or a symbol after the splitter."""
    ID = 1
    """The value is a finished id, which later stages pass on in order."""
    END = 2
    """The document ends. The value is its status."""
    UNKNOWN = 3
    """Only inside the merge engine: a character that has no token."""


OPTIONS = data.StructLayout({"plain_text": 1, "no_template": 1, "pair": 1})

ITEM = data.StructLayout(
    {"value": ID_BITS, "kind": Kind, "first": 1, "origin": 1, "options": OPTIONS}
)
"""`first` marks text that starts a piece; text after an id or an end starts one regardless.
`origin` marks text that comes from the document's first character. On an id both are 0."""

OUTPUT = data.StructLayout(
    {"value": ID_BITS, "kind": Kind, "padding": 1, "type_id": 1, "options": OPTIONS}
)
"""An item from the template on."""


def text_beat(width: int) -> data.StructLayout:
    return data.StructLayout({"data": 8 * width, "keep": width, "last": 1, "user": 8})


BYTE_BEAT = text_beat(1)
ID_BEAT = data.StructLayout({"data": 32, "keep": 1, "last": 1, "user": 16})
ID_BEAT_IN = data.StructLayout({"data": 32, "keep": 1, "last": 1, "user": 8})
BYTE_BEAT_OUT = data.StructLayout({"data": 8, "keep": 1, "last": 1, "user": 16})
PADDING_BIT, TYPE_ID_BIT = 8, 9


def is_text(item: Any) -> Any:
    return item.kind == Kind.TEXT


def is_end(item: Any) -> Any:
    return item.kind == Kind.END


def stage_members(i: data.Layout = ITEM, o: data.Layout = ITEM) -> Signature:
    return Signature({"i": In(stream.Signature(i)), "o": Out(stream.Signature(o))})
