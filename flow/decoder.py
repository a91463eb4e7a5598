"""`decode`: the call that runs a generated decoder."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .designs import prepare, read_image
from .folder import Folder
from .golden.decoder import Ids
from .golden.errors import TokrtlError
from .paths import PathLike, explained
from .sim.decoding import Text, run_decoder
from .sim.design import Traffic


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
) -> Decoded:
    """Runs `packets` of ids through the decoder in `directory`, back to back.

    `image` is loaded in place of its own.
    """
    folder = Folder.open(directory)
    folder.require_decoder()
    sent = [Ids(list(map(int, ids)), keep_special) for ids in packets]
    for id_ in (id_ for packet in sent for id_ in packet.ids if id_ >> 32):
        raise TokrtlError(f"the id {id_} does not fit the bus, which has 32 bits")
    design, simulator = prepare(folder, simulator, read_image(folder, image))
    with explained("run the simulation"):
        texts, clocks = run_decoder(design, sent, simulator, Traffic())
    if len(texts) != len(sent):
        raise TokrtlError(
            f"the decoder sent {len(texts)} packets for {len(sent)}: "
            f"the files in {folder.path} are damaged"
        )
    return Decoded(documents=texts, clocks=clocks, simulator=simulator)


def parse_ids(line: str, label: str) -> list[int]:
    """Numbers with white space or commas between them, perhaps in brackets."""
    words = line.strip().removeprefix("[").removesuffix("]").replace(",", " ").split()
    for word in words:
        if not re.fullmatch("[0-9]{1,10}", word):
            raise TokrtlError(f"{label} has {word!r:.30}, which is not an id")
    return list(map(int, words))
