"""The decoders: exactness, rate and latency, and a loop through an encoder and back."""

import dataclasses
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import tokrtl
from tokrtl.designs import design_of
from tokrtl.folder import Folder
from tokrtl.golden.decoder import piece_of
from tokrtl.golden.model import Document, is_valid
from tokrtl.hdl.items import ID_BEAT_IN
from tokrtl.sim import simulators
from tokrtl.sim.beats import pack
from tokrtl.sim.decoding import compare_decoder, random_packets
from tokrtl.sim.design import Traffic
from tokrtl.source import load_source

from . import sources
from .checks import FILES, failures

ROUGH = Traffic(gaps=0.3, stalls=0.3)


def through_and_back(core: Path, texts: Sequence[bytes], simulator: str) -> list[bytes]:
    design = design_of(Folder.open(core))
    with TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(core, Path(scratch, "core")))
        shutil.copy(Path(__file__).with_name("loop.v"), folder)
        verilog = [*design.verilog, "loop.v"]
        design = dataclasses.replace(design, folder=folder, name="loop", verilog=verilog, stages=[])
        packets, _ = simulators.run(design, list(map(Document, texts)), simulator, ROUGH)
    return [bytes(packet.ids) for packet in packets]


def first_byte_clocks(core: Path, id_: int, size: int, simulator: str) -> int:
    """From the clock that takes a lone id, with no `tlast`, to that which takes its first byte."""
    design, beats = design_of(Folder.open(core)).decoder, [pack(ID_BEAT_IN, data=id_, keep=1)]
    run = simulators.run_beats(design, np.array(beats), 0, simulator, Traffic())
    if len(run.beats) != size:
        raise AssertionError(f"{len(run.beats)} of the {size} bytes of id {id_} came out")
    return run.latency


def check_decoders(corpus: Path) -> None:
    texts = [(corpus / f"{name}.txt").read_bytes() for name in FILES]
    models = {
        "gpt2": sources.GPT2,
        "bert-base-uncased": sources.WORDPIECE[0],
        "t5-small": sources.T5,
        "mistral": str(sources.from_wheel("mistral")),
        "o200k_base": "o200k_base",
    }
    for name, model in models.items():
        core = Path("build/measured", f"{name}.decoder")
        bits = tokrtl.generate(model, core, decoder_only=True).decoder_table_bits
        source = load_source(core, {})
        rules = source.decoding
        assert rules
        results = [
            tokrtl.compare(core, texts[:1]).decoder,
            tokrtl.compare(core, b"".join(texts).split(b"\n"), gaps=0.3, stalls=0.3).decoder,
            compare_decoder(
                design_of(Folder.open(core)),
                *(rules, source.reference, random_packets(rules, 1, 50_000), "verilator", ROUGH),
            ),
        ]
        wrong = sum(result.different + result.flagged for result in results if result)
        by_width = {}
        for id_ in sorted(rules.tokens.keys() - rules.special):
            data = piece_of(rules, id_, first=True).data
            if data and is_valid(data):
                by_width[len(data.decode()[0].encode())] = (id_, len(data))
        latencies = [first_byte_clocks(core, *by_width[n], "verilator") for n in sorted(by_width)]
        print(
            f"{name:<20} {bits:>11,} bits, {results[0] and results[0].bytes_per_clock:.3f} bytes a "
            f"clock, {wrong} differ or are flagged, first byte after {latencies} clocks",
            flush=True,
        )
        if wrong:
            failures.append(f"{name}: {[result.differences for result in results if result]}")

    core = Path("build/measured/gpt2.both")
    tokrtl.generate(sources.GPT2, core, decoder=True)
    same = through_and_back(core, texts, "verilator") == texts
    print(f"gpt2, encoder to decoder: the corpus {'comes back' if same else 'DIFFERS'}")
    if not same:
        failures.append("the loop through gpt2")
