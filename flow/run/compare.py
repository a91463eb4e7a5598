"""`compare`: a core, a board or a dump, against the golden model and the reference."""

from array import array
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ..folder.image import image_of, other_vocabulary
from ..folder.manifest import Folder
from ..golden.decoder import Ids
from ..golden.document import Document
from ..golden.errors import TokrtlError
from ..hdl.config import Build
from ..hdl.packing.image import header_of
from ..paths import PathLike, explained, read_file
from ..sim import comparison
from ..sim.backends.backend import Backend
from ..sim.backends.dump import Dump
from ..sim.comparison import Comparison
from ..sim.decoding import DecoderComparison, compare_decoder
from ..sim.defaults import MEMORY_LATENCY
from ..sim.design import Design, Traffic
from ..sim.progress import log
from ..sim.reach.texts import own_texts
from ..sources.source import Source, own_vocabulary
from .advice import advice_on_speed
from .inputs import Texts, backend_for, design_of, documents_of, read_image, warmed
from .lazy import Lazy


def compare(
    directory: PathLike,
    documents: Texts | None = None,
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
    warm_up: Texts = (),
) -> Comparison:
    """Checks the core in `directory` against the golden model, and that against the reference.

    With no `documents` it makes its own, from the core's tables, and says what they have `reached`.
    A flag counts as a difference, unless the document really passes a limit.

    `gaps` and `stalls` are the shares of clocks, drawn at random from `seed`, on which no input is
    offered and no output is taken. A decoder gets the reference's ids for each document, once
    skipping special tokens and once keeping them.

    For a core that loads its tables, `source` is another vocabulary to compare with, and `image` a
    file to load in place of the one that it would give. With `port`, the encoder is on a board.
    `captured` is a dump of output in band, the encoder's or the `decoder`'s; then nothing is run.
    A cache of words starts empty, or as the documents of `warm_up` have left it.
    """
    folder = Folder.open(directory)
    if documents is None and (plain_text or not template or captured is not None):
        raise TokrtlError("--plain-text, --no-template and --captured need documents")
    traffic = Traffic(gaps=gaps, stalls=stalls, seed=seed, memory_latency=memory_latency)
    if (port or captured) and (gaps or stalls):
        raise TokrtlError("--gaps and --stalls are for a simulation")
    if captured is not None and (port or image or simulator):
        raise TokrtlError("--captured runs nothing: leave out --port, --image and --simulator")
    if captured is None and decoder:
        raise TokrtlError("--decoder says whose output --captured is: give both")

    vocabulary = own_vocabulary(folder) if source is None else other_vocabulary(folder, source, {})
    sent = documents_of(
        folder, [] if documents is None else documents, plain_text, template, lambda: vocabulary
    )
    if captured is not None:
        subject = _dump(folder, captured, of_decoder=decoder or not folder.build.has_encoder)
    else:
        tables = _image_for(folder, vocabulary, image, is_own=source is None)
        subject = _running(folder, tables, backend_for(simulator, port, traffic, tables))
    earlier = documents_of(folder, warm_up, plain_text, template, lambda: vocabulary)
    subject = subject._replace(design=warmed(subject.design, subject.backend, earlier))
    with explained("run the simulation"):
        if documents is None:
            return _compare_own_texts(subject, vocabulary, folder.build, seed)
        result = _compare(subject, vocabulary, sent)
    return replace(result, advice=advice_on_speed(folder, result.clocks, result.stalls))


class _Subject(NamedTuple):
    """What is compared: a design, what stands for it, and which of its modules."""

    design: Design
    backend: Backend
    has_encoder: bool
    decodings: tuple[bool, ...]
    """For each packet that the decoder gets for a document, whether it keeps special tokens."""


def _running(folder: Folder, image: bytes | None, backend: Backend) -> _Subject:
    build = folder.build
    if not backend.is_simulator and not build.has_encoder:
        raise TokrtlError(f"{folder.path} holds only a decoder, and a board takes an encoder")
    design = design_of(folder, image)
    decodings = (False, True) if build.has_decoder and backend.has_decoder(design) else ()
    return _Subject(design, backend, build.has_encoder, decodings)


def _dump(folder: Folder, path: PathLike, *, of_decoder: bool) -> _Subject:
    if not folder.build.in_band:
        raise TokrtlError(
            f"a dump has no status unless it is in band: {folder.path} needs --in-band"
        )
    if of_decoder:
        folder.module("decoder")
    dump = read_file(Path(path))
    if dump and b"\0" not in dump and not of_decoder:
        raise TokrtlError(f"{path} looks like text: a dump is the raw words, low byte first")
    return _Subject(design_of(folder), Dump(dump), not of_decoder, (False,) if of_decoder else ())


def _image_for(
    folder: Folder, vocabulary: Source, path: PathLike | None, *, is_own: bool
) -> bytes | None:
    """What to load in place of the core's own image, if anything."""
    if (image := read_image(folder, path)) is None:
        return None if is_own else image_of(folder, vocabulary)
    header = header_of(image)
    is_for_core = header is not None and header.core_id == folder.core_id
    if header and is_for_core and header.vocabulary_id != vocabulary.vocabulary_id:
        raise TokrtlError(f"{path} holds another vocabulary: name its source with --source")
    return image


def _compare(subject: _Subject, vocabulary: Source, documents: Collection[Document]) -> Comparison:
    design, backend, has_encoder, decodings = subject
    reference = vocabulary.reference
    encoded = documents if has_encoder else []
    result = comparison.compare(design, vocabulary.spec, reference, encoded, backend)
    if not decodings:
        return result

    assert vocabulary.decoding
    ids, ends = array("I"), array("Q", [0])
    for tokens in reference.encode_all(documents):
        ids.extend(token.id for token in tokens or ())
        ends.append(len(ids))

    def packets() -> Iterator[Ids]:
        return (Ids(ids[start:end], keeps) for start, end in pairwise(ends) for keeps in decodings)

    decoded = compare_decoder(design, vocabulary.decoding, reference, Lazy(packets), backend)
    differences = [replace(d, document=d.document // len(decodings)) for d in decoded.differences]
    return replace(
        _with_decoder(result, replace(decoded, differences=differences), has_encoder=has_encoder),
        documents=len(documents),
        bytes=sum(document.size for document in documents),
        ids=result.ids if has_encoder else len(ids),
    )


def _compare_own_texts(
    subject: _Subject, vocabulary: Source, build: Build, seed: int
) -> Comparison:
    design, backend, has_encoder, decodings = subject
    spec, reference = vocabulary.spec, vocabulary.reference
    decoding = vocabulary.decoding if decodings else None
    log.info("Making text from the tables")
    own = own_texts(spec, decoding, build, seed)
    result = comparison.compare(
        design, spec, reference, own.documents, backend, by_stage=own.by_stage
    )
    if decoding:
        decoded = compare_decoder(design, decoding, reference, own.packets, backend)
        result = _with_decoder(result, decoded, has_encoder=has_encoder)
    return replace(result, reached=own.reached)


def _with_decoder(
    result: Comparison, decoded: DecoderComparison, *, has_encoder: bool
) -> Comparison:
    """What a decoder has checked does not make up for an encoder that has checked nothing."""
    return replace(
        result,
        different=result.different + decoded.different,
        flagged=result.flagged + decoded.flagged,
        checked=result.checked if has_encoder else decoded.checked,
        limits_passed=dict(Counter(result.limits_passed) + Counter(decoded.limits_passed)),
        decoder=decoded,
    )
