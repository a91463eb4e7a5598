"""The options that change how a core is built and connected, and not how it tokenizes."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from ...golden.errors import TokrtlError

MAX_HEADROOM = 1000
MAX_TAG_BITS = 64
MAX_LANES = 32
LANE_BUFFER, LEAST_LANE_BUFFER, MAX_LANE_BUFFER = 2048, 256, 1 << 20


class BuildOptions(TypedDict, total=False):
    tables: Literal["rom", "load", "axi"]
    headroom: int
    profile: Literal["fast", "small"]
    in_band: bool
    tag_bits: int
    registers: bool
    lanes: int
    lane_buffer: int
    count_only: bool


@dataclass(frozen=True, kw_only=True)
class Build:
    """`BuildOptions`, checked and with their defaults."""

    tables: str = "rom"
    headroom: int = 0
    profile: str = "fast"
    in_band: bool = False
    tag_bits: int = 0
    registers: bool = False
    lanes: int = 1
    lane_buffer: int = LANE_BUFFER
    count_only: bool = False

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
        self._check_lanes()

    def _check_lanes(self) -> None:
        if not 1 <= self.lanes <= MAX_LANES:
            raise TokrtlError(f"--lanes must be 1 to {MAX_LANES}, not {self.lanes}")
        if self.lanes > 1 and (self.uses_axi or self.is_small):
            raise TokrtlError("--lanes cannot go with --tables axi or --profile small")
        if not LEAST_LANE_BUFFER <= self.lane_buffer <= MAX_LANE_BUFFER:
            raise TokrtlError(
                f"--lane-buffer must be {LEAST_LANE_BUFFER} to {MAX_LANE_BUFFER:,} bytes, "
                f"not {self.lane_buffer}"
            )
        if self.lanes == 1 and self.lane_buffer != LANE_BUFFER:
            raise TokrtlError("--lane-buffer is for a core with lanes: add --lanes")

    @property
    def bus_bytes(self) -> int:
        """Of the encoder's input. Lanes get more than they can use, so that their queues fill."""
        return 1 << self.lanes.bit_length() if self.lanes > 1 else 1

    def buses(self, *, decodes: bool) -> tuple[int, int]:
        """The bytes of a top module's input, and of its output."""
        return (4, 1) if decodes else (self.bus_bytes, 4)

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
