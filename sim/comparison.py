"""Core against golden model against reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ..golden import model
from ..golden.reference import Reference
from ..golden.spec import Spec
from ..hdl.items import INVALID_UTF8
from . import simulators
from .beats import meaning
from .design import Design, Document, Packet, Traffic
from .expected import expected_items, expected_packet
from .progress import bar

EXPLAINED = 3
TOKENS_BEFORE, TOKENS_AFTER = 3, 6


@dataclass(frozen=True, kw_only=True)
class Side:
    """The tokens that the core, the golden model or the reference gave around a difference."""

    name: str
    ids: list[int]
    tokens: list[str]
    status: int | None
    """None if the core sent no packet."""


@dataclass(frozen=True, kw_only=True)
class Difference:
    document: int
    """Counted from 0, as `token` is."""
    token: int
    text: str
    """The text around that token."""
    stage: str
    """The first stage whose output differs."""
    got: Side
    expected: Side


@dataclass(frozen=True, kw_only=True)
class Comparison:
    documents: int
    bytes: int
    ids: int
    clocks: int
    bytes_per_clock: float
    different: int
    """The documents that differ. `differences` explains the first few."""
    flagged: int
    """The documents whose status says that the ids may differ. They do not count as different."""
    invalid_utf8: int
    differences: list[Difference]
    simulator: str
    reference: str


def compare(
    design: Design,
    spec: Spec,
    reference: Reference,
    documents: Sequence[Document],
    simulator: str,
    traffic: Traffic,
) -> Comparison:
    run = simulators.run(design, documents, simulator, traffic)
    size = sum(len(document.data) for document in documents)
    different = 0
    differences = []
    with bar("comparing", size) as progress:
        for number, document in enumerate(documents):
            core = run.packets[number] if number < len(run.packets) else None
            golden = expected_packet(spec, document)
            text = model.decode(document.data)
            ids = reference.encode(text, plain_text=document.plain_text, template=document.template)
            one_too_many = number == len(documents) - 1 and len(run.packets) > len(documents)
            core_agrees = core is not None and (core == golden or core.flagged) and not one_too_many
            progress.update(len(document.data))
            if core_agrees and golden.ids == ids:
                continue
            different += 1
            if different > EXPLAINED:
                continue
            if golden.ids != ids:
                stage = _stage_unlike_reference(spec, reference, document)
                sides = {"golden": golden, "reference": Packet(ids, golden.status)}
                differences.append(_explain(spec, number, stage, **sides))
            else:
                stage = _stage_unlike_golden(design, spec, document, simulator, traffic)
                differences.append(_explain(spec, number, stage, core=core, golden=golden))
    return Comparison(
        documents=len(documents),
        bytes=size,
        ids=sum(len(packet.ids) for packet in run.packets),
        clocks=run.clocks,
        bytes_per_clock=size / run.clocks if run.clocks else 0.0,
        different=different,
        flagged=sum(packet.flagged for packet in run.packets),
        invalid_utf8=sum(packet.status & INVALID_UTF8 for packet in run.packets),
        differences=differences,
        simulator=simulator,
        reference=f"{reference.library} {reference.version}",
    )


def _stage_unlike_golden(
    design: Design, spec: Spec, document: Document, simulator: str, traffic: Traffic
) -> str:
    run = simulators.run(design, [document], simulator, traffic, trace=True)
    for stage, items in expected_items(spec, document).items():
        if stage in run.items and meaning(run.items[stage]) != meaning(items):
            return stage
    if run.packets == [expected_packet(spec, document)]:
        return "none when the document runs alone"
    return "packets"


def _stage_unlike_reference(spec: Spec, reference: Reference, document: Document) -> str:
    """Gives each of the reference's later stages the golden model's input to it."""
    outputs = model.trace(spec, document.data, plain_text=document.plain_text)
    for (_, parts), (stage, _) in pairwise(outputs.items()):
        for text in dict.fromkeys(part for part in parts if isinstance(part, str)):
            if stage == "split" and reference.split(text) != model.split(text, spec.pattern or ""):
                return stage
            if stage == "symbols" and reference.merge(text) != model.merge(
                text.encode(), spec.model
            ):
                return "bpe"
    return "added"


def _explain(spec: Spec, document: int, stage: str, **packets: Packet | None) -> Difference:
    """`packets` are the side in doubt, then the side that is trusted."""
    got, expected = (packet.ids if packet else [] for packet in packets.values())
    pairs = enumerate(zip(got, expected, strict=False))
    token = next((n for n, (a, b) in pairs if a != b), min(len(got), len(expected)))
    around = slice(max(0, token - TOKENS_BEFORE), token + TOKENS_AFTER)
    texts = spec.token_bytes()

    def spell(*ids: int) -> str:
        joined = b"".join(texts.get(id_, b"<no such id>") for id_ in ids)
        return joined.decode(errors="backslashreplace")

    got_side, expected_side = (
        Side(
            name=name,
            ids=ids[around],
            tokens=[spell(id_) for id_ in ids[around]],
            status=packet.status if packet else None,
        )
        for (name, packet), ids in zip(packets.items(), (got, expected), strict=True)
    )
    return Difference(
        document=document,
        token=token,
        text=spell(*expected[max(0, around.start - TOKENS_AFTER) : around.stop + TOKENS_BEFORE]),
        stage=stage,
        got=got_side,
        expected=expected_side,
    )
