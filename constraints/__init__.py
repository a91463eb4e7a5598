"""The devices that cores can be built for, and the boards."""

from dataclasses import dataclass
from typing import Any

from ..golden.errors import TokrtlError

CLOCK_MHZ = 100
"""What a core alone is constrained to."""

BOARDS = ("ulx3s",)


@dataclass(frozen=True, kw_only=True)
class Target:
    name: str
    part: str
    vendor_part: str = ""
    """As Vivado names it."""
    nextpnr_options: tuple[str, ...] = ()
    xilinx_family: str | None = None
    """For a part that Yosys can synthesize for, and no open tool routes."""
    luts: int
    ffs: int
    brams: int
    urams: int = 0
    bram_shapes: tuple[tuple[int, int], ...]
    """The depths and widths that one block RAM can have."""

    def blocks_for(self, width: int, depth: int) -> int:
        return min(-(-depth // d) * -(-width // w) for d, w in self.bram_shapes)


TARGETS = (
    Target(
        name="ecp5-85f",
        part="LFE5U-85F, speed grade 6",
        nextpnr_options=("--85k", "--speed", "6", "--package", "CABGA381"),
        luts=83_640,
        ffs=83_640,
        brams=208,
        bram_shapes=((16384, 1), (8192, 2), (4096, 4), (2048, 9), (1024, 18), (512, 36)),
    ),
    *(
        Target(
            name=name,
            part=part,
            xilinx_family=family,
            luts=luts,
            ffs=2 * luts,
            brams=brams,
            urams=urams,
            vendor_part=vendor_part,
            bram_shapes=tuple((32768 >> n, w) for n, w in enumerate((1, 2, 4, 9, 18, 36, 72))),
        )
        for name, part, vendor_part, family, luts, brams, urams in (
            ("xc7a100t", "Artix-7 100T", "xc7a100tcsg324-1", "xc7", 63_400, 135, 0),
            ("xck26", "Kria K26", "xck26-sfvc784-2LV-c", "xcup", 117_120, 144, 64),
            ("xcu55c", "Alveo U55C", "xcu55c-fsvh2892-2L-e", "xcup", 1_303_680, 2016, 960),
        )
    ),
)


def find_target(name: str) -> Target:
    for target in TARGETS:
        if target.name == name:
            return target
    known = ", ".join(target.name for target in TARGETS)
    raise TokrtlError(f"there is no target {name!r}; the targets are: {known}")


def find_board(name: str) -> tuple[Any, str]:
    """The board's Amaranth platform, which has its pins and its clock, and its target."""
    if name not in BOARDS:
        raise TokrtlError(f"there is no board {name!r}; the boards are: {', '.join(BOARDS)}")
    from amaranth_boards.ulx3s import ULX3S_85F_Platform  # slow to import, and seldom needed

    return ULX3S_85F_Platform(), "ecp5-85f"
