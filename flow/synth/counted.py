"""Yosys's counts, for a family that no open tool routes."""

import json

from ..constraints.families import RESOURCES
from ..constraints.targets import Target
from ..folder.manifest import Folder
from ..hdl.export.top import URAM_MACRO
from .result import Synthesis
from .tools import Tools


def count_cells(tools: Tools, folder: Folder, device: Target, top: str) -> Synthesis:
    family = device.family
    uses_uram = device.urams > 0 and f"{folder.name}_large_ram.v" in folder.files
    commands = [f"{family.synthesis_of(top)} {family.uram_option if uses_uram else ''}"]
    commands.append(f"tee -q -o {tools.out}/cells.json stat -json")
    tools.yosys(
        tools.one_lane_for_all(top) + "; ".join(commands), *([URAM_MACRO] if uses_uram else [])
    )

    statistics = json.loads((tools.output / "cells.json").read_text())
    used = family.count(statistics["design"]["num_cells_by_type"])
    available = {name: getattr(device, name) for name in used}
    overflows = {
        RESOURCES[name]: used[name] - available[name]
        for name in used
        if used[name] > available[name]
    }
    return Synthesis(
        target=device.name,
        fits=not overflows,
        overflows=overflows,
        available=available,
        fmax_mhz=None,
        constraint_mhz=None,
        critical_path=None,
        luts=used["luts"],
        ffs=used["ffs"],
        brams=used["brams"],
        urams=used.get("urams", 0),
    )
