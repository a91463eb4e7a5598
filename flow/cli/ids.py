"""Prints what an encoder sent, a chunk at a time, so that any amount takes little memory."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import chain
from typing import Any

import numpy as np

from ..run.encode import Encoded
from ..sim.beats import Beats
from ..sim.framing import Content, EncoderFraming
from .reports import warn_of_status


def answers_of(result: Encoded, labels: Iterable[str]) -> Iterator[list[Content]]:
    """The packets of each document. Its status is reported as it goes by."""
    for label, answer in zip(labels, result.framing.answers(result.beats), strict=True):
        warn_of_status(label, answer[-1].status)
        yield answer


def print_ids(result: Encoded, labels: Iterable[str], *, as_json: bool) -> None:
    """A line for each document or window, or the JSON of what `tokrtl.encode` returns."""
    answers = answers_of(result, labels)
    if as_json:
        sys.stdout.writelines(_as_json(result, answers))
        return
    for content in chain.from_iterable(answers):
        sys.stdout.writelines(_joined(" ", (beats["data"] for beats in content.chunks)))
        sys.stdout.write("\n")


def _as_json(result: Encoded, answers: Iterable[list[Content]]) -> Iterator[str]:
    before, after = json.dumps(asdict(result.summary)).split("[]", 1)
    yield f"{before}["
    for number, answer in enumerate(answers):
        yield ", {" if number else "{"
        yield from _fields(result.framing, answer[0].chunks, answer[-1].status)
        if result.framing.has_windows:
            yield ', "windows": ['
            for window, content in enumerate(answer):
                yield from (", {" if window else "{", *_fields(result.framing, *content), "}")
            yield "]"
        yield "}"
    yield f"]{after}\n"


def _fields(framing: EncoderFraming, chunks: Sequence[Beats], status: int) -> Iterator[str]:
    yield '"ids": ['
    yield from _joined(", ", (beats["data"] for beats in chunks))
    yield f'], "status": {status}, "type_ids": ['
    yield from _joined(", ", (beats["type_id"] for beats in chunks))
    yield '], "attention_mask": ['
    yield from _joined(", ", (1 - beats["padding"] for beats in chunks))
    if framing.has_offsets:
        yield '], "offsets": ['
        yield from _joined(", ", (np.stack([b["start"], b["end"]], axis=1) for b in chunks))
    if framing.has_word_starts:
        yield '], "word_starts": ['
        yield from _joined(", ", (np.where(b["starts_word"], "true", "false") for b in chunks))
    yield "]"


def _joined(separator: str, columns: Iterable[Any]) -> Iterator[str]:
    for number, column in enumerate(filter(len, columns)):
        yield separator * (number > 0) + separator.join(map(str, column.tolist()))
