"""Place and route, for a family that has an open router."""

import json
import re
from dataclasses import replace
from typing import Any

from ..constraints.families import RESOURCES, Router
from ..constraints.targets import CLOCK_MHZ, Target
from ..folder.manifest import Folder
from ..folder.package import package_templates
from ..golden.files import parse_json
from ..paths import read_file
from ..sim.progress import log
from .ports import PORT_CLOCK, add_port_registers
from .result import CriticalPath, Synthesis
from .tools import Stuck, Tools

PATH_KINDS = {
    (False, False): "inside",
    (True, False): "in",
    (False, True): "out",
    (True, True): "through",
}
"""By whether a path starts at a port, and whether it ends at one."""

Usage = dict[str, tuple[int, int]]
"""Of each kind of cell, how many are used and how many there are."""


def route_alone(tools: Tools, device: Target, router: Router, top: str, seed: int) -> Synthesis:
    """The module `top`, out of context."""
    tools.yosys(f"{device.family.synthesis} -top {top} -json {tools.out}/netlist.json")
    clock = f"clock.{router.constraints}"
    tools.write(clock, package_templates.render(clock, name=top, mhz=CLOCK_MHZ))
    options = (f"--{router.constraints}", f"{tools.out}/{clock}", *router.alone)
    netlist = json.loads((tools.output / "netlist.json").read_text())
    added = add_port_registers(netlist["modules"][top], router.flip_flop)
    tools.write("ported.json", json.dumps(netlist))
    del netlist
    result = place_and_route(tools, device, router, seed, *options, netlist="ported.json")
    return replace(result, ffs=result.ffs - added)


def place_and_route(
    tools: Tools,
    device: Target,
    router: Router,
    seed: int,
    *options: str,
    netlist: str = "netlist.json",
) -> Synthesis:
    """Of a `netlist` that `tools` have written."""
    log.info("Placing and routing with nextpnr, for some minutes")

    def usage() -> Usage:
        return read_usage(tools.log_of(router.tool).read_text())

    def run(*how: str, stuck: str = "") -> bool:
        return tools.run(
            router.tool,
            *device.router_options,
            *("--json", f"{tools.out}/{netlist}", "--report", f"{tools.out}/report.json"),
            *("--seed", str(seed), "--timing-allow-fail", *how, *options),
            is_hopeless=lambda: bool(_overflows(router, usage())),
            stuck=stuck,
        )

    try:
        succeeded = run(
            *(router.crowded_options if _is_crowded(tools.folder) else router.options),
            stuck=router.stuck,
        )
    except Stuck:
        log.info("It does not settle: starting again with the default placer and router")
        succeeded = run(*router.safer_options)
    if not succeeded and not _overflows(router, usage()):
        raise tools.failure(router.tool)
    report = json.loads((tools.output / "report.json").read_text()) if succeeded else None
    return _summarize(device, router, usage(), report)


def _is_crowded(folder: Folder) -> bool:
    """Matches by length join every length to every other."""
    build = folder.build
    return build.is_steady or (not build.loads and "unigram" in folder.stages)


def routed_mhz(folder: Folder) -> float | None:
    """What `synthesize` last reached, if that was for the encoder."""
    report, clock = folder.synthesis / "report.json", next(folder.synthesis.glob("clock.*"), None)
    if not (report.exists() and clock) or f"{folder.name}_decoder " in clock.read_text():
        return None
    match parse_json(read_file(report), str(report)):
        case {"fmax": dict(clocks)}:
            return next((round(float(one["achieved"]), 2) for one in _own(clocks)), None)
    return None


def read_usage(said: str) -> Usage:
    """Cells used and available, which nextpnr prints even when it then cannot place them."""
    rows = re.findall(r"(?m)^Info: \s+(\w+): +(\d+)/ *(\d+) +\d+%$", said)
    return {cell: (int(used), int(room)) for cell, used, room in rows}


def _overflows(router: Router, usage: Usage) -> dict[str, int]:
    labels = {cell: RESOURCES[name] for name, cell in router.cells.items()} | {**router.other_cells}
    return {
        labels.get(cell, cell): used - room for cell, (used, room) in usage.items() if used > room
    }


def _summarize(device: Target, router: Router, usage: Usage, report: Any) -> Synthesis:
    overflows = _overflows(router, usage)
    counted = {name: usage[cell] for name, cell in router.cells.items()}
    clock = _own(report["fmax"])[0] if report else None
    paths = _slowest_paths(report) if report else {}
    return Synthesis(
        target=device.name,
        fits=not overflows,
        overflows=overflows,
        luts=counted["luts"][0],
        ffs=counted["ffs"][0],
        brams=counted["brams"][0],
        available={name: room for name, (_, room) in counted.items()},
        fmax_mhz=round(clock["achieved"], 2) if clock else None,
        constraint_mhz=round(clock["constraint"], 2) if clock else None,
        critical_path=paths.pop("inside", None),
        port_paths=paths,
    )


def _own(clocks: dict[str, Any]) -> list[Any]:
    return [clock for name, clock in clocks.items() if name != PORT_CLOCK]


def _slowest_paths(report: Any) -> dict[str, CriticalPath]:
    paths = {}
    for path in report["critical_paths"]:
        if "<async>" not in (ends := (path["from"], path["to"])):
            start, end = (clock.endswith(PORT_CLOCK) for clock in ends)
            paths[PATH_KINDS[start, end]] = _path_of(path["path"])
    return {kind: paths[kind] for kind in PATH_KINDS.values() if kind in paths}


def _path_of(steps: list[Any]) -> CriticalPath:
    wires = [step for step in steps if step["type"] == "routing"]
    routing = sum(step["delay"] for step in wires)
    return CriticalPath(
        start=steps[0]["to"]["cell"],
        end=steps[-1]["to"]["cell"],
        logic_ns=round(sum(step["delay"] for step in steps) - routing, 2),
        routing_ns=round(routing, 2),
        nets=[step["net"] for step in wires],
    )
