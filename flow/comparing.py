"""`compare`: a core, a board or a dump, against the golden model and the reference."""

from dataclasses import replace
from pathlib import Path

from .designs import Texts, design_of, documents_of, prepare, read_image
from .folder import Folder
from .golden.decoder import Ids
from .golden.errors import TokrtlError
from .hdl.image import header_of
from .images import image_of, other_vocabulary
from .paths import PathLike, explained, read_file
from .sim import comparison
from .sim.decoding import compare_decoder
from .sim.design import MEMORY_LATENCY, Traffic
from .source import Source, load_source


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
    sent = documents_of(folder, documents, plain_text, template)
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
    dump = read_file(Path(path))
    if dump and b"\0" not in dump and not decoder:
        raise TokrtlError(f"{path} looks like text: a dump is the raw words, low byte first")
    return dump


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
