"""Holds a decoder against the golden model and the reference."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..golden.decoder import Ids, decode
from ..golden.decoding import Decoding
from ..golden.finish import LIMIT_PASSED
from ..golden.reference import Reference
from .backends.backend import Backend
from .design import Design
from .limits import passed_in_decoder
from .packets import Text

EXPLAINED = 3
"""So many differences are shown."""
CHARACTERS_AROUND = 30
"""Each with so much text on either side."""


@dataclass(frozen=True, kw_only=True)
class TextDifference:
    document: int
    sides: dict[str, Text | None]
    """The text around it, by `core`, `golden` and `reference`; None for a packet not sent."""


@dataclass(frozen=True, kw_only=True)
class DecoderComparison:
    """The counts are of packets, and mean what those of `Comparison` do."""

    bytes: int
    clocks: int
    bytes_per_clock: float
    different: int
    flagged: int
    differences: list[TextDifference]
    checked: int
    limits_passed: dict[str, int] = field(default_factory=dict)


class _Answers(NamedTuple):
    """What each side makes of one packet of ids."""

    core: Text | None
    """None if the core did not answer."""
    golden: Text
    reference: str | None
    """None if the reference cannot decode these ids."""

    @property
    def is_flagged(self) -> bool:
        return self.core is not None and bool(self.core.status & LIMIT_PASSED)

    @property
    def golden_is_right(self) -> bool:
        return self.reference is None or self.reference == self.golden.text


def compare_decoder(
    design: Design,
    rules: Decoding,
    reference: Reference,
    packets: Collection[Ids],
    backend: Backend,
) -> DecoderComparison:
    """The core may differ from the golden model only where it says so, and a limit is passed."""
    texts, clocks = _run(design.of("decoder"), rules, packets, backend)
    size = flagged = different = 0
    limits_passed: Counter[str] = Counter()
    differences: list[TextDifference] = []
    for number, packet in enumerate(packets):
        answers = _Answers(
            core=next(texts, None),
            golden=Text(*decode(rules, packet)),
            reference=reference.decode_packet(rules, packet),
        )
        if answers.core is not None:
            size += len(answers.core.text.encode())

        limit = None
        if answers.is_flagged:
            flagged += 1
            limit = passed_in_decoder(rules, packet, design.limits)
        if limit is not None:
            limits_passed[limit] += 1

        core_is_right = answers.core == answers.golden or limit is not None
        if not (core_is_right and answers.golden_is_right):
            different += 1
            if len(differences) < EXPLAINED:
                differences.append(_explained(number, answers))
    return DecoderComparison(
        bytes=size,
        clocks=clocks,
        bytes_per_clock=size / clocks if clocks else 0.0,
        different=different,
        flagged=flagged,
        differences=differences,
        checked=len(packets) - flagged,
        limits_passed=dict(limits_passed),
    )


def _run(
    design: Design, rules: Decoding, packets: Collection[Ids], backend: Backend
) -> tuple[Iterator[Text], int]:
    """The core's texts, and its clocks. If it sent too many, none can be told to be right."""
    expected = (Text(*decode(rules, packet)) for packet in packets)
    texts, run = backend.run(design, packets, expected=expected)
    if backend.framing(design).count_answers(run.beats) > len(packets):
        return iter(()), run.clocks
    return texts, run.clocks


def _explained(number: int, answers: _Answers) -> TextDifference:
    """Each side's text around the first character in which any two differ."""
    sides = {"core": answers.core, "golden": answers.golden}
    if answers.reference is not None:
        sides["reference"] = Text(answers.reference, answers.golden.status)
    start = _length_in_common([side.text for side in sides.values() if side is not None])
    around = slice(max(0, start - CHARACTERS_AROUND), start + CHARACTERS_AROUND)
    for name, side in sides.items():
        if side is not None:
            sides[name] = Text(side.text[around], side.status)
    return TextDifference(document=number, sides=sides)


def _length_in_common(texts: list[str]) -> int:
    for length, characters in enumerate(zip(*texts, strict=False)):
        if len(set(characters)) > 1:
            return length
    return min(map(len, texts))
