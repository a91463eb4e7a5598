"""What a run needs: a folder as a design, its image, a backend, and texts as documents."""

from collections.abc import Collection, Iterable
from pathlib import Path

from ..folder.manifest import Folder
from ..golden.errors import TokrtlError
from ..golden.model import Document
from ..hdl.config import Build, limits_of
from ..hdl.packing.image import header_of
from ..paths import PathLike, read_file
from ..sim.backends.amaranth_sim import AmaranthSimulator
from ..sim.backends.backend import Backend
from ..sim.backends.choice import simulator_called
from ..sim.backends.serial_port import SerialBoard
from ..sim.design import STEADY, Design, Traffic
from ..sim.progress import log
from ..sources.source import own_vocabulary
from .lazy import Lazy

Texts = Iterable[str | bytes | tuple[str | bytes, str | bytes]]
"""Documents. In a core that takes pairs, each may be two halves."""


def documents_of(
    folder: Folder, texts: Texts, plain_text: bool, template: bool
) -> Collection[Document]:
    if isinstance(texts, str | bytes):
        raise TypeError("documents must be a list of texts, not one text")
    kept = texts if isinstance(texts, Collection) else list(texts)

    def data(text: str | bytes) -> bytes:
        return text.encode(errors="surrogatepass") if isinstance(text, str) else text

    def document(text: str | bytes | tuple[str | bytes, str | bytes]) -> Document:
        if isinstance(text, str | bytes):
            return Document(data(text), plain_text, template)
        if not folder.options.get("pairs"):
            raise TokrtlError(f"the core in {folder.path} takes no pairs: generate it with --pairs")
        first, second = map(data, text)
        return Document(first, plain_text, template, second)

    return Lazy(lambda: map(document, kept))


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


def backend_for(
    simulator: str | None, port: str | None, traffic: Traffic = STEADY, image: bytes | None = None
) -> Backend:
    """What is to run a core, which may have to load another `image` than its own."""
    if port is not None:
        if simulator:
            raise TokrtlError("give either --port or --simulator")
        return SerialBoard(port)
    backend = simulator_called(simulator, traffic)
    if isinstance(backend, AmaranthSimulator) and image is not None:
        raise TokrtlError("Amaranth's simulator cannot load an image: use Verilator or Icarus")
    return backend


def design_of(folder: Folder, image: bytes | None = None) -> Design:
    """With `image`, or else its own."""
    if image is None and folder.build.loads:
        image = read_file(folder.image)

    def rebuild(decodes: bool) -> object:
        plain = Build(count_only=folder.build.count_only, decoder_only=decodes)
        hardware = own_vocabulary(folder).hardware(plain)
        return hardware.decoder if decodes else hardware.encoder

    return Design(
        folder=folder.path,
        name=folder.name,
        verilog=folder.verilog,
        tables=folder.files_ending(".mem"),
        stages=folder.stages[:-1],
        limits=limits_of(folder.options),
        rebuild=rebuild,
        build=folder.build,
        image=image,
    )
