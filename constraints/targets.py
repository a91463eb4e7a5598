"""The parts that cores can be built for."""

from dataclasses import dataclass

from ..golden.errors import TokrtlError
from .families import ECP5, ULTRASCALE_PLUS, XILINX_7, Family

CLOCK_MHZ = 100
"""What a core alone is constrained to."""


@dataclass(frozen=True, kw_only=True)
class Target:
    name: str
    part: str
    family: Family
    vendor_part: str = ""
    """As Vivado names it."""
    router_options: tuple[str, ...] = ()
    luts: int
    ffs: int
    brams: int
    urams: int = 0


TARGETS = (
    Target(
        name="ecp5-85f",
        part="LFE5U-85F, speed grade 6",
        family=ECP5,
        router_options=("--85k", "--speed", "6", "--package", "CABGA381"),
        luts=83_640,
        ffs=83_640,
        brams=208,
    ),
    Target(
        name="xc7a100t",
        part="Artix-7 100T",
        family=XILINX_7,
        vendor_part="xc7a100tcsg324-1",
        luts=63_400,
        ffs=126_800,
        brams=135,
    ),
    Target(
        name="xck26",
        part="Kria K26",
        family=ULTRASCALE_PLUS,
        vendor_part="xck26-sfvc784-2LV-c",
        luts=117_120,
        ffs=234_240,
        brams=144,
        urams=64,
    ),
    Target(
        name="xcu55c",
        part="Alveo U55C",
        family=ULTRASCALE_PLUS,
        vendor_part="xcu55c-fsvh2892-2L-e",
        luts=1_303_680,
        ffs=2_607_360,
        brams=2016,
        urams=960,
    ),
)


def find_target(name: str) -> Target:
    for target in TARGETS:
        if target.name == name:
            return target
    known = ", ".join(target.name for target in TARGETS)
    raise TokrtlError(f"there is no target {name!r}; the targets are: {known}")
