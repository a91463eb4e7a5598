"""`encode`, `compare` and `simulate`: the calls that run a generated core."""

from collections.abc import Iterable
from dataclasses import dataclass

from .folder import Folder, make_afresh
from .golden.errors import TokrtlError
from .hdl.core import Core
from .paths import PathLike, explained
from .sim import comparison, simulators
from .sim.design import Design, Document, Packet, Traffic
from .sim.runner import BenchTest, run_benches
from .source import load_source, load_spec


@dataclass(frozen=True, kw_only=True)
class Encoding:
    documents: list[Packet]
    """The `ids` and `status` of each document."""
    bytes: int
    clocks: int
    """From the first beat in to the last beat out."""
    simulator: str


def encode(
    directory: PathLike,
    documents: Iterable[str | bytes],
    *,
    plain_text: bool = False,
    template: bool = True,
    simulator: str | None = None,
) -> Encoding:
    """Runs `documents` through the core in `directory`, back to back.

    `simulator` is "verilator", "icarus" or "amaranth"; by default, the fastest one installed.
    """
    design = _design(Folder.open(directory))
    sent = _documents(documents, plain_text, template)
    simulator = simulators.choose(simulator)
    with explained("run the simulation"):
        run = simulators.run(design, sent, simulator)
    if len(run.packets) != len(sent):
        raise TokrtlError(
            f"the core sent {len(run.packets)} packets for {len(sent)} documents: "
            f"the files in {design.folder} are damaged"
        )
    size = sum(len(document.data) for document in sent)
    return Encoding(documents=run.packets, bytes=size, clocks=run.clocks, simulator=simulator)


def compare(
    directory: PathLike,
    documents: Iterable[str | bytes],
    *,
    plain_text: bool = False,
    template: bool = True,
    simulator: str | None = None,
    gaps: float = 0,
    stalls: float = 0,
    seed: int = 1,
) -> comparison.Comparison:
    """Checks the core in `directory` against the golden model, and that against the reference.

    `gaps` and `stalls` are the shares of clocks, drawn at random from `seed`, on which no input is
    offered and no output is taken.
    """
    folder = Folder.open(directory)
    traffic = Traffic(gaps=gaps, stalls=stalls, seed=seed)
    source = load_source(folder.source)
    sent = _documents(documents, plain_text, template)
    with explained("run the simulation"):
        return comparison.compare(
            _design(folder),
            source.spec,
            source.reference,
            sent,
            simulators.choose(simulator),
            traffic,
        )


def simulate(directory: PathLike, *, waves: bool = False, seed: int = 1) -> list[BenchTest]:
    """Runs the cocotb benches on the core in `directory`. `waves` keeps waveforms in NAME_waves."""
    folder = Folder.open(directory)
    spec = load_spec(folder.source)
    if waves:
        make_afresh(folder.waves)
    with explained("run the benches"):
        return run_benches(_design(folder), spec, seed=seed, waves=folder.waves if waves else None)


def _documents(texts: Iterable[str | bytes], plain_text: bool, template: bool) -> list[Document]:
    if isinstance(texts, str | bytes):
        raise TypeError("documents must be a list of texts, not one text")
    data = (t.encode(errors="surrogatepass") if isinstance(t, str) else t for t in texts)
    return [Document(one, plain_text, template) for one in data]


def _design(folder: Folder) -> Design:
    lookahead = folder.options["piece_lookahead"]
    return Design(
        folder=folder.path,
        name=folder.name,
        verilog=folder.files_ending(".v"),
        tables=folder.files_ending(".mem"),
        stages=folder.stages[:-1],
        piece_lookahead=lookahead,
        rebuild=lambda: Core(load_spec(folder.source), piece_lookahead=lookahead),
    )
