"""How many block RAMs and LUTs a core needs on each target, without synthesis."""

import math
from collections import ChainMap, Counter
from collections.abc import Hashable
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_
from typing import NamedTuple, Self

from ..constraints.flash import is_overlapped_on
from ..constraints.targets import TARGETS, Target
from ..hdl.config import Build
from ..hdl.export.gates import MemoryShape, gates_in, working_memories
from ..hdl.hardware import Elaboration, Top
from ..hdl.lanes.instances import table_copies
from ..hdl.lanes.lanes import Lanes
from ..hdl.lib.links import Elaborated
from ..hdl.packing.contents import Contents
from ..hdl.packing.store import Notes
from ..hdl.packing.words import URAM_DEPTH, URAM_WIDTH, is_large
from ..hdl.stage import stages_of
from ..hdl.tables.rom import is_logic


@dataclass(frozen=True, kw_only=True)
class Fit:
    """An estimate, from the shapes of the memories and the logic. `synthesize` measures it."""

    target: str
    brams: int
    brams_available: int
    fits: bool
    urams: int = 0
    urams_available: int = 0
    would_fit_with: str | None = None
    """If it does not fit: options with which it would, as they are typed."""
    luts: int = 0
    luts_available: int = 0

    def has_room_for(self, other: "Fit") -> bool:
        return (
            other.brams <= self.brams_available
            and other.urams <= self.urams_available
            and other.luts <= self.luts_available
        )


class Logic(NamedTuple):
    """What one Verilog module is made of, beside its tables."""

    gates: Counter[str]
    working: list[MemoryShape]
    copies: dict[str, int]
    """Of the tables that it has several times, by their names."""

    @classmethod
    def of(cls, module: Elaborated) -> Self:
        return cls(gates_in(module), list(working_memories(module)), table_copies(module))


class Rom(NamedTuple):
    """With the `width` that synthesis keeps, and the `depth` that it rounds up to."""

    width: int
    depth: int
    bits: int


class Needs(NamedTuple):
    """What a core is made of, on any target."""

    gates: Counter[str]
    working: list[MemoryShape]
    roms: list[Rom]
    """Each copy of those that are not to be logic. The others count as gates."""
    rams: list[Contents]
    build: Build


class Estimator:
    """Finds the needs of cores of one vocabulary. It counts the logic of equal stages once.

    Stages count as equal if they differ only in how their ROMs are cut for a target.
    """

    def __init__(self) -> None:
        self._known: dict[Hashable, Logic] = {}
        self.notes: Notes = {}
        """Those of the cores so far, for sketches of others."""

    def needs_of(self, core: Elaboration) -> Needs:
        hardware, platform = core.hardware, core.platform
        self.notes |= hardware.notes
        parts = [
            self._logic_of(core, top, name) for top in core.tops for name in stages_of(top.core)
        ]
        if shell := core.shell(list(core.top_modules)[-1], core_id=0, vocabulary_id=0):
            parts.append(Logic.of(shell))
        gates = sum((part.gates for part in parts), Counter[str]())
        copies = ChainMap(*(part.copies for part in parts))
        roms, rams = [], []
        for table in hardware.tables:
            count = copies.get(table.name, 1)
            if is_logic(table, platform):
                gates["rom"] += table.bits * count
            elif table.home == "rom":
                roms += [Rom(_changing_bits(table), 1 << table.key_bits, table.bits)] * count
            elif table.home == "ram":
                rams += [table] * count
        working = [memory for part in parts for memory in part.working]
        return Needs(gates, working, roms, rams, hardware.build)

    def _logic_of(self, core: Elaboration, top: Top, name: str) -> Logic:
        hardware, stage = core.hardware, stages_of(top.core)[name]
        options = vars(hardware.build) | {
            "tables": sorted({table.home for table in stage.contents})
        }
        options |= {limit: hardware.limits[limit] for limit in stage.limits}
        if not isinstance(stage, Lanes):  # there the copies of each ROM are counted too
            options["target"] = core.platform.has_lut_ram
        key = name, core.platform.reads_are_dear, repr(sorted(options.items()))
        if key not in self._known:
            self._known[key] = Logic.of(top.stage(name))
        return self._known[key]


def fits_of(needs: Needs) -> list[Fit]:
    return [fit_on(target, needs) for target in TARGETS]


def fit_on(target: Target, needs: Needs) -> Fit:
    family, gates = target.family, needs.gates.copy()
    urams, blocks, lut_rams = 0, 0.0, 0.0
    memories = list(needs.working)
    for table in needs.rams:
        if target.urams and is_large(table):
            urams += 1
        else:
            memories.append(MemoryShape(table.width, len(table.words)))
    for rom in needs.roms:
        if own := family.blocks_for_rom(rom.width, rom.depth):
            blocks += own
        else:
            gates["rom"] += rom.bits
    for width, depth, in_luts, ports, may_be_uram in memories:
        if target.urams and may_be_uram:
            urams += math.ceil(width / URAM_WIDTH) * math.ceil(depth / URAM_DEPTH)
        elif own := 0 if in_luts else family.blocks_for(width, depth):
            blocks += own * ports
        else:
            lut_rams += family.lut_ram.luts_for(width, depth) * ports
    luts = round(lut_rams + sum(cost * gates[kind] for kind, cost in family.lut_costs.items()))
    brams = math.ceil(blocks)
    has_room = brams <= target.brams and urams <= target.urams and luts <= target.luts
    return Fit(
        target=target.name,
        brams=brams,
        brams_available=target.brams,
        urams=urams,
        urams_available=target.urams,
        luts=luts,
        luts_available=target.luts,
        fits=has_room and not is_overlapped_on(target, needs.build),
    )


def _changing_bits(rom: Contents) -> int:
    """Synthesis keeps no bit that is the same in every word."""
    distinct = set(rom.words)
    return (reduce(or_, distinct) ^ reduce(and_, distinct)).bit_count()
