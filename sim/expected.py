"""What the golden model expects of a core, in the core's own terms."""

from ..golden.model import Document, Model
from .beats import items_of, options_of
from .design import Packet


def expected_packet(model: Model, document: Document) -> Packet:
    return Packet.of(*model.encode(document))


def expected_items(model: Model, document: Document) -> dict[str, list[int]]:
    """The items that each stage should send."""
    expected = {}
    for stage, outputs in model.trace(document).items():
        halves = zip(outputs, options_of(document), strict=False)
        expected[stage] = [item for output, bits in halves for item in items_of(output, bits)]
    return expected
