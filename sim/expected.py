"""What the golden model expects of a core, in the core's own terms."""

from collections.abc import Iterator, Sequence
from itertools import chain, cycle, groupby, repeat

from ..golden.document import Document
from ..golden.finish import MORE_WINDOWS, Token
from ..golden.model import Model
from ..golden.spec import Spec
from ..hdl.config import Build
from ..hdl.items import CONVERSATION
from .framing import options_of
from .items import items_of
from .packets import Packet


def as_sent(tokens: Sequence[Token], status: int, build: Build) -> Packet:
    """What a core sends for a document with these tokens."""
    if build.count_only:
        return Packet.of(tokens, status).counted()
    if not build.windows:
        return _packet_of(tokens, status, build)
    each = [list(window) for _, window in groupby(tokens, lambda token: token.window)] or [[]]
    statuses = [MORE_WINDOWS] * (len(each) - 1) + [status]
    return Packet.of_windows(list(map(_packet_of, each, statuses, repeat(build))))


def _packet_of(tokens: Sequence[Token], status: int, build: Build) -> Packet:
    packet = Packet.of(tokens, status)
    if not build.offsets:
        return packet
    words = None if build.in_band else [token.span.starts_word for token in tokens]
    offsets = [(token.span.start, token.span.end) for token in tokens]
    return packet.with_offsets(offsets, words)


def expected_packet(model: Model, document: Document, build: Build) -> Packet:
    return as_sent(*model.encode(document), build)


def expected_streams(model: Model, document: Document) -> Iterator[tuple[str, Iterator[int]]]:
    """Each stage, and the items that it should send. They are made as they are read."""
    options = [CONVERSATION] * len(document.messages) or options_of(document)
    sizes = [len(half) * model.spec.offsets for half in document.halves]
    for stage, outputs in model.trace(document):
        is_joined = stage in ("template", "pad", "packets")
        each = cycle(options[:1] if is_joined else options)
        yield stage, chain.from_iterable(map(items_of, outputs, each, cycle(sizes)))


def expected_items(model: Model, document: Document) -> dict[str, list[int]]:
    return {stage: list(items) for stage, items in expected_streams(model, document)}


def may_differ(packet: Packet, spec: Spec) -> bool:
    """With offsets or windows, a core need not send the golden model's ids with the same flag."""
    return packet.flagged and (spec.offsets or spec.stride is not None)
