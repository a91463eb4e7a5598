"""Core against golden model against reference."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest
from typing import Any

from ..golden.document import Document
from ..golden.finish import INVALID_UTF8, LIMIT_PASSED
from ..golden.model import Model
from ..golden.reference import Reference
from ..golden.spec import Spec
from ..golden.text import Step, run_steps, with_origin
from ..golden.words import ByWords
from ..hdl.cuts.safe import safe_seams
from ..hdl.packing.seams import WORD_SEAMS
from .backends.backend import Backend
from .decoding import DecoderComparison
from .design import Design
from .expected import as_sent, expected_packet, expected_streams
from .items import mean_the_same
from .limits import TextLimits
from .packets import Packet
from .progress import bar
from .reach.counts import Reach
from .stages import wrong_stages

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
    offsets: list[tuple[int, int]] | None = None
    word_starts: list[bool] | None = None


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
    window: int | None = None
    """With a stride, the first window that differs, counted from 0. `token` counts within it."""
    is_false_flag: bool = False
    """The core has flagged a document that passes no limit."""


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
    """The documents whose status says that the ids may differ. One that passes no stated limit
    also counts as different."""
    checked: int
    """The documents that were not flagged, so that their ids were compared."""
    invalid_utf8: int
    differences: list[Difference]
    simulator: str
    reference: str | None
    """None if the golden model stands alone. Then `why_no_reference` gives the reason."""
    decoder: DecoderComparison | None = None
    """How the decoder did on the documents' ids. `different` counts its differences too."""
    stalls: dict[str, int] = field(default_factory=dict)
    """In Verilog, the clocks for which each stage held the input back."""
    advice: str | None = None
    """How the core could be faster on this text."""
    why_no_reference: str | None = None
    limits_passed: dict[str, int] = field(default_factory=dict)
    """For each limit, the flagged documents that really pass it."""
    reached: dict[str, Reach] | None = None
    """If the documents were made from the core's tables: how much of each kind they reach."""

    @property
    def passed(self) -> bool:
        """Something was checked, and nothing differs. Only then does the command exit 0."""
        return self.checked > 0 and self.different == 0


def compare(
    design: Design,
    spec: Spec,
    reference: Reference,
    documents: Collection[Document],
    backend: Backend,
    *,
    by_stage: int = 0,
) -> Comparison:
    """It holds one document's ids at a time. The first `by_stage` are checked in each stage too."""
    model, build = Model(spec), backend.module_of(design).build
    goldens = (expected_packet(model, document, build) for document in documents)
    sent, run = backend.run(design, documents, expected=goldens)
    has_too_many = backend.framing(design).count_answers(run.beats) > len(documents)
    size = sum(document.size for document in documents)
    stages = wrong_stages(design, model, list(islice(documents, by_stage)), backend)
    counts: Counter[str] = Counter()
    limits, limits_passed = TextLimits(spec, design.limits), Counter[str]()
    differences = []
    with bar("comparing", size) as progress:
        answers = reference.encode_all(documents)
        for number, document in enumerate(documents):
            tokens = next(answers)
            golden = expected_packet(model, document, build)
            trusted = as_sent(tokens or [], golden.status, build)
            golden_agrees = golden.flagged or (tokens is not None and golden == trusted)
            trusted, tokens = golden if golden_agrees else trusted, None  # frees their memory
            if core := next(sent, None):
                lengths = (len(packet.ids) for packet in core.packets)
                counts["ids"] += sum(core.ids if build.count_only else lengths)
                counts["flagged"] += core.flagged
                counts["invalid_utf8"] += core.status & INVALID_UTF8
            core_agrees = core == golden and number not in stages
            if core and core.status & LIMIT_PASSED and (limit := limits.passed_by(document)):
                limits_passed[limit] += 1
                core_agrees = True
            core_agrees &= not (has_too_many and number == len(documents) - 1)
            progress.update(document.size)
            if core_agrees and golden_agrees:
                continue
            counts["different"] += 1
            if counts["different"] > EXPLAINED:
                continue
            texts = {} if build.count_only else spec.token_bytes()
            if golden_agrees:
                stage = "not known outside simulation"
                if number in stages:
                    stage = stages[number]
                elif backend.is_simulator:
                    stage = _stage_unlike_golden(design, model, document, golden, backend)
                difference = _explain(texts, number, stage, core=core, golden=golden)
                is_false_flag = bool(core and core.status & LIMIT_PASSED and not core_agrees)
                differences.append(replace(difference, is_false_flag=is_false_flag))
            else:
                stage = "offsets"
                if _without_offsets(golden) != _without_offsets(trusted):
                    bare = Model(replace(spec, offsets=False))
                    stage = _stage_unlike_reference(bare, reference, document)
                differences.append(_explain(texts, number, stage, golden=golden, reference=trusted))
    return Comparison(
        documents=len(documents),
        bytes=size,
        ids=counts["ids"],
        clocks=run.clocks,
        bytes_per_clock=size / run.clocks if run.clocks else 0.0,
        different=counts["different"],
        flagged=counts["flagged"],
        checked=len(documents) - counts["flagged"],
        limits_passed=dict(limits_passed),
        invalid_utf8=counts["invalid_utf8"],
        differences=differences,
        stalls=run.stalls,
        simulator=backend.name,
        reference=reference.inner.title,
        why_no_reference=reference.inner.why_absent,
    )


