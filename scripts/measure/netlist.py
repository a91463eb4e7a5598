"""Simulates a core's netlist, as Yosys maps it to the cells of a part."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from jinja2 import Template

from tokrtl.constraints.targets import find_target
from tokrtl.folder.manifest import Folder
from tokrtl.golden.document import Document
from tokrtl.run.inputs import design_of
from tokrtl.sim.backends.verilator import Verilator
from tokrtl.sim.comparison import compare
from tokrtl.sources.source import own_vocabulary
from tokrtl.synth.tools import Tools

from . import exactness

BUSES = {"ADA": 14, "ADB": 14, "DIA": 18, "DIB": 18, "DOA": 18, "DOB": 18}
INITIAL = [f"INITVAL_{number:02X}" for number in range(64)]


def _ecp5_ram() -> str:
    pins = {bus: [f"{bus}{bit}" for bit in reversed(range(bits))] for bus, bits in BUSES.items()}
    ports = (
        f"{'output' if 'O' in bus else 'input'} wire {', '.join(p)}," for bus, p in pins.items()
    )
    template: Template = Template(Path(__file__).with_name("dp16kd.v.j2").read_text())
    return template.render(
        PARAMETERS=",\n".join(f"parameter [319:0] {name} = 0" for name in INITIAL),
        INITIAL=", ".join(reversed(INITIAL)),
        PORTS="\n".join(ports),
        **{bus: ", ".join(names) for bus, names in pins.items()},
    )


def _gowin_ram() -> str:
    return str(Template(Path(__file__).with_name("gowin_ram.v.j2").read_text()).render())


CELLS: dict[str, tuple[str, Callable[[], str]]] = {
    "ecp5-85f": ("-DNO_INCLUDES +/lattice/cells_sim_ecp5.v", _ecp5_ram),
    "gw2a-18": ("+/gowin/cells_sim.v", _gowin_ram),
    "ice40-up5k": ("+/ice40/cells_sim.v", str),
}
"""For each target, Yosys's models of its cells, and ours of the block RAMs that those lack."""


def check_netlist(core: Path, target: str, texts: Sequence[bytes]) -> None:
    folder, family = Folder.open(core), find_target(target).family
    tools, (models, block_rams) = Tools(folder, folder.synthesis), CELLS[target]
    alone = family.router.alone_option if family.router else ""
    tools.yosys(f"{family.synthesis_of(folder.name)} {alone} -json {tools.out}/netlist.json")
    # Each LUT, carry and flip-flop is replaced by Yosys's model of it, for a quicker simulation.
    tools.must(
        "yosys",
        "-p",
        f"read_json {tools.out}/netlist.json; delete =A:blackbox =A:whitebox; "
        f"read_verilog {models}; "
        f"hierarchy -top {folder.name}; proc; flatten -wb; opt -purge; "
        "splitnets; opt_clean -purge; "
        f"select {folder.name}; write_verilog -selected -noattr {tools.out}/netlist.v",
    )
    tools.write("block_rams.v", block_rams())
    design = replace(
        design_of(folder),
        folder=tools.output,
        verilog=["netlist.v", "block_rams.v"],
        tables=[],
        stages=[],
    )
    source = own_vocabulary(folder)
    documents = [Document(text) for text in texts]
    result = compare(design, source.spec, source.reference, documents, Verilator())
    exactness.report(core, f"its netlist for {target}", result)
