"""What synthesis reports."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class CriticalPath:
    start: str
    end: str
    logic_ns: float
    routing_ns: float
    nets: list[str]


@dataclass(frozen=True, kw_only=True)
class Synthesis:
    target: str
    fits: bool
    overflows: dict[str, int]
    """How many more of each resource the core needs than the target has."""
    luts: int
    """All LUT sites, with those of LUT RAM."""
    ffs: int
    brams: int
    available: dict[str, int]
    """The target's `luts`, `ffs` and `brams`, and on Xilinx parts `urams`."""
    fmax_mhz: float | None
    """None if the core was not routed, as are the next two."""
    constraint_mhz: float | None
    critical_path: CriticalPath | None
    urams: int = 0
    port_paths: dict[str, CriticalPath] = field(default_factory=dict)
    """Of a core that was routed alone: the slowest path `in` from a port, `out` to one, and
    `through` from one to another. Each port has a register beside the core, whose delay counts."""
    would_fit_with: str | None = None
    """If it does not fit: options with which, by the estimate, it would."""
    fmax_by_seed: dict[int, float] = field(default_factory=dict)
    """Of a core that was routed alone. All other figures are those of the median."""
