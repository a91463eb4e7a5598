"""A dump of what a core sent in band, which stands in for the core."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, pairwise
from typing import Any

import numpy as np

from ...golden.errors import TokrtlError
from ...golden.finish import BAD_ID
from ..beats import Beats, new_beats
from ..design import Design
from .backend import Backend, Run

STATUSES = 32
"""Every status is below this."""


class Dump(Backend):
    """It has `tdata` alone, and so no `tlast`.

    Where it departs from what is expected, the packet is taken to end at the first status that the
    next packet follows, or else at the status nearest to its proper end.
    """

    name = "captured"

    def __init__(self, dump: bytes) -> None:
        self._dump = dump

    def run_beats(
        self, design: Design, beats: Iterable[Beats], packets: int, *, trace: bool = False
    ) -> Run:
        raise TokrtlError("a dump cannot be given new input")

    def run(
        self,
        design: Design,
        inputs: Collection[Any],
        *,
        expected: Iterable[Any] = (),
        trace: bool = False,
    ) -> tuple[Iterator[Any], Run]:
        if not len(inputs):
            return iter(()), Run([])
        framing, dump = self.framing(design), self._dump
        size = framing.layout_out["data"].width // 8
        if len(dump) % size:
            raise TokrtlError(
                f"the dump has {len(dump):,} bytes, which is no whole number of words"
            )
        words = np.frombuffer(dump, dtype=f"<u{size}")
        beats = new_beats(framing.layout_out, len(words), data=words, keep=1)
        each = (one for answer in expected for one in getattr(answer, "packets", [answer]))
        packets = (framing.beats_out(one)["data"].astype(words.dtype).tobytes() for one in each)
        start = 0
        for packet, following in pairwise(chain(packets, [b""])):
            if start == len(words):
                break
            if dump.startswith(packet, start * size):
                start += len(packet) // size
            else:
                start = self._end_of_other(words, start, packet, following)
            beats["last"][start - 1] = 1
        beats["last"][-1:] = 1
        return framing.outputs([beats]), Run([beats])

    def _end_of_other(self, words: Any, start: int, packet: bytes, following: bytes) -> int:
        size, length = words.itemsize, len(packet) // words.itemsize
        window = words[start : start + 4 * length + 16]
        ends = (start + 1 + np.flatnonzero(window < STATUSES)).tolist()
        for end in ends:
            if self._dump.startswith(following, end * size) if following else end == len(words):
                return int(end)
        if words[start] == BAD_ID:  # all that a core with no tables sends
            return start + 1
        proper = min(start + length, len(words))
        return int(min(ends, key=lambda end: abs(end - proper), default=proper))
