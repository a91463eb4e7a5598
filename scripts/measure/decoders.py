"""The decoders: exactness, rate and latency, and a loop through an encoder and back."""

import dataclasses
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from jinja2 import Template

import tokrtl
from tokrtl.folder.manifest import Folder
from tokrtl.golden.decoder import Ids, piece_of
from tokrtl.golden.document import Document, is_valid
from tokrtl.hdl.shell.ports import added_ports, ports_of
from tokrtl.run.inputs import design_of
from tokrtl.sim.backends.choice import simulator_called
from tokrtl.sim.backends.verilator import Verilator
from tokrtl.sim.benches.stimulus import random_packets
from tokrtl.sim.decoding import compare_decoder
from tokrtl.sim.design import Traffic
from tokrtl.sim.framing import DecoderFraming
from tokrtl.sources.source import load_source

from . import sources
from .exactness import FILES, failures, generate, record, table_bits

ROUGH = Traffic(gaps=0.3, stalls=0.3)


def through_and_back(core: Path, texts: Sequence[bytes], simulator: str) -> list[bytes]:
    design = design_of(Folder.open(core))
    with TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(core, Path(scratch, "core")))
        loop = Template(Path(__file__).with_name("loop.v.j2").read_text())
        (folder / "loop.v").write_text(loop.render(shared=ports_of(added_ports(design.build))))
        verilog = [*design.verilog, "loop.v"]
        design = dataclasses.replace(design, folder=folder, core="loop", verilog=verilog, stages=[])
        packets, _ = simulator_called(simulator, ROUGH).run(design, list(map(Document, texts)))
    return [bytes(packet.ids) for packet in packets]


def first_byte_clocks(core: Path, id_: int, size: int, simulator: str) -> int:
    """From the clock that takes a lone id, with no `tlast`, to that which takes its first byte."""
    [beats] = DecoderFraming().beats_in([Ids([id_])])
    beats["last"] = 0
    run = simulator_called(simulator).run_beats(
        design_of(Folder.open(core)).of("decoder"), [beats], 0
    )
    if (sent := sum(map(len, run.beats))) != size:
        raise AssertionError(f"{sent} of the {size} bytes of id {id_} came out")
    return run.latency


def check_decoders(corpus: Path) -> None:
    texts = [(corpus / f"{name}.txt").read_bytes() for name in FILES]
    for name in ("gpt2", "bert-base-uncased", "t5-small", "mistral", "o200k_base"):
        core = generate(f"{name}.decoder")
        source = load_source(core, {})
        rules = source.decoding
        assert rules
        results = [
            tokrtl.compare(core, texts[:1]).decoder,
            tokrtl.compare(core, b"".join(texts).split(b"\n"), gaps=0.3, stalls=0.3).decoder,
            compare_decoder(
                design_of(Folder.open(core)),
                *(rules, source.reference, random_packets(rules, 1, 50_000), Verilator(ROUGH)),
            ),
        ]
        wrong = sum(result.different + result.flagged for result in results if result)
        by_width = {}
        for id_ in sorted(rules.tokens.keys() - rules.special):
            data = piece_of(rules, id_, first=True).data
            if data and is_valid(data) and not rules.text_steps:  # else bytes wait for later ones
                by_width[len(data.decode()[0].encode())] = (id_, len(data))
        latencies = [first_byte_clocks(core, *by_width[n], "verilator") for n in sorted(by_width)]
        assert results[0]
        values = {
            "table_bits": table_bits(core, "decoder_table_bits"),
            "english": results[0].bytes_per_clock,
            "first_byte_clocks": latencies[0] if latencies else None,
        }
        print(f"{name}: {values}, {wrong} differ or are flagged; latencies {latencies}", flush=True)
        if wrong:
            failures.append(f"{core.name}: {[result.differences for result in results if result]}")
        record("decoders", core, values)

    core = Path("build/measured/gpt2.both")
    tokrtl.generate(sources.GPT2, core, decoder=True)
    same = through_and_back(core, texts, "verilator") == texts
    print(f"gpt2, encoder to decoder: the corpus {'comes back' if same else 'DIFFERS'}")
    if not same:
        failures.append("the loop through gpt2")
