"""`decode`: the call that runs a generated decoder."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..folder.manifest import Folder
from ..golden.decoder import Ids
from ..golden.errors import TokrtlError
from ..paths import PathLike, explained
from ..sim.packets import Text
from .inputs import backend_for, design_of, read_image


@dataclass(frozen=True, kw_only=True)
class Decoded:
    documents: list[Text]
    """The `text` and `status` of each packet."""
    clocks: int
    simulator: str


def decode(
    directory: PathLike,
    packets: Iterable[Sequence[int]],
    *,
    keep_special: bool = False,
    simulator: str | None = None,
    image: PathLike | None = None,
    port: str | None = None,
) -> Decoded:
    """Runs `packets` of ids through the decoder in `directory`, back to back.

    `image` is loaded in place of its own. With `port`, the core is on the board at that port.
    """
    folder = Folder.open(directory)
    folder.module("decoder")
    sent = [Ids(list(map(int, ids)), keep_special) for ids in packets]
    for id_ in (id_ for packet in sent for id_ in packet.ids if id_ >> 32):
        raise TokrtlError(f"the id {id_} does not fit the bus, which has 32 bits")
    tables = read_image(folder, image)
    design, backend = (
        design_of(folder, tables).of("decoder"),
        backend_for(simulator, port, image=tables),
    )
    with explained("run the simulation"):
        answers, run = backend.run(design, sent)
        texts = list(answers)
    if len(texts) != len(sent):
        raise TokrtlError(
            f"the decoder sent {len(texts)} packets for {len(sent)}: "
            f"the files in {folder.path} are damaged"
        )
    return Decoded(documents=texts, clocks=run.clocks, simulator=backend.name)
