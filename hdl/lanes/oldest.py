"""Which lane holds the document whose ids are the next to leave."""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data

from ..lib.bits import only
from .join import Join


class Oldest(NamedTuple):
    """Each has a bit for each lane.

    `holds`: nothing but the core's output can hold up this lane's first document. At most one bit
    is set. `leaves`: that document has ended, so in the next clock `holds` speaks of a later one.
    """

    holds: Value
    leaves: Value


def oldest_input(join: Join) -> Oldest:
    """Where the join reads the lanes themselves."""
    holds = only(join.oldest, len(join.i))
    return Oldest(holds, Mux(join.leaves, holds, 0))


def oldest_behind_fronts(
    m: Module, join: Join, progress: Sequence[data.View], most_chunks: int
) -> Oldest:
    """A front's lane counts only while the front works on the very chunk that the join reads."""
    fronts, holds, leaves = oldest_input(join), [], []
    for number, own in enumerate(progress):
        unread = Signal(range(2 * most_chunks), name=f"unread_chunks_{number}")
        m.d.sync += unread.eq(unread + own.chunk_ends - fronts.leaves[number])
        holds.append(Mux(fronts.holds[number] & (unread == 0), own.awaited, 0))
        leaves.append(Mux(own.document_ends, own.awaited, 0))
    return Oldest(Cat(holds), Cat(leaves))
