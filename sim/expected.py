"""What the golden model expects of a core, in the core's own terms."""

from ..golden import model
from ..golden.spec import Spec
from ..hdl.items import INVALID_UTF8
from .beats import items_of
from .design import Document, Packet


def _status(document: Document) -> int:
    return 0 if model.is_valid(document.data) else INVALID_UTF8


def expected_packet(spec: Spec, document: Document) -> Packet:
    ids = model.encode(spec, document.data, plain_text=document.plain_text)
    return Packet(ids, _status(document))


def expected_items(spec: Spec, document: Document) -> dict[str, list[int]]:
    """The items that each stage should send."""
    outputs = model.trace(spec, document.data, plain_text=document.plain_text)
    return {name: items_of(parts, document, _status(document)) for name, parts in outputs.items()}
