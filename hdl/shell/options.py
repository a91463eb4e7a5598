"""The options that change how a core is built and connected, and not what it computes."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from ...golden.errors import TokrtlError

MAX_HEADROOM = 1000
MAX_TAG_BITS = 64


class BuildOptions(TypedDict, total=False):
    tables: Literal["rom", "load", "axi"]
    headroom: int
    profile: Literal["fast", "small"]
    in_band: bool
    tag_bits: int
    registers: bool


@dataclass(frozen=True, kw_only=True)
class Build:
    """`BuildOptions`, checked and with their defaults."""

    tables: str = "rom"
    headroom: int = 0
    profile: str = "fast"
    in_band: bool = False
    tag_bits: int = 0
    registers: bool = False

    def __post_init__(self) -> None:
        if self.tables not in ("rom", "load", "axi"):
            raise TokrtlError(f"--tables must be rom, load or axi, not {self.tables!r}")
        if self.profile not in ("fast", "small"):
            raise TokrtlError(f"--profile must be fast or small, not {self.profile!r}")
        if not 0 <= self.headroom <= MAX_HEADROOM:
            raise TokrtlError(f"--headroom must be 0 to {MAX_HEADROOM:,}, not {self.headroom}")
        if self.headroom and not self.loads:
            raise TokrtlError("--headroom is for tables that are loaded: add --tables load or axi")
        if not 0 <= self.tag_bits <= MAX_TAG_BITS:
            raise TokrtlError(f"--tag-bits must be 0 to {MAX_TAG_BITS}, not {self.tag_bits}")

    @property
    def loads(self) -> bool:
        return self.tables != "rom"

    @property
    def uses_axi(self) -> bool:
        return self.tables == "axi"

    @property
    def is_small(self) -> bool:
        return self.profile == "small"

    @property
    def has_shell(self) -> bool:
        return self.loads or self.in_band or self.registers or self.tag_bits > 0
