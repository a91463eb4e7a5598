"""The devices that cores can be built for, and their constraint files."""

from dataclasses import dataclass
from importlib.resources import files

from ..golden.errors import TokrtlError


@dataclass(frozen=True, kw_only=True)
class Target:
    name: str
    part: str
    nextpnr_options: tuple[str, ...] = ()
    xilinx_family: str | None = None
    """For a part that Yosys can synthesize for, and no open tool routes."""
    luts: int
    ffs: int
    brams: int
    bram_shapes: tuple[tuple[int, int], ...]
    """The depths and widths that one block RAM can have."""

    def constraints(self) -> str:
        return files(__package__).joinpath(f"{self.name}.lpf").read_text()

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
            bram_shapes=tuple((32768 >> n, w) for n, w in enumerate((1, 2, 4, 9, 18, 36, 72))),
        )
        for name, part, family, luts, brams in (
            ("xc7a100t", "Artix-7 100T", "xc7", 63_400, 135),
            ("xck26", "Kria K26", "xcup", 117_120, 144),
            ("xcu55c", "Alveo U55C", "xcup", 1_303_680, 2016),
        )
    ),
)


def find_target(name: str) -> Target:
    for target in TARGETS:
        if target.name == name:
            return target
    known = ", ".join(target.name for target in TARGETS)
    raise TokrtlError(f"there is no target {name!r}; the targets are: {known}")
