"""`synthesize`: Yosys, then nextpnr, and what they report."""

import json
import re
from dataclasses import dataclass
from typing import Any

from .constraints import CLOCK_MHZ, Target, find_target
from .folder import Folder
from .golden.files import parse_json
from .hdl.export import URAM_MACRO
from .package import filled
from .paths import PathLike, read_file
from .sim.progress import log
from .tools import Tools
from .xilinx import count_resources

RESOURCES = {
    "TRELLIS_COMB": "LUTs",
    "TRELLIS_FF": "flip-flops",
    "DP16KD": "block RAMs",
    "TRELLIS_RAMW": "LUT RAMs",
}
UNROUTED = {"luts": "LUTs", "ffs": "flip-flops", "brams": "block RAMs", "urams": "UltraRAMs"}


@dataclass(frozen=True, kw_only=True)
class CriticalPath:
    start: str
    end: str
    logic_ns: float
    routing_ns: float
    nets: list[str]


@dataclass(frozen=True, kw_only=True)
class Synthesis:
    target: str
    fits: bool
    overflows: dict[str, int]
    """How many more of each resource the core needs than the target has."""
    luts: int
    """All LUT sites, with those of LUT RAM."""
    ffs: int
    brams: int
    available: dict[str, int]
    """The target's `luts`, `ffs` and `brams`, and on Xilinx parts `urams`."""
    fmax_mhz: float | None
    """None if the core was not routed, as are the next two."""
    constraint_mhz: float | None
    critical_path: CriticalPath | None
    urams: int = 0


def synthesize(
    directory: PathLike, target: str, *, seed: int = 1, decoder: bool = False
) -> Synthesis:
    """Synthesizes, places and routes the core in `directory`. Logs stay in its NAME_synth.

    Xilinx targets are only synthesized. `decoder` picks that module, where there are two.
    """
    device = find_target(target)
    folder = Folder.open(directory)
    if decoder:
        folder.require_decoder()
    top = f"{folder.name}_decoder" if decoder or not folder.has_encoder else folder.name
    tools = Tools(folder, folder.synthesis)
    out = tools.out
    if device.xilinx_family:
        uses_uram = device.urams > 0 and f"{folder.name}_large_ram.v" in folder.files
        # Lanes are equal, so one is synthesized and counted for all.
        one_lane = f"hierarchy -top {top}; setattr -mod -set keep_hierarchy 1 */lane0 %M; "
        tools.yosys(
            one_lane
            * (folder.build.lanes > 1 and top == folder.name)
            + f"synth_xilinx -family {device.xilinx_family} -top {top} -flatten -noiopad -noclkbuf"
            f"{' -uram' * uses_uram}; tee -q -o {out}/cells.json stat -json",
            *[URAM_MACRO] * uses_uram,
        )
        return _unrouted(device, json.loads((tools.output / "cells.json").read_text()))
    tools.yosys(f"synth_ecp5 -top {top} -json {out}/netlist.json")
    tools.write("clock.lpf", filled("clock.lpf", NAME=top, MHZ=CLOCK_MHZ))
    alone = ("--out-of-context", "--lpf-allow-unconstrained")
    return place_and_route(tools, device, seed, "--lpf", f"{out}/clock.lpf", *alone)


def place_and_route(tools: Tools, device: Target, seed: int, *options: str) -> Synthesis:
    """Of the netlist.json that `tools` have written."""
    log.info("Placing and routing with nextpnr, for some minutes")

    def usage() -> dict[str, tuple[int, int]]:
        return read_usage(tools.log_of("nextpnr_ecp5").read_text())

    succeeded = tools.run(
        "nextpnr_ecp5",
        *device.nextpnr_options,
        *("--json", f"{tools.out}/netlist.json", "--report", f"{tools.out}/report.json"),
        *("--seed", str(seed), "--timing-allow-fail"),
        *("--placer", "static", "--router", "router2", *options),
        is_hopeless=lambda: bool(_overflows(usage())),
    )
    cells = usage()
    if not succeeded and not _overflows(cells):
        raise tools.failure("nextpnr_ecp5")
    report = json.loads((tools.output / "report.json").read_text()) if succeeded else None
    return summarize(device.name, cells, report)


def routed_mhz(folder: Folder) -> float | None:
    """What `synthesize` last reached, if that was for the encoder."""
    report, clock = folder.synthesis / "report.json", folder.synthesis / "clock.lpf"
    if not (report.exists() and clock.exists()) or f"{folder.name}_decoder " in clock.read_text():
        return None
    match parse_json(read_file(report), str(report)):
        case {"fmax": dict(clocks)}:
            return next((round(float(one["achieved"]), 2) for one in clocks.values()), None)
    return None


def _unrouted(device: Target, statistics: Any) -> Synthesis:
    used = count_resources(statistics["design"]["num_cells_by_type"])
    available = {key: getattr(device, key) for key in used}
    overflows = {
        label: used[key] - available[key]
        for key, label in UNROUTED.items()
        if used[key] > available[key]
    }
    return Synthesis(
        target=device.name,
        fits=not overflows,
        overflows=overflows,
        available=available,
        fmax_mhz=None,
        constraint_mhz=None,
        critical_path=None,
        **used,
    )


def read_usage(said: str) -> dict[str, tuple[int, int]]:
    """Cells used and available, which nextpnr prints even when it then cannot place them."""
    rows = re.findall(r"(?m)^Info: \s+(\w+): +(\d+)/ *(\d+) +\d+%$", said)
    return {cell: (int(used), int(room)) for cell, used, room in rows}


def _overflows(usage: dict[str, tuple[int, int]]) -> dict[str, int]:
    return {
        RESOURCES.get(cell, cell): used - room
        for cell, (used, room) in usage.items()
        if used > room
    }


def summarize(target: str, usage: dict[str, tuple[int, int]], report: Any) -> Synthesis:
    overflows = _overflows(usage)
    counted = {"luts": usage["TRELLIS_COMB"], "ffs": usage["TRELLIS_FF"], "brams": usage["DP16KD"]}
    clock = next(iter(report["fmax"].values())) if report else None
    return Synthesis(
        target=target,
        fits=not overflows,
        overflows=overflows,
        luts=counted["luts"][0],
        ffs=counted["ffs"][0],
        brams=counted["brams"][0],
        available={name: room for name, (_, room) in counted.items()},
        fmax_mhz=round(clock["achieved"], 2) if clock else None,
        constraint_mhz=round(clock["constraint"], 2) if clock else None,
        critical_path=_critical_path(report) if report else None,
    )


def _critical_path(report: Any) -> CriticalPath:
    [steps] = (p["path"] for p in report["critical_paths"] if p["from"] == p["to"] != "<async>")
    wires = [step for step in steps if step["type"] == "routing"]
    routing = sum(step["delay"] for step in wires)
    return CriticalPath(
        start=steps[0]["to"]["cell"],
        end=steps[-1]["to"]["cell"],
        logic_ns=round(sum(step["delay"] for step in steps) - routing, 2),
        routing_ns=round(routing, 2),
        nets=[step["net"] for step in wires],
    )
