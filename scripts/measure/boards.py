"""Language models with their tables in flash, as they go on small boards."""

import json
from pathlib import Path

import tokrtl
from tokrtl.folder.manifest import Folder
from tokrtl.golden.chat.rules import USER, Message
from tokrtl.golden.decoder import Ids
from tokrtl.golden.document import Document
from tokrtl.run.inputs import design_of
from tokrtl.sim.backends.verilator import Verilator

from . import exactness
from .netlist import check_netlist

BOARD_MHZ = {"mistral.flash": 12, "SmolLM2.flash": 27, "llama-3.flash": 27, "rwkv.flash": 12}


def check_boards(corpus: Path, cases: Path | None) -> None:
    texts = [(corpus / f"{name}.txt").read_bytes() for name in exactness.FILES]
    hard = [json.loads(row)["text"] for row in cases.read_text().splitlines()] if cases else []
    for name in ("mistral.flash", "SmolLM2.flash", "llama-3.flash"):
        core = exactness.generate(name)
        lines = b"".join(texts).split(b"\n")[::200]
        exactness.check(core, "every 200th line, and cases", [*lines, *hard], gaps=0.2, stalls=0.3)
        record_times(core, texts)


def record_times(core: Path, texts: list[bytes]) -> None:
    """Of a message of 100 bytes from the middle of each file, and of the decoder on their ids."""
    design, clocks = design_of(Folder.open(core)), []
    ids: list[int] = []
    spec = tokrtl.load_spec(core)
    added = {token.id for token in spec.added_tokens}  # they would be skipped, at less cost
    for text in texts:
        message = text[len(text) // 2 :].partition(b"\n")[2][:100]
        turn = Document(b"", messages=(Message(USER, message),))
        [packet], run = Verilator().run(design, [turn if spec.chat else Document(message)])
        ids += (id_ for id_ in packet.ids if id_ not in {*spec.stop_ids, *added})
        clocks.append(run.clocks)
    _, back = Verilator().run(design.of("decoder"), [Ids(ids)])
    hertz = BOARD_MHZ[core.name] * 1e6
    values = {
        "board_mhz": BOARD_MHZ[core.name],
        "image_bytes": design.image_bytes,
        "ready_seconds": run.ready / hertz,
        "message_milliseconds": max(clocks) / hertz * 1e3,
        "ids_a_second": round(len(ids) / back.clocks * hertz),
    }
    print(core.name, values, flush=True)
    exactness.record("flash", core, values)


def check_small_netlists() -> None:
    """A netlist is slow to simulate, and reads the whole image first, so the model is small."""
    core = exactness.generate_from(
        "small.flash", "examples/small-bpe.json", profile="small", tables="flash", decoder=True
    )
    texts = Path("examples/sample.txt").read_bytes().split(b"\n\n")
    for target in ("ice40-up5k", "gw2a-18"):
        check_netlist(core, target, [*texts, b"-" * 100, b"\xff", b""])
