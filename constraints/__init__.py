"""The devices that cores can be built for, and their constraint files."""

from dataclasses import dataclass
from importlib.resources import files

from ..golden.errors import TokrtlError


@dataclass(frozen=True, kw_only=True)
class Target:
    name: str
    part: str
    nextpnr_options: tuple[str, ...]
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
        brams=208,
        bram_shapes=((16384, 1), (8192, 2), (4096, 4), (2048, 9), (1024, 18), (512, 36)),
    ),
)


def find_target(name: str) -> Target:
    for target in TARGETS:
        if target.name == name:
            return target
    known = ", ".join(target.name for target in TARGETS)
    raise TokrtlError(f"there is no target {name!r}; the targets are: {known}")
