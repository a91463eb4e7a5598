"""Place and route, for a family that has an open router."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median_low
from typing import Any

from ..constraints.families import RESOURCES, Router
from ..constraints.targets import Target
from ..folder.manifest import Folder
from ..folder.package import package_templates
from ..golden.files import parse_json
from ..paths import read_file
from ..sim.progress import log
from .floorplan import pin_blocks
from .ports import CORE_CLOCK, PORT_CLOCK, add_port_registers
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


def route_alone(
    tools: Tools, device: Target, router: Router, top: str, seeds: Sequence[int]
) -> Synthesis:
    """The module `top`, out of context. Of several `seeds`, that of the median clock counts."""
    synthesis = f"{device.family.synthesis_of(top)} {router.alone_option}"
    if lanes := tools.one_lane_for_all(top):
        synthesis = f"{lanes}{synthesis}; setattr -mod -unset keep_hierarchy; flatten; opt_clean"
    tools.yosys(f"{synthesis}; write_json {tools.out}/netlist.json")
    netlist = json.loads((tools.output / "netlist.json").read_text())
    module = netlist["modules"][top]
    added = add_port_registers(module, router)
    tools.write("ported.json", json.dumps(netlist))
    del netlist, module
    options = ["--freq", str(device.mhz), *router.alone]
    if device.clock_pins or not router.needs_pins:
        clock = f"clock.{router.constraints}"
        pins = zip((CORE_CLOCK, PORT_CLOCK), device.clock_pins, strict=False)
        tools.write(clock, package_templates.render(clock, name=top, mhz=device.mhz, pins=pins))
        options += with_file(router.constraints_option, f"{tools.out}/{clock}")
    results = {}
    has_lanes = bool(lanes)
    has_floorplan = bool(device.block_sites) and (has_lanes or not _is_crowded(tools.folder))
    for seed in seeds:
        is_pinned = has_floorplan and _pin_blocks(tools, device, router, top, seed)
        result = place_and_route(
            tools,
            device,
            router,
            seed,
            *options,
            netlist="ported.json",
            is_thorough=is_pinned and not has_lanes,
        )
        if not result.fmax_mhz:  # it does not fit, with any seed
            return replace(result, ffs=result.ffs - added)
        log.info("Seed %d: %.1f MHz", seed, result.fmax_mhz)
        results[seed] = result
        tools.write(f"report_{seed}.json", (tools.output / "report.json").read_text())
    by_seed = {seed: result.fmax_mhz or 0 for seed, result in results.items()}
    middle = median_low((mhz, seed) for seed, mhz in by_seed.items())[1]
    tools.write("report.json", (tools.output / f"report_{middle}.json").read_text())
    return replace(results[middle], ffs=results[middle].ffs - added, fmax_by_seed=by_seed)


def _pin_blocks(tools: Tools, device: Target, router: Router, top: str, seed: int) -> bool:
    log.info("Choosing a place for each block RAM")
    netlist = json.loads((tools.output / "ported.json").read_text())
    [kind] = router.cells["brams"]
    is_pinned = pin_blocks(netlist["modules"][top], kind, device.block_sites, seed)
    if is_pinned:
        tools.write("ported.json", json.dumps(netlist))
    return is_pinned


def with_file(option: Sequence[str], *files: str) -> list[str]:
    return [word.format(*files) for word in option]


def place_and_route(
    tools: Tools,
    device: Target,
    router: Router,
    seed: int,
    *options: str,
    netlist: str = "netlist.json",
    is_thorough: bool = False,
) -> Synthesis:
    """Of a `netlist` that `tools` have written.

    If it `is_thorough`, it takes the router for crowded designs. That one gives each load of a net
    a short way, where the quicker one may lead a wire past the others first.
    """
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

    is_thorough = is_thorough or _is_crowded(tools.folder)
    try:
        succeeded = run(
            *(router.crowded_options if is_thorough else router.options), stuck=router.stuck
        )
    except Stuck:
        log.info("It does not settle: starting again with the default placer and router")
        succeeded = run(*router.safer_options)
    if not succeeded and not _overflows(router, usage()):
        raise tools.failure(router.tool)
    report = json.loads((tools.output / "report.json").read_text()) if succeeded else None
    return _summarize(device, router, usage(), report, _counted(device, tools.output / netlist))


def _counted(device: Target, netlist: Path) -> dict[str, int]:
    """What the router does not report."""
    if not device.family.cell_costs:
        return {}
    modules = json.loads(netlist.read_text())["modules"].values()
    [top] = (module for module in modules if module["attributes"].get("top"))
    return device.family.count(Counter(cell["type"] for cell in top["cells"].values()))


def _is_crowded(folder: Folder) -> bool:
    """Matches by length join every length to every other."""
    build = folder.build
    return build.is_steady or (not build.has_image and "unigram" in folder.stages)


def routed_mhz(folder: Folder) -> float | None:
    """What `synthesize` last reached, if that was for the encoder."""
    report, said = folder.synthesis / "report.json", folder.synthesis / "yosys.log"
    if not (report.exists() and said.exists()) or re.search(
        rf"-top {folder.name}_decoder\b", said.read_text()
    ):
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
    labels = {next(iter(cells)): RESOURCES[name] for name, cells in router.cells.items()}
    labels |= router.other_cells
    return {
        labels.get(cell, cell): used - room for cell, (used, room) in usage.items() if used > room
    }


def _summarize(
    device: Target, router: Router, usage: Usage, report: Any, others: dict[str, int]
) -> Synthesis:
    overflows = _overflows(router, usage)
    counted = {name: (used, getattr(device, name)) for name, used in others.items()}
    for name, cells in router.cells.items():
        used = sum(share * usage[cell][0] for cell, share in cells.items())
        counted[name] = used, usage[next(iter(cells))][1]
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
    return [clock for name, clock in clocks.items() if PORT_CLOCK not in name]


def _slowest_paths(report: Any) -> dict[str, CriticalPath]:
    paths = {}
    for path in report["critical_paths"]:
        if "<async>" not in (ends := (path["from"], path["to"])):
            start, end = (PORT_CLOCK in clock for clock in ends)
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
