"""Runs a decoder, and holds it against the golden model and the reference."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..golden.decoder import Ids, decode, piece_of, remaining
from ..golden.decoding import Decoding
from ..golden.finish import BAD_ID, LIMIT_PASSED
from ..golden.reference import Reference
from ..hdl.items import BYTE_BEAT_OUT, ID_BEAT_IN
from ..hdl.shell.in_band import ID_FIELD_BITS
from . import simulators
from .beats import Payloads, field_of, pack
from .design import Design, Traffic
from .framing import beats_of_dump

AROUND = 30
EXPLAINED = 3


@dataclass(frozen=True)
class Text:
    """What a decoder sent for one packet."""

    text: str
    status: int
    """Bit 0: bytes were replaced. Bit 1: a limit was passed. Bit 3: an id was not in the table."""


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


def id_beats(packets: Sequence[Ids]) -> Payloads:
    """A beat for each id; an empty packet is one beat with none."""
    beats = []
    for packet in packets:
        own = [pack(ID_BEAT_IN, data=id_, keep=1) for id_ in packet.ids] or [0]
        own[0] |= pack(ID_BEAT_IN, user=packet.keep_special)
        own[-1] |= pack(ID_BEAT_IN, last=1)
        beats += own
    return np.array(beats, dtype=np.int64)


def run_decoder(
    design: Design, packets: Sequence[Ids], simulator: str, traffic: Traffic
) -> tuple[list[Text], int]:
    """The packets that came out, and the clocks that took."""
    run = simulators.run_beats(design.decoder, id_beats(packets), len(packets), simulator, traffic)
    return _texts(run.beats), run.clocks


def _texts(beats: Payloads) -> list[Text]:
    kept, last = (field_of(BYTE_BEAT_OUT, name, beats) == 1 for name in ("keep", "last"))
    data = field_of(BYTE_BEAT_OUT, "data", beats[kept]).astype(np.uint8).tobytes()
    spans = pairwise([0, *np.cumsum(kept)[last].tolist()])
    statuses = field_of(BYTE_BEAT_OUT, "user", beats[last]).tolist()
    return [
        Text(data[start:end].decode(errors="backslashreplace"), status)
        for (start, end), status in zip(spans, statuses, strict=True)
    ]


def compare_decoder(
    design: Design,
    rules: Decoding,
    reference: Reference,
    packets: Sequence[Ids],
    simulator: str,
    traffic: Traffic,
    captured: bytes | None = None,
) -> DecoderComparison:
    """With `captured`, a dump of output in band stands for the decoder."""
    goldens = [Text(*decode(rules, packet)) for packet in packets]
    if captured is None:
        texts, clocks = run_decoder(design, packets, simulator, traffic)
    else:
        expected = [[*golden.text.encode(), golden.status] for golden in goldens]
        texts, clocks = _texts(beats_of_dump(captured, expected, BYTE_BEAT_OUT)), 0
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


def random_packets(rules: Decoding, seed: int, count: int, *, in_band: bool = False) -> list[Ids]:
    """Ids of every sort: any token, parts of characters, blanks, special ones, and none at all."""
    rng = random.Random(seed)
    ids = sorted(rules.tokens)
    texts = {id_: piece_of(rules, id_, first=False).data for id_ in ids}
    bits = ID_FIELD_BITS if in_band else 32
    sorts = [
        ids,
        [id_ for id_ in ids if len(texts[id_]) <= 2 and not texts[id_].isascii()],
        [id_ for id_ in ids if not texts[id_].strip()],
        sorted(rules.special),
        [ids[-1] + 1, (1 << bits) - 1, *(ids[-1] | 1 << bit for bit in range(21, bits))],
    ]
    by_text = {text: id_ for id_, text in texts.items()}
    whole = [[by_text.get(bytes([byte]), ids[0]) for byte in c.encode()] for c in "é水🧭"]
    packets = [Ids([])]
    while len(packets) < count:
        chosen = [sort for sort in rng.choices(sorts, [4, 4, 2, 1, 1], k=3) if sort] or [ids]
        own: list[int] = []
        for _ in range(rng.randrange(12)):
            own += rng.choice(whole) if rng.random() < 0.2 else [rng.choice(rng.choice(chosen))]
        packets.append(Ids(own, keep_special=rng.random() < 0.5))
    return packets
