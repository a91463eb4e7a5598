"""What a component may know of the core that it is elaborated for."""

from dataclasses import dataclass, field

from amaranth import Signal
from amaranth.lib import data


@dataclass(frozen=True, kw_only=True, eq=False)
class Platform:
    """The platform of a generated core. Under any other one, components are plain Amaranth.

    Its signals are `links` that many components may read.
    """

    name: str
    """Of the core. Its modules that are written by hand are named after it."""
    is_small: bool = False
    reads_are_dear: bool = False
    in_lane: bool = False
    has_lut_ram: bool = True
    logic_bits: float = 0
    """A ROM of up to so many bits goes into LUTs."""

    moving: Signal | None = None
    """If the stages can pause, their clock enable. It is low while they wait for a table."""
    write: data.View | None = None
    """If there are tables that are loaded, the loader's writes to all of them."""
    loaded: tuple[str, ...] = ()
    """The names of those tables, by their numbers in `write`."""
    reset_next: Signal = field(default_factory=lambda: Signal(name="link_reset_next"))
    """In a lane: its reset, a clock early."""

    @property
    def insists_on_lut_ram(self) -> bool:
        """Otherwise synthesis may choose, as it must on a part that has none."""
        return self.has_lut_ram and not self.is_small

    @property
    def enable_port(self) -> dict[str, Signal]:
        """For an `Instance` of a ROM, a RAM or a register."""
        return {} if self.moving is None else {"i_enable": self.moving}


def is_small(platform: object) -> bool:
    """Whether area counts for more than speed."""
    return isinstance(platform, Platform) and platform.is_small


def in_lane(platform: object) -> bool:
    """Whether this is part of a lane. Lanes fill a chip, so their wires are long."""
    return isinstance(platform, Platform) and platform.in_lane


def reads_are_dear(platform: object) -> bool:
    """Whether each new key for a table stops the core for over a hundred clocks."""
    return isinstance(platform, Platform) and platform.reads_are_dear
