"""Holds a decoder against the golden model and the reference."""

from collections.abc import Sequence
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
    packets: Sequence[Ids],
    backend: Backend,
) -> DecoderComparison:
    goldens = [Text(*decode(rules, packet)) for packet in packets]
    sent, run = backend.run(design.decoder, packets, expected=goldens)
    texts, clocks = list(sent), run.clocks
    flagged = 0
    differences = []
    for number, (packet, golden) in enumerate(zip(packets, goldens, strict=True)):
        core = texts[number] if number < len(texts) <= len(packets) else None
        trusted = reference.decode(remaining(rules, packet))
        doubts = LIMIT_PASSED | BAD_ID & ~golden.status * design.build.loads
        is_flagged = core is not None and bool(core.status & doubts)
        flagged += is_flagged
        core_agrees = core == golden or is_flagged
        if not core_agrees or trusted not in (None, golden.text):
            sides = {"core": core, "golden": golden}
            if trusted is not None:
                sides["reference"] = Text(trusted, golden.status)
            differences.append(TextDifference(document=number, sides=_around_difference(sides)))
    size = sum(len(text.text.encode()) for text in texts)
    return DecoderComparison(
        bytes=size,
        clocks=clocks,
        bytes_per_clock=size / clocks if clocks else 0.0,
        different=len(differences),
        flagged=flagged,
        differences=differences[:EXPLAINED],
    )


def _around_difference(sides: dict[str, Text | None]) -> dict[str, Text | None]:
    texts = [side.text for side in sides.values() if side]
    columns = enumerate(zip(*texts, strict=False))
    at = next((n for n, column in columns if len(set(column)) > 1), min(map(len, texts)))
    around = slice(max(0, at - AROUND), at + AROUND)
    return {name: side and Text(side.text[around], side.status) for name, side in sides.items()}
