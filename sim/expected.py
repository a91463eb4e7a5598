"""What the golden model expects of a core, in the core's own terms."""

from ..golden.model import Document, Model
from ..hdl.config import Build
from .framing import options_of
from .items import items_of
from .packets import Packet


def as_sent(packet: Packet, build: Build) -> Packet:
    return packet.counted() if build.count_only else packet


def expected_packet(model: Model, document: Document, build: Build) -> Packet:
    return as_sent(Packet.of(*model.encode(document)), build)


def expected_items(model: Model, document: Document) -> dict[str, list[int]]:
    """The items that each stage should send."""
    expected = {}
    for stage, outputs in model.trace(document).items():
        halves = zip(outputs, options_of(document), strict=False)
        expected[stage] = [item for output, bits in halves for item in items_of(output, bits)]
    return expected
