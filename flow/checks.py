"""`encode`, `compare` and `simulate`: the calls that run a generated core."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from .folder import Folder, make_afresh
from .golden.decoder import Ids
from .golden.errors import TokrtlError
from .golden.model import Document
from .options import separate
from .paths import PathLike, explained
from .sim import comparison, simulators
from .sim.decoding import compare_decoder
from .sim.design import Design, Packet, Traffic
from .sim.runner import BenchTest, run_benches
from .source import load_source

Text = str | bytes
Texts = Iterable[Text | tuple[Text, Text]]
"""Documents. In a core that takes pairs, each may be two halves."""


@dataclass(frozen=True, kw_only=True)
class Encoding:
    documents: list[Packet]
    """The `ids`, `status`, `type_ids` and `attention_mask` of each document."""
    bytes: int
    clocks: int
    """From the first beat in to the last beat out."""
    simulator: str


def encode(
    directory: PathLike,
    documents: Texts,
    *,
    plain_text: bool = False,
    template: bool = True,
    simulator: str | None = None,
) -> Encoding:
    """Runs `documents` through the core in `directory`, back to back.

    `simulator` is "verilator", "icarus" or "amaranth"; by default, the fastest one installed.
    """
    folder = Folder.open(directory)
    if not folder.has_encoder:
        raise TokrtlError(f"{folder.path} holds only a decoder: generate it without --decoder-only")
    design, sent = design_of(folder), _documents(folder, documents, plain_text, template)
    simulator = simulators.choose(simulator)
    with explained("run the simulation"):
        packets, run = simulators.run(design, sent, simulator)
    if len(packets) != len(sent):
        raise TokrtlError(
            f"the core sent {len(packets)} packets for {len(sent)} documents: "
            f"the files in {design.folder} are damaged"
        )
    size = sum(document.size for document in sent)
    return Encoding(documents=packets, bytes=size, clocks=run.clocks, simulator=simulator)


def compare(
    directory: PathLike,
    documents: Texts,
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
    offered and no output is taken. A decoder gets the reference's ids for each document, once
    skipping special tokens and once keeping them.
    """
    folder = Folder.open(directory)
    traffic = Traffic(gaps=gaps, stalls=stalls, seed=seed)
    source = load_source(folder.source, folder.options)
    sent = _documents(folder, documents, plain_text, template)
    design, simulator, reference = design_of(folder), simulators.choose(simulator), source.reference
    with explained("run the simulation"):
        encoded = sent if folder.has_encoder else []
        result = comparison.compare(design, source.spec, reference, encoded, simulator, traffic)
        if source.decoding is None:
            return result
        ids = [[token.id for token in reference.encode(document) or ()] for document in sent]
        packets = [Ids(one, keep_special) for one in ids for keep_special in (False, True)]
        decoded = compare_decoder(design, source.decoding, reference, packets, simulator, traffic)
    differences = [replace(one, document=one.document // 2) for one in decoded.differences]
    return replace(
        result,
        documents=len(sent),
        bytes=sum(document.size for document in sent),
        ids=result.ids if folder.has_encoder else sum(map(len, ids)),
        different=result.different + decoded.different,
        flagged=result.flagged + decoded.flagged,
        decoder=replace(decoded, differences=differences),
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
            seed=seed,
            waves=folder.waves if waves else None,
        )


def _documents(folder: Folder, texts: Texts, plain_text: bool, template: bool) -> list[Document]:
    if isinstance(texts, str | bytes):
        raise TypeError("documents must be a list of texts, not one text")

    def data(text: Text) -> bytes:
        return text.encode(errors="surrogatepass") if isinstance(text, str) else text

    documents = []
    for text in texts:
        if isinstance(text, str | bytes):
            documents.append(Document(data(text), plain_text, template))
        elif folder.options.get("pairs"):
            first, second = map(data, text)
            documents.append(Document(first, plain_text, template, second))
        else:
            raise TokrtlError(f"the core in {folder.path} takes no pairs: generate it with --pairs")
    return documents


def design_of(folder: Folder) -> Design:
    def rebuild(decodes: bool) -> object:
        source = load_source(folder.source, folder.options)
        return source.decoder() if decodes else source.encoder()

    return Design(
        folder=folder.path,
        name=folder.name,
        verilog=folder.files_ending(".v"),
        tables=folder.files_ending(".mem"),
        stages=folder.stages[:-1],
        limits=separate(folder.options)[1],
        rebuild=rebuild,
    )
