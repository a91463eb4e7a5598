"""Holds a decoder against the golden model and the reference."""

from collections.abc import Collection
from dataclasses import dataclass

from ..golden.decoder import Ids, decode, remaining
from ..golden.decoding import Decoding
from ..golden.finish import BAD_ID, LIMIT_PASSED
from ..golden.reference import Reference
from .backends.backend import Backend
from .design import Design
from .packets import Text

AROUND = 30
EXPLAINED = 3


@dataclass(frozen=True, kw_only=True)
class TextDifference:
    document: int
    sides: dict[str, Text | None]
    """The text around it, by `core`, `golden` and `reference`; None for a packet not sent."""


@dataclass(frozen=True, kw_only=True)
class DecoderComparison:
    bytes: int
    clocks: int
    bytes_per_clock: float
    different: int
    flagged: int
    differences: list[TextDifference]


def compare_decoder(
    design: Design,
    rules: Decoding,
    reference: Reference,
    packets: Collection[Ids],
    backend: Backend,
) -> DecoderComparison:
    goldens = (Text(*decode(rules, packet)) for packet in packets)
    sent, run = backend.run(design.decoder, packets, expected=goldens)
    has_too_many = backend.framing(design.decoder).count_answers(run.beats) > len(packets)
    size = flagged = different = 0
    differences = []
    for number, packet in enumerate(packets):
        core = None if has_too_many else next(sent, None)
        golden, trusted = Text(*decode(rules, packet)), reference.decode(remaining(rules, packet))
        doubts = LIMIT_PASSED | BAD_ID & ~golden.status * design.build.has_image
        is_flagged = core is not None and bool(core.status & doubts)
        flagged += is_flagged
        size += len(core.text.encode()) if core else 0
        if (core == golden or is_flagged) and trusted in (None, golden.text):
            continue
        different += 1
        sides = {"core": core, "golden": golden}
        if trusted is not None:
            sides["reference"] = Text(trusted, golden.status)
        if different <= EXPLAINED:
            differences.append(TextDifference(document=number, sides=_around_difference(sides)))
    return DecoderComparison(
        bytes=size,
        clocks=run.clocks,
        bytes_per_clock=size / run.clocks if run.clocks else 0.0,
        different=different,
        flagged=flagged,
        differences=differences,
    )


def _around_difference(sides: dict[str, Text | None]) -> dict[str, Text | None]:
    texts = [side.text for side in sides.values() if side]
    columns = enumerate(zip(*texts, strict=False))
    at = next((n for n, column in columns if len(set(column)) > 1), min(map(len, texts)))
    around = slice(max(0, at - AROUND), at + AROUND)
    return {name: side and Text(side.text[around], side.status) for name, side in sides.items()}
