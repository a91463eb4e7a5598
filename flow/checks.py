"""`encode` and `simulate`: the calls that run a generated core."""

from dataclasses import dataclass, field

from .designs import Texts, design_of, documents_of, prepare, read_image
from .folder import Folder, make_afresh
from .golden.errors import TokrtlError
from .paths import PathLike, explained
from .sim import simulators
from .sim.design import Packet
from .sim.runner import BenchTest, run_benches
from .source import load_source


@dataclass(frozen=True, kw_only=True)
class Encoding:
    documents: list[Packet]
    """The `ids`, `status`, `type_ids` and `attention_mask` of each document."""
    bytes: int
    clocks: int
    """From the first beat in to the last beat out."""
    simulator: str
    stalls: dict[str, int] = field(default_factory=dict)
    """In Verilog, the clocks for which each stage held the input back."""


def encode(
    directory: PathLike,
    documents: Texts,
    *,
    plain_text: bool = False,
    template: bool = True,
    simulator: str | None = None,
    image: PathLike | None = None,
    port: str | None = None,
) -> Encoding:
    """Runs `documents` through the core in `directory`, back to back.

    `simulator` is "verilator", "icarus" or "amaranth"; by default, the fastest one installed. With
    `port`, the core is on the board at that serial port. `image` is loaded in place of its own.
    """
    folder = Folder.open(directory)
    if not folder.has_encoder:
        raise TokrtlError(f"{folder.path} holds only a decoder: generate it without --decoder-only")
    sent = documents_of(folder, documents, plain_text, template)
    design, simulator = prepare(folder, simulator, read_image(folder, image), port)
    with explained("run the simulation"):
        packets, run = simulators.run(design, sent, simulator)
    if len(packets) != len(sent):
        raise TokrtlError(
            f"the core sent {len(packets)} packets for {len(sent)} documents: "
            f"the files in {design.folder} are damaged"
        )
    size = sum(document.size for document in sent)
    return Encoding(
        documents=packets, bytes=size, clocks=run.clocks, simulator=simulator, stalls=run.stalls
    )


def simulate(directory: PathLike, *, waves: bool = False, seed: int = 1) -> list[BenchTest]:
    """Runs the cocotb benches on the core in `directory`. `waves` keeps waveforms in NAME_waves."""
    folder = Folder.open(directory)
    source = load_source(folder.source, folder.options)
    spec = source.spec if folder.has_encoder else None
    if waves:
        make_afresh(folder.waves)
    with explained("run the benches"):
        return run_benches(
            design_of(folder),
            spec,
            source.decoding,
            ids=(folder.core_id, source.vocabulary_id),
            seed=seed,
            waves=folder.waves if waves else None,
        )
