"""The software model of the stages that make texts of packets: UTF-8, escapes, and chat."""

from collections.abc import Iterator
from functools import reduce
from itertools import groupby
from operator import or_

from .chat.rules import BLANK, Trim, Turn, places_of, trimmed, wrapped
from .document import Document, Output, Part, decode, status_of
from .escapes import unescape
from .finish import INVALID_UTF8, LIMIT_PASSED
from .offsets.edges import edges_of, edges_once_unescaped
from .offsets.spans import between, spanned
from .offsets.trimming import has_uneven_spaces
from .spec import Spec
from .text import with_origin

WAS_BLANK = 1 << 7
"""In the status of a message, between the stages `trim` and `chat`."""
ANOTHER_FOLLOWS, CONTINUES = 1 << 2, 1 << 3
"""In the header of a message, above its role."""


def headers_of(document: Document) -> list[int]:
    """For each message: its role, whether another follows, and whether it continues."""
    headers = [message.role for message in document.messages]
    for n in range(len(headers) - 1):
        headers[n] |= ANOTHER_FOLLOWS
    if headers and document.continues:
        headers[0] |= CONTINUES
    return headers


def front_stages(spec: Spec, document: Document) -> Iterator[tuple[str, list[Output]]]:
    """What each sends. Up to `chat`, a message starts with its header, as if that were an id."""
    texts, statuses = list(map(decode, document.halves)), list(map(status_of, document.halves))

    edges = list(map(edges_of, document.halves)) if spec.offsets else []

    def outputs() -> list[Output]:
        heads: list[list[Part]] = [[header] for header in headers_of(document)]
        marked = [with_origin(text, 1) for text in texts]
        if spec.offsets:
            marked = list(map(spanned, marked, map(between, edges)))
        parts = [[text] if text else [] for text in marked]
        rows = zip(heads or [[]] * len(texts), parts, statuses, strict=True)
        return [Output([*head, *text], status) for head, text, status in rows]

    yield "utf8", outputs()
    if spec.unescapes:
        for n, text in enumerate(texts):
            texts[n], is_sound = unescape(text)
            if not is_sound:
                statuses[n] |= INVALID_UTF8
            if spec.offsets:
                edges[n] = edges_once_unescaped(text, edges[n])
            if spec.trims_offsets and has_uneven_spaces(spanned(texts[n], between(edges[n]))):
                statuses[n] |= LIMIT_PASSED
        yield "unescape", outputs()
    if not (chat := spec.chat):
        return
    roles = [message.role for message in document.messages]
    for n, role in enumerate(roles):
        if chat.is_triggered(role, texts[n]):
            statuses[n] |= LIMIT_PASSED
    yield "triggers", outputs()
    turns = []
    for n, place in enumerate(places_of(roles, continues=document.continues)):
        texts[n], content, is_flagged = trimmed(chat.trims.get(place, Trim()), texts[n])
        if is_flagged:
            statuses[n] |= LIMIT_PASSED
        if content == BLANK:
            statuses[n] |= WAS_BLANK
        turns.append(Turn(place.role, place.is_last, content))
    yield "trim", outputs()
    if not turns:
        yield "chat", outputs()
        return
    parts, is_known = wrapped(chat, turns, texts, continues=document.continues)
    status = reduce(or_, statuses) & ~WAS_BLANK
    if not is_known:
        status |= LIMIT_PASSED
    yield "chat", [Output(_joined(parts, at_origin=not document.continues), status)]


def _joined(parts: list[str | int], *, at_origin: bool) -> list[Part]:
    """Tokens form across the joins of fixed texts and contents, so those are one text."""
    joined: list[Part] = []
    for is_text, run in groupby(parts, lambda part: isinstance(part, str)):
        if not is_text:
            joined += run
        elif text := "".join(map(str, run)):
            starts_document = at_origin and not joined
            joined.append(with_origin(text, 1) if starts_document else text)
    return joined