def _without_offsets(packet: Packet) -> list[Packet]:
    return [Packet(p.ids, p.status, p.type_ids, p.attention_mask) for p in packet.packets]


def _stage_unlike_golden(
    design: Design, model: Model, document: Document, golden: Packet, backend: Backend
) -> str:
    if design.build.word_cache:
        words, plain = ByWords(model.spec, safe_seams(model.spec, WORD_SEAMS)), document.plain_text
        for half in document.halves:
            if words.encode(half, plain_text=plain) != words.whole(half, plain_text=plain):
                return "the cuts between words"
    packets, run = backend.run(design, [document], trace=True)
    for stage, items in () if design.build.sends_rows else expected_streams(model, document):
        if stage in run.items and not mean_the_same(run.items[stage], items):
            return stage
    if list(packets) == [golden]:
        return "none when the document runs alone"
    return "lanes, or what follows them" if design.build.has_lanes else "packets"


def _stage_unlike_reference(model: Model, reference: Reference, document: Document) -> str:
    """Gives the reference's own components the golden model's input to them."""
    spec, reference = model.spec, reference.inner

    def texts_after(*stages: str) -> Iterator[str]:
        stage = next((stage for stage in stages if stage in model.stages), None)
        for parts, _ in model.outputs_after(stage, document):
            yield from (str(part) for part in parts if isinstance(part, str))

    for text in texts_after("codes", "added_raw") if spec.normalizer else ():
        ours = "".join(map(str, model.stages["normalizer"](text)))
        if reference.normalize(text) not in (None, ours):
            return "normalizer"
    for text in texts_after("added", "normalizer", "codes", "added_raw"):
        pieces = run_steps(list(map(Step, spec.pre_tokenizer)), with_origin(text, 1))
        if (theirs := reference.segment(text)) is None:
            return spec.model_name
        if list(map(len, pieces)) != [len(piece) for piece, _ in theirs]:
            return "split"
        if [model.segment(piece) for piece in pieces] != [ids for _, ids in theirs]:
            return spec.model_name
    if document.messages:
        return "the chat template, or added tokens"
    return "added tokens, truncation, the template or padding"


def _rows_of(packet: Packet) -> Iterator[tuple[Any, ...]]:
    columns = (packet.type_ids, packet.attention_mask, packet.offsets, packet.word_starts)
    return zip(packet.ids, *filter(None, columns), strict=True)


def _explain(
    texts: dict[int, bytes], document: int, stage: str, **packets: Packet | None
) -> Difference:
    """`packets` are the side in doubt, then the side that is trusted."""
    nothing = Packet.of([], 0)
    each = ((packet or nothing).packets for packet in packets.values())
    windows = list(zip_longest(*each, fillvalue=nothing))
    window, sides = next(((n, w) for n, w in enumerate(windows) if w[0] != w[1]), (0, windows[0]))
    got, expected = (side.ids for side in sides)
    pairs = enumerate(zip(*map(_rows_of, sides), strict=False))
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
            status=side.status if packet and side is not nothing else None,
            offsets=side.offsets and side.offsets[around],
            word_starts=side.word_starts and side.word_starts[around],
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
        window=window if any(packet and packet.windows for packet in packets.values()) else None,
    )
