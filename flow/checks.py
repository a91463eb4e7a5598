"""`encode`, `compare` and `simulate`: the calls that run a generated core."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from .folder import Folder, make_afresh
from .golden.decoder import Ids
from .golden.errors import TokrtlError
from .golden.model import Document
from .hdl.image import header_of
from .hdl.shell.options import Build
from .images import image_of, other_vocabulary
from .options import separate
from .paths import PathLike, explained, read_file
from .sim import comparison, simulators
from .sim.decoding import compare_decoder
from .sim.design import MEMORY_LATENCY, Design, Packet, Traffic
from .sim.progress import log
from .sim.runner import BenchTest, run_benches
from .source import Source, load_source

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
    sent = _documents(folder, documents, plain_text, template)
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
    memory_latency: int = MEMORY_LATENCY,
    image: PathLike | None = None,
    source: PathLike | None = None,
    port: str | None = None,
    captured: PathLike | None = None,
    decoder: bool = False,
) -> comparison.Comparison:
    """Checks the core in `directory` against the golden model, and that against the reference.

    `gaps` and `stalls` are the shares of clocks, drawn at random from `seed`, on which no input is
    offered and no output is taken. A decoder gets the reference's ids for each document, once
    skipping special tokens and once keeping them.

    For a core that loads its tables, `source` is another vocabulary to compare with, and `image` a
    file to load in place of the one that it would give. With `port`, the encoder is on a board.
    `captured` is a dump of output in band, the encoder's or the `decoder`'s; then nothing is run.
    """
    folder = Folder.open(directory)
    traffic = Traffic(gaps=gaps, stalls=stalls, seed=seed, memory_latency=memory_latency)
    sent = _documents(folder, documents, plain_text, template)
    if (port or captured) and (gaps or stalls):
        raise TokrtlError("--gaps and --stalls are for a simulation")
    if port and not folder.has_encoder:
        raise TokrtlError(f"{folder.path} holds only a decoder, and a board takes an encoder")
    if source is None:
        vocabulary = load_source(folder.source, folder.options)
    else:
        vocabulary = other_vocabulary(folder, source, {})
    if captured is not None:
        decoder |= not folder.has_encoder
        if port or image or simulator:
            raise TokrtlError("--captured runs nothing: leave out --port, --image and --simulator")
        dump = _read_dump(folder, captured, decoder)
        design, simulator = design_of(folder), "captured"
    elif decoder:
        raise TokrtlError("--decoder says whose output --captured is: give both")
    else:
        tables = _image_for(folder, vocabulary, image, is_own=source is None)
        dump, (design, simulator) = None, prepare(folder, simulator, tables, port)

    spec, reference = vocabulary.spec, vocabulary.reference
    encodes = folder.has_encoder and not decoder
    with explained("run the simulation"):
        encoded = (sent, simulator, traffic, dump) if encodes else ([], simulator, traffic, None)
        result = comparison.compare(design, spec, reference, *encoded)
        if vocabulary.decoding is None or (encodes and (port or captured)):
            return result
        ids = [[token.id for token in reference.encode(document) or ()] for document in sent]
        ways = [False] if captured else [False, True]
        packets = [Ids(one, keep_special) for one in ids for keep_special in ways]
        decoded = compare_decoder(
            design, vocabulary.decoding, reference, packets, simulator, traffic, dump
        )
    differences = [replace(one, document=one.document // len(ways)) for one in decoded.differences]
    return replace(
        result,
        documents=len(sent),
        bytes=sum(document.size for document in sent),
        ids=result.ids if encodes else sum(map(len, ids)),
        different=result.different + decoded.different,
        flagged=result.flagged + decoded.flagged,
        decoder=replace(decoded, differences=differences),
    )


def _read_dump(folder: Folder, path: PathLike, decoder: bool) -> bytes:
    if not folder.build.in_band:
        raise TokrtlError(
            f"a dump has no status unless it is in band: {folder.path} needs --in-band"
        )
    if decoder:
        folder.require_decoder()
    return read_file(Path(path))


def _image_for(
    folder: Folder, vocabulary: Source, path: PathLike | None, *, is_own: bool
) -> bytes | None:
    if (image := read_image(folder, path)) is None:
        return None if is_own else image_of(folder, vocabulary)
    header = header_of(image)
    if (
        header
        and header.core_id == folder.core_id
        and header.vocabulary_id != vocabulary.vocabulary_id
    ):
        raise TokrtlError(f"{path} holds another vocabulary: name its source with --source")
    return image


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


def read_image(folder: Folder, path: PathLike | None) -> bytes | None:
    """A bad image is for the core to refuse, so here it only gets a warning."""
    if path is None:
        return None
    folder.require_loading()
    header = header_of(image := read_file(Path(path)))
    if header is None:
        log.warning("%s is not a whole, undamaged image: the core will refuse it.", path)
    elif header.core_id != folder.core_id:
        log.warning("%s was made for another core: this one will refuse it.", path)
    return image


def prepare(
    folder: Folder, simulator: str | None, image: bytes | None = None, port: str | None = None
) -> tuple[Design, str]:
    """The design with `image`, or else its own, and what is to run it."""
    design = design_of(folder) if image is None else replace(design_of(folder), image=image)
    if port is not None:
        if simulator:
            raise TokrtlError("give either --port or --simulator")
        return replace(design, port=port), simulators.BOARD
    if (simulator := simulators.choose(simulator)) == "amaranth" and image is not None:
        raise TokrtlError("Amaranth's simulator cannot load an image: use Verilator or Icarus")
    return design, simulator


def design_of(folder: Folder) -> Design:
    def rebuild(decodes: bool) -> object:
        hardware = load_source(folder.source, folder.options).hardware(Build())
        return hardware.decoder if decodes else hardware.encoder

    return Design(
        folder=folder.path,
        name=folder.name,
        verilog=folder.verilog,
        tables=folder.files_ending(".mem"),
        stages=folder.stages[:-1],
        limits=separate(folder.options)[1],
        rebuild=rebuild,
        build=folder.build,
        image=read_file(folder.image) if folder.build.loads else None,
    )
