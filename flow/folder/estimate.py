"""How many block RAMs a core needs on each target, from the shapes of its memories."""

import math
from dataclasses import dataclass

from ..constraints.targets import TARGETS
from ..hdl.hardware import Elaboration
from ..hdl.packing.contents import ExternalContents, contents_in
from ..hdl.packing.words import is_large


@dataclass(frozen=True, kw_only=True)
class Fit:
    """An estimate from the shapes of the memories. `synthesize` measures it."""

    target: str
    brams: int
    brams_available: int
    fits: bool
    urams: int = 0
    urams_available: int = 0
    would_fit_with: str | None = None
    """If it does not fit: options with which it would, as they are typed."""


def fits_of(core: Elaboration) -> list[Fit]:
    hardware = core.hardware
    working = core.working_memories()
    tables = [
        table
        for table in contents_in(*hardware.parts)
        if not (isinstance(table, ExternalContents) or core.platform.is_logic(table))
        for _ in range(hardware.copies_of(table))
    ]
    fits = []
    for target in TARGETS:
        rest = [table for table in tables if not (target.urams and is_large(table))]
        shapes = [(table.width, len(table.words)) for table in rest] + working
        brams = math.ceil(sum(target.family.blocks_for(width, depth) for width, depth in shapes))
        urams = len(tables) - len(rest)
        fits.append(
            Fit(
                target=target.name,
                brams=brams,
                brams_available=target.brams,
                urams=urams,
                urams_available=target.urams,
                fits=brams <= target.brams and urams <= target.urams,
            )
        )
    return fits
