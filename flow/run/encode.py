"""`encode`: documents through a generated core."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

from ..folder.manifest import Folder
from ..golden.document import Document
from ..golden.errors import TokrtlError
from ..paths import PathLike, explained
from ..sim.beats import Beats
from ..sim.framing import EncoderFraming
from ..sim.packets import Packet
from .advice import advice_on_speed
from .inputs import Texts, backend_for, design_of, documents_of, read_image, warmed


@dataclass(frozen=True, kw_only=True)
class Encoding:
    documents: list[Packet]
    """The `ids`, `status`, `type_ids` and `attention_mask` of each document; and where the core
    has them, its `offsets`, `word_starts` and `windows`."""
    bytes: int
    clocks: int
    """From the first beat in to the last beat out."""
    simulator: str
    stalls: dict[str, int] = field(default_factory=dict)
    """In Verilog, the clocks for which each stage held the input back."""
    advice: str | None = None
    """How the core could be faster on this text."""
    lane_stalls: dict[str, int] = field(default_factory=dict)
    """With lanes, the clocks for which the average one took no byte, by what it waited for."""
    words: dict[str, int] = field(default_factory=dict)
    """With a cache, how many words were a `hit`, `absent` or `too_long`. Of the absent ones that it
    meant to keep, how many it `kept`, and how many were `unfit`: flagged, or of too many ids."""


def encode(
    directory: PathLike,
    documents: Texts,
    *,
    plain_text: bool = False,
    template: bool = True,
    simulator: str | None = None,
    image: PathLike | None = None,
    port: str | None = None,
    warm_up: Texts = (),
) -> Encoding:
    """Runs `documents` through the core in `directory`, back to back.

    `simulator` is "verilator", "icarus" or "amaranth"; by default, the fastest one installed. With
    `port`, the core is on the board at that serial port. `image` is loaded in place of its own.
    A cache of words starts empty, or as the documents of `warm_up` have left it.
    """
    request = Request(plain_text, template, simulator, image, port, warm_up)
    summary, framing, beats, _ = run_encoder(directory, documents, request)
    return replace(summary, documents=list(framing.outputs(beats)))


class Request(NamedTuple):
    """The options of `encode`."""

    plain_text: bool = False
    template: bool = True
    simulator: str | None = None
    image: PathLike | None = None
    port: str | None = None
    warm_up: Texts = ()


class Encoded(NamedTuple):
    """A result whose packets are still `beats`, in a file. Its `summary` has no documents."""

    summary: Encoding
    framing: EncoderFraming
    beats: Iterable[Beats]
    documents: Collection[Document]


def run_encoder(directory: PathLike, documents: Texts, request: Request) -> Encoded:
    folder = Folder.open(directory)
    if not folder.build.has_encoder:
        raise TokrtlError(f"{folder.path} holds only a decoder: generate it without --decoder-only")
    vocabulary = None if request.image is None else lambda: None  # an image keeps no template
    sent = documents_of(folder, documents, request.plain_text, request.template, vocabulary)
    tables = read_image(folder, request.image)
    backend = backend_for(request.simulator, request.port, image=tables)
    earlier = documents_of(folder, request.warm_up, request.plain_text, request.template)
    design = warmed(design_of(folder, tables), backend, earlier)
    with explained("run the simulation"):
        _, run = backend.run(design, sent)
    framing = cast(EncoderFraming, backend.framing(design))
    if (packets := framing.count_answers(run.beats)) != len(sent):
        raise TokrtlError(
            f"the core sent {packets} packets for {len(sent)} documents: "
            f"the files in {design.folder} are damaged"
        )
    size = sum(document.size for document in sent)
    summary = Encoding(
        documents=[],
        bytes=size,
        clocks=run.clocks,
        simulator=backend.name,
        stalls=run.stalls,
        lane_stalls=run.lane_stalls,
        words=run.words,
        advice=advice_on_speed(folder, run.clocks, run.stalls),
    )
    return Encoded(summary, framing, run.beats, sent)
