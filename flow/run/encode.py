"""`encode`: documents through a generated core."""

from dataclasses import dataclass, field

from ..folder.manifest import Folder
from ..golden.errors import TokrtlError
from ..paths import PathLike, explained
from ..sim.packets import Packet
from .inputs import Texts, backend_for, design_of, documents_of, read_image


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
    if not folder.build.has_encoder:
        raise TokrtlError(f"{folder.path} holds only a decoder: generate it without --decoder-only")
    sent = documents_of(folder, documents, plain_text, template)
    tables = read_image(folder, image)
    design, backend = design_of(folder, tables), backend_for(simulator, port, image=tables)
    with explained("run the simulation"):
        answers, run = backend.run(design, sent)
        packets = list(answers)
    if len(packets) != len(sent):
        raise TokrtlError(
            f"the core sent {len(packets)} packets for {len(sent)} documents: "
            f"the files in {design.folder} are damaged"
        )
    size = sum(document.size for document in sent)
    return Encoding(
        documents=packets, bytes=size, clocks=run.clocks, simulator=backend.name, stalls=run.stalls
    )
