"""Gives each block RAM of a netlist a site, near the others that it works with.

Where most block RAMs are taken, nextpnr scatters those of one table over the whole chip, and
their wires then set the clock. Around blocks that are fixed, it places the logic well.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..constraints.targets import Site

MOST_LOADS = 100
"""A net with more is a clock, a reset or the like, and says nothing of what belongs together."""
MOVES_A_BLOCK = 400


def pin_blocks(module: dict[str, Any], kind: str, sites: Sequence[Site], seed: int) -> bool:
    """Whether it has changed `module`, in Yosys's JSON.

    It does if the cells of `kind` fit, and take most `sites`.
    """
    cells = module["cells"]
    blocks = [name for name, cell in cells.items() if cell["type"] == kind]
    if not len(sites) // 2 < len(blocks) <= len(sites):
        return False
    pulls = np.zeros((len(sites), len(sites)))  # the rows past the blocks are for empty sites
    pulls[: len(blocks), : len(blocks)] = 1 / hops_between(blocks, cells) ** 3
    places = np.array([(site.x, site.y) for site in sites], float)
    for block, number in zip(blocks, anneal(pulls, places, seed), strict=False):
        cells[block]["attributes"]["BEL"] = sites[number].name
    return True


def hops_between(blocks: Sequence[str], cells: Mapping[str, Any]) -> NDArray[np.float64]:
    """The fewest nets from each of `blocks` to each other one. To itself there is no way."""
    cells_on: dict[int, set[str]] = defaultdict(set)
    for name, cell in cells.items():
        for bits in cell["connections"].values():
            for bit in bits:
                if isinstance(bit, int):
                    cells_on[bit].add(name)
    neighbours: dict[str, set[str]] = defaultdict(set)
    for joined in cells_on.values():
        for name in joined if len(joined) <= MOST_LOADS else ():
            neighbours[name] |= joined

    # One search for all: each cell has a mask of the blocks that have reached it.
    hops = np.full((len(blocks), len(blocks)), np.inf)
    fresh = {name: 1 << number for number, name in enumerate(blocks)}
    reached, distance = defaultdict(int, fresh), 0
    while fresh:
        spreading, fresh, distance = fresh, {}, distance + 1
        for name, mask in spreading.items():
            for other in neighbours[name]:
                if new := mask & ~reached[other]:
                    reached[other] |= new
                    fresh[other] = fresh.get(other, 0) | new
        for row, name in zip(hops, blocks, strict=True):
            if mask := fresh.get(name, 0):
                row[[number for number in range(len(blocks)) if mask >> number & 1]] = distance
    return hops


def anneal(pulls: NDArray[np.float64], places: NDArray[np.float64], seed: int) -> list[int]:
    """A place for each row of `pulls`, with a low sum of each pull times the squared distance."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(places))
    total = pulls.sum(axis=1)
    hottest = total.max() * places.var(axis=0).sum() or 1
    for heat in np.geomspace(hottest, hottest / 1e5, MOVES_A_BLOCK * len(places)):
        one, at = rng.integers(len(places)), places[order]
        steps = at - at[one]
        towards, squares = pulls @ at, (at**2).sum(axis=1)
        # How the sum would grow if `one` and each other row changed places.
        losses = (
            (total[one] - total) * (squares - squares[one])
            - 2 * (steps * (towards[one] - towards)).sum(axis=1)
            + 2 * pulls[one] * (steps**2).sum(axis=1)
        )
        other = np.argmin(losses - heat * rng.gumbel(size=len(places)))
        order[[one, other]] = order[[other, one]]
    return [int(row) for row in order]
