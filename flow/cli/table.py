"""`encode --table`: each token beside its text."""

from collections.abc import Iterable, Iterator

from ..golden.document import Document
from ..golden.spec import Spec
from ..run.encode import Encoded
from ..sim.packets import Packet
from .reports import warn_of_status


def table_lines(result: Encoded, labels: Iterable[str], spec: Spec) -> Iterator[str]:
    """With offsets, a token's text is cut from its document. Otherwise it is the vocabulary's."""
    tokens = spec.token_bytes()
    answers = result.framing.outputs(result.beats)
    for label, document, answer in zip(labels, result.documents, answers, strict=True):
        warn_of_status(label, answer.status)
        for number, packet in enumerate(answer.packets, 1):
            yield f"{label}, window {number}" if answer.windows else label
            yield from _rows(packet, document, spec, tokens)


def _rows(
    packet: Packet, document: Document, spec: Spec, tokens: dict[int, bytes]
) -> Iterator[str]:
    if packet.offsets is None:
        yield f"{'id':>8}  token"
        yield from (f"{id_:>8}  {_shown(tokens.get(id_))}".rstrip() for id_ in packet.ids)
        return
    yield f"{'id':>8}{'start':>9}{'end':>9}  word  {'token':<22}text"
    second = _start_of_second_half(packet, document, spec)
    for n, (id_, (start, end)) in enumerate(zip(packet.ids, packet.offsets, strict=True)):
        word = "*" if packet.word_starts and packet.word_starts[n] else ""
        text = _shown(document.halves[n >= second][start:end] or None)
        yield f"{id_:>8}{start:>9}{end:>9}  {word:<6}{_shown(tokens.get(id_)):<21} {text}".rstrip()


def _shown(text: bytes | None) -> str:
    return "" if text is None else repr(text.decode(errors="backslashreplace"))


def _start_of_second_half(packet: Packet, document: Document, spec: Spec) -> int:
    """A packet does not say. It is where the template, the type ids or the offsets show a break."""
    if document.pair is None or not packet.offsets:
        return len(packet.ids)
    slots = spec.template.slots(pair=True, with_ids=document.template)
    first, second = (n for n, slot in enumerate(slots) if slot.id is None)
    between = [(slot.id, (0, 0)) for slot in slots[first + 1 : second]]
    rows = list(zip(packet.ids, packet.offsets, strict=True))
    start = [*packet.attention_mask, 1].index(1) + first
    for n in range(start, len(rows)):
        if between:
            is_break = rows[n : n + len(between)] == between
        elif slots[first].type_id != slots[second].type_id:
            is_break = packet.type_ids[n] == slots[second].type_id
        else:
            is_break = n > start and rows[n][1] < rows[n - 1][1]
        if is_break:
            return n
    return len(rows)
