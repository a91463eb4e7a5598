"""Prints what an encoder sent, a chunk at a time, so that any amount takes little memory."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from ..run.encode import Encoded
from ..sim.beats import Beats
from .reports import warn_of_status


def print_ids(result: Encoded, labels: Iterable[str], *, as_json: bool) -> None:
    """A line for each document, or the JSON of what `tokrtl.encode` returns."""

    def packets() -> Iterator[tuple[list[Beats], int]]:
        for label, (content, status) in zip(
            labels, result.framing.contents(result.beats), strict=True
        ):
            warn_of_status(label, status)
            yield content, status

    if as_json:
        sys.stdout.writelines(_as_json(result, packets()))
        return
    for content, _ in packets():
        sys.stdout.writelines(_joined(" ", (beats["data"] for beats in content)))
        sys.stdout.write("\n")


def _as_json(result: Encoded, packets: Iterable[tuple[Sequence[Beats], int]]) -> Iterator[str]:
    before, after = json.dumps(asdict(result.summary)).split("[]", 1)
    yield f"{before}["
    for number, (content, status) in enumerate(packets):
        yield ', {"ids": [' if number else '{"ids": ['
        yield from _joined(", ", (beats["data"] for beats in content))
        yield f'], "status": {status}, "type_ids": ['
        yield from _joined(", ", (beats["type_id"] for beats in content))
        yield '], "attention_mask": ['
        yield from _joined(", ", (1 - beats["padding"] for beats in content))
        yield "]}"
    yield f"]{after}\n"


def _joined(separator: str, columns: Iterable[Any]) -> Iterator[str]:
    for number, column in enumerate(filter(len, columns)):
        yield separator * (number > 0) + separator.join(map(str, column.tolist()))
