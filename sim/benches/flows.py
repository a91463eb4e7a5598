"""Documents of several flows, sent in turns, and what the benches expect of them."""

import random
from collections import deque
from typing import Any

from ...golden.finish import LIMIT_PASSED, STOPPED
from .drivers import Beat, CoreBench, job


class Flowing:
    """A document of one flow, with the beats that are still to be sent."""

    def __init__(self, bench: CoreBench, vector: dict[str, Any], tag: int) -> None:
        self.vector, self.tag = vector, tag
        beats = bench.beats_of(vector, tag)
        if bench.build.in_band:  # there these are no part of a document, so they interrupt none
            beats = [beat for beat in beats if any(beat.keep) or beat.last]
        self.beats = deque(beats)


Turn = tuple[Flowing, int]
"""A document, and how many of its beats go now."""


def short_vectors(count: int) -> list[dict[str, Any]]:
    """If the core takes pairs or conversations, half of them are."""
    vectors = job()["vectors"][:-3]
    of_several_packets = [vector for vector in vectors if len(vector["sent"]) > 1]
    kinds = (vectors, of_several_packets or vectors)
    return [random.choice(kinds[n % 2]) for n in range(count)]


def in_random_turns(documents: list[Flowing]) -> list[Turn]:
    """A turn ends anywhere, or with a packet, or with the document. A flow keeps its order."""
    left = {document: list(document.beats) for document in documents}
    turns = []
    while left:
        tag = random.choice(list(left)).tag
        document = next(one for one in left if one.tag == tag)
        beats = left[document]
        packet = 1 + [beat.last for beat in beats].index(True)
        count = random.choice((1, random.randint(1, len(beats)), packet, len(beats)))
        turns.append((document, count))
        del beats[:count]
        if not beats:
            del left[document]
    return turns


def beats_in(turns: list[Turn]) -> list[Beat]:
    return [document.beats.popleft() for document, count in turns for _ in range(count)]


async def check_flows(bench: CoreBench, turns: list[Turn]) -> None:
    """Answers come in the order in which their documents began."""
    begun: list[Flowing] = []
    interrupted, interrupting, beats = set(), set(), []
    before = None
    for document, count in turns:
        if before and before.beats and before is not document:
            interrupted.add(before)
            interrupting.add(document)
        if document not in begun:
            begun.append(document)
        beats += beats_in([(document, count)])
        before = document
    bench.send_beats(beats, answered=[document.tag for document in begun])
    for document in begun:
        if document in interrupted:
            await expect_flag(bench, len(str(document.vector)))
        else:
            flags = LIMIT_PASSED if document in interrupting else 0
            await bench.expect(document.vector, flags=flags)


async def expect_flag(bench: CoreBench, size: int = 0) -> None:
    """A decoder that has met a stop id has given all the text, whatever comes after."""
    status = (await bench.receive_answer(size))[-1].status
    has_stopped = job()["may_stop"] and status & STOPPED
    assert status & LIMIT_PASSED or has_stopped, "two flows were mixed with no flag"
