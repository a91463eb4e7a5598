"""What a run needs: a folder as a design, its image, and texts as documents."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from .folder import Folder
from .golden.errors import TokrtlError
from .golden.model import Document
from .hdl.image import header_of
from .hdl.shell.options import Build
from .options import separate
from .paths import PathLike, read_file
from .sim import simulators
from .sim.design import Design
from .sim.progress import log
from .source import load_source

Text = str | bytes
Texts = Iterable[Text | tuple[Text, Text]]
"""Documents. In a core that takes pairs, each may be two halves."""


def documents_of(folder: Folder, texts: Texts, plain_text: bool, template: bool) -> list[Document]:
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
        plain = Build(count_only=folder.build.count_only)
        hardware = load_source(folder.source, folder.options).hardware(plain)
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
