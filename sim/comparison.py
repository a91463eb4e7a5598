"""Core against golden model against reference."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..golden.finish import INVALID_UTF8
from ..golden.model import Document, Model
from ..golden.reference import Reference
from ..golden.spec import Spec
from ..golden.text import Step, run_steps, with_origin
from .backends.backend import Backend
from .decoding import DecoderComparison
from .design import Design
from .expected import as_sent, expected_items, expected_packet
from .items import meaning
from .packets import Packet
from .progress import bar

EXPLAINED = 3
TOKENS_BEFORE, TOKENS_AFTER = 3, 6


@dataclass(frozen=True, kw_only=True)
class Side:
    """The tokens that the core, the golden model or the reference gave around a difference."""

    name: str
    ids: list[int]
    tokens: list[str]
    type_ids: list[int]
    attention_mask: list[int]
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
    reference: str | None
    """None if the format has no library, so that the golden model stands alone."""
    decoder: DecoderComparison | None = None
    """How the decoder did on the documents' ids. `different` counts its differences too."""


def compare(
    design: Design,
    spec: Spec,
    reference: Reference,
    documents: Sequence[Document],
    backend: Backend,
) -> Comparison:
    model, build = Model(spec), design.build

    def goldens() -> Iterator[Packet]:
        return (expected_packet(model, document, build) for document in documents)

    sent, run = backend.run(design, documents, expected=goldens())
    packets = list(sent)
    size = sum(document.size for document in documents)
    different = 0
    differences = []
    with bar("comparing", size) as progress:
        for number, (document, golden) in enumerate(zip(documents, goldens(), strict=True)):
            core = packets[number] if number < len(packets) else None
            tokens = reference.encode(document)
            trusted = as_sent(Packet.of(tokens or [], golden.status), build)
            golden_agrees = golden.flagged if tokens is None else golden == trusted
            one_too_many = number == len(documents) - 1 and len(packets) > len(documents)
            core_agrees = core is not None and (core == golden or core.flagged) and not one_too_many
            progress.update(document.size)
            if core_agrees and golden_agrees:
                continue
            different += 1
            if different > EXPLAINED:
                continue
            texts = {} if build.count_only else spec.token_bytes()
            if golden_agrees:
                stage = "not known outside simulation"
                if backend.is_simulator:
                    stage = _stage_unlike_golden(design, model, document, backend)
                differences.append(_explain(texts, number, stage, core=core, golden=golden))
            else:
                stage = _stage_unlike_reference(model, reference, document)
                differences.append(_explain(texts, number, stage, golden=golden, reference=trusted))
    return Comparison(
        documents=len(documents),
        bytes=size,
        ids=sum((sum if build.count_only else len)(packet.ids) for packet in packets),
        clocks=run.clocks,
        bytes_per_clock=size / run.clocks if run.clocks else 0.0,
        different=different,
        flagged=sum(packet.flagged for packet in packets),
        invalid_utf8=sum(packet.status & INVALID_UTF8 for packet in packets),
        differences=differences,
        simulator=backend.name,
        reference=reference.library and f"{reference.library} {reference.version}",
    )


def _stage_unlike_golden(design: Design, model: Model, document: Document, backend: Backend) -> str:
    packets, run = backend.run(design, [document], trace=True)
    for stage, items in expected_items(model, document).items():
        if stage in run.items and meaning(run.items[stage]) != meaning(items):
            return stage
    if list(packets) == [expected_packet(model, document, design.build)]:
        return "none when the document runs alone"
    return "lanes, or what follows them" if design.build.lanes > 1 else "packets"


def _stage_unlike_reference(model: Model, reference: Reference, document: Document) -> str:
    """Gives the reference's own components the golden model's input to them."""
    spec, trace = model.spec, model.trace(document)

    def texts_after(*stages: str) -> list[str]:
        outputs = next(trace[stage] for stage in stages if stage in trace)
        return [str(part) for output in outputs for part in output.parts if isinstance(part, str)]

    for text in texts_after("added_raw", "utf8") if spec.normalizer else ():
        if reference.normalize(text) not in (
            None,
            "".join(map(str, model.stages["normalizer"](text))),
        ):
            return "normalizer"
    for text in texts_after("added", "normalizer", "added_raw", "utf8"):
        pieces = run_steps(list(map(Step, spec.pre_tokenizer)), with_origin(text, 1))
        if (theirs := reference.segment(text)) is None:
            return spec.model_name
        if list(map(len, pieces)) != [len(piece) for piece, _ in theirs]:
            return "split"
        if [model.segment(piece) for piece in pieces] != [ids for _, ids in theirs]:
            return spec.model_name
    return "added tokens, truncation, the template or padding"


def _explain(
    texts: dict[int, bytes], document: int, stage: str, **packets: Packet | None
) -> Difference:
    """`packets` are the side in doubt, then the side that is trusted."""
    sides = [packet or Packet.of([], 0) for packet in packets.values()]
    got, expected = (side.ids for side in sides)
    rows = (zip(side.ids, side.type_ids, side.attention_mask, strict=True) for side in sides)
    pairs = enumerate(zip(*rows, strict=False))
    token = next((n for n, (a, b) in pairs if a != b), min(len(got), len(expected)))
    around = slice(max(0, token - TOKENS_BEFORE), token + TOKENS_AFTER)

    def spell(*ids: int) -> str:
        joined = b"".join(texts.get(id_, b"<%d>" % id_) for id_ in ids)
        return joined.decode(errors="backslashreplace")

    got_side, expected_side = (
        Side(
            name=name,
            ids=side.ids[around],
            tokens=[spell(id_) for id_ in side.ids[around]],
            type_ids=side.type_ids[around],
            attention_mask=side.attention_mask[around],
            status=packet.status if packet else None,
        )
        for (name, packet), side in zip(packets.items(), sides, strict=True)
    )
    return Difference(
        document=document,
        token=token,
        text=spell(*expected[max(0, around.start - TOKENS_AFTER) : around.stop + TOKENS_BEFORE]),
        stage=stage,
        got=got_side,
        expected=expected_side,
    )
