"""Counts the resources in a netlist of Xilinx cells."""

import math
from collections.abc import Mapping

LUTS_IN = {
    **{f"LUT{inputs}": 1 for inputs in range(1, 7)},
    **{"INV": 1, "SRL16E": 1, "SRLC32E": 1, "RAM32X1S": 1, "RAM64X1S": 1},
    **{"RAM32X1D": 2, "RAM64X1D": 2, "RAM128X1S": 2},
    **{"RAM32M": 4, "RAM64M": 4, "RAM128X1D": 4, "RAM256X1S": 4},
    **{
        "RAM32M16": 8,
        "RAM64M8": 8,
        "RAM256X1D": 8,
        "RAM512X1S": 8,
        "RAM32X16DR8": 8,
        "RAM64X8SW": 8,
    },
}


def count_resources(cells: Mapping[str, int]) -> dict[str, int]:
    """LUTs before any are packed in pairs, flip-flops, block RAMs of 36 kbit, and UltraRAMs."""

    def total(prefix: str) -> int:
        return sum(count for cell, count in cells.items() if cell.startswith(prefix))

    return {
        "luts": sum(LUTS_IN.get(cell, 0) * count for cell, count in cells.items()),
        "ffs": total("FD"),
        "brams": total("RAMB36") + math.ceil(total("RAMB18") / 2),
        "urams": total("URAM"),
    }
