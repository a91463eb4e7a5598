"""What the golden model expects of a core, in the core's own terms."""

from collections.abc import Iterator
from itertools import chain

from ..golden.document import Document
from ..golden.model import Model
from ..hdl.config import Build
from ..hdl.items import CONVERSATION
from .framing import options_of
from .items import items_of
from .packets import Packet


def as_sent(packet: Packet, build: Build) -> Packet:
    return packet.counted() if build.count_only else packet


def expected_packet(model: Model, document: Document, build: Build) -> Packet:
    return as_sent(Packet.of(*model.encode(document)), build)


def expected_streams(model: Model, document: Document) -> Iterator[tuple[str, Iterator[int]]]:
    """Each stage, and the items that it should send. They are made as they are read."""
    options = [CONVERSATION] * len(document.messages) or options_of(document)
    for stage, outputs in model.trace(document):
        yield stage, chain.from_iterable(map(items_of, outputs, options))


def expected_items(model: Model, document: Document) -> dict[str, list[int]]:
    return {stage: list(items) for stage, items in expected_streams(model, document)}
