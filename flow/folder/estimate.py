"""How many block RAMs and LUTs a core needs on each target, without synthesis."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_
from typing import NamedTuple, Self

from ..constraints.flash import is_overlapped_on
from ..constraints.targets import TARGETS, Target
from ..hdl.config import Build
from ..hdl.export.gates import MemoryShape, gates_in, working_memories
from ..hdl.hardware import Elaboration
from ..hdl.packing.contents import Contents, ExternalContents, contents_in
from ..hdl.packing.words import is_large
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


class Needs(NamedTuple):
    """What a core is made of, on any target."""

    gates: Counter[str]
    working: list[MemoryShape]
    tables: list[Contents]
    """Each copy of those on the chip, but for ROMs that are to be logic. Those count as gates."""
    build: Build

    @classmethod
    def of(cls, core: Elaboration) -> Self:
        modules, hardware = core.all_modules(), core.hardware
        gates = sum(map(gates_in, modules), Counter[str]())
        tables = []
        for table in contents_in(*hardware.parts):
            if is_logic(table, core.platform):
                gates["rom"] += table.bits * core.copies_of(table)
            elif not isinstance(table, ExternalContents):
                tables += [table] * core.copies_of(table)
        working = [one for module in modules for one in working_memories(module)]
        return cls(gates, working, tables, hardware.build)


def fits_of(needs: Needs) -> list[Fit]:
    return [fit_on(target, needs) for target in TARGETS]


def fit_on(target: Target, needs: Needs) -> Fit:
    family, gates = target.family, needs.gates.copy()
    urams, blocks, lut_rams = 0, 0.0, 0.0
    memories = list(needs.working)
    for table in needs.tables:
        if target.urams and is_large(table):
            urams += 1
        elif type(table) is not Contents:
            memories.append(MemoryShape(table.width, len(table.words)))
        elif own := family.blocks_for_rom(_changing_bits(table), 1 << table.key_bits):
            blocks += own
        else:
            gates["rom"] += table.bits
    for width, depth, in_luts, ports in memories:
        if own := 0 if in_luts else family.blocks_for(width, depth):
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
    return (reduce(or_, rom.words, 0) ^ reduce(and_, rom.words, -1) % (1 << rom.width)).bit_count()
