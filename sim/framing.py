"""The beats of a core that has everything in band, from and to those of any other."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..golden.errors import TokrtlError
from ..golden.finish import BAD_ID
from ..hdl.items import ID_BEAT, PADDING_BIT, TYPE_ID_BIT
from ..hdl.shell.in_band import ID_FIELD_BITS
from .beats import Payloads, field_of, pack

STATUSES = 16


def framed(beats: Payloads, layout: Any) -> Payloads:
    """Puts each packet's options in a beat before it."""
    firsts = np.flatnonzero(np.roll(field_of(layout, "last", beats), 1))
    options = pack(layout, data=field_of(layout, "user", beats[firsts]), keep=1)
    return np.insert(beats & ~pack(layout, user=0xFF), firsts, options)


def beats_of_ids(words: Payloads) -> Any:
    """The data and user fields, from ids with their flags in band."""
    user = (words >> ID_FIELD_BITS & 1) << TYPE_ID_BIT | words >> ID_FIELD_BITS + 1 << PADDING_BIT
    return pack(ID_BEAT, data=words & (1 << ID_FIELD_BITS) - 1, user=user)


def unframed(beats: Payloads, layout: Any) -> Payloads:
    """Each packet's status is then on an empty beat of its own."""
    words, keep = field_of(layout, "data", beats), field_of(layout, "keep", beats)
    data = (beats_of_ids(words) if layout == ID_BEAT else words) | pack(layout, keep=keep)
    status = pack(layout, last=1, user=np.minimum(words, 0xFF))
    return np.asarray(np.where(field_of(layout, "last", beats), status, data))


def words_of(ids: Sequence[int], type_ids: Sequence[int], attended: Sequence[int]) -> list[int]:
    rows = zip(ids, type_ids, attended, strict=True)
    return [id_ | (type_id | (not seen) << 1) << ID_FIELD_BITS for id_, type_id, seen in rows]


def beats_of_dump(dump: bytes, expected: Sequence[Sequence[int]], layout: Any) -> Payloads:
    """The beats that a dump of `tdata` came from, given the words of each packet, status and all.

    A dump has no `tlast`. Where it departs from what is expected, the packet is taken to end at the
    first status that the next packet follows, or else at the status nearest to its proper end.
    """
    size = layout["data"].width // 8
    if len(dump) % size:
        raise TokrtlError(f"the dump has {len(dump):,} bytes, which is no whole number of words")
    words = np.frombuffer(dump, dtype=f"<u{size}")
    packets = [np.array(packet, dtype=words.dtype).tobytes() for packet in expected]
    last = np.zeros(len(words), dtype=np.int64)
    start = 0
    for number, packet in enumerate(packets):
        if start == len(words):
            break
        if dump.startswith(packet, start * size):
            start += len(packet) // size
        else:
            start = _end_of_other(dump, words, start, packet, packets[number + 1 : number + 2])
        last[start - 1] = 1
    last[-1:] = 1
    return unframed(pack(layout, data=words.astype(np.int64), keep=1, last=last), layout)


def _end_of_other(dump: bytes, words: Any, start: int, packet: bytes, later: list[bytes]) -> int:
    size, length = words.itemsize, len(packet) // words.itemsize
    window = words[start : start + 4 * length + 16]
    ends = (start + 1 + np.flatnonzero(window < STATUSES)).tolist()
    for end in ends:
        if dump.startswith(later[0], end * size) if later else end == len(words):
            return int(end)
    if words[start] == BAD_ID:  # all that a core with no tables sends
        return start + 1
    proper = min(start + length, len(words))
    return int(min(ends, key=lambda end: abs(end - proper), default=proper))
