"""The rank of every boundary of every slot, and the search for the lowest."""

from typing import Any

from amaranth import Cat, Const, Module, Mux
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...lib.memory import Ram
from ...lib.registers import own_register
from ...lib.streams import delay, pulses
from ...lib.structs import struct
from ...packing.merges import Sizes
from .layouts import POSITION_BITS, SLOT_BITS, SLOTS, choice_layout, choice_of

GROUP = 8
"""The boundaries that share one copy of an address register. Twice as many share one of a rank."""

Placed = tuple[Any, Any]
"""A rank, and its place among the boundaries that it has beaten."""


class Ranks(wiring.Component):
    """Keeps a rank for each boundary in LUT RAM, so that a whole slot is read in one clock.

    Each boundary has one memory for the rank that it was loaded with and one for the rank that a
    merge beside it gave it. Loading and merging then never wait for each other.

    Members
        load: a first rank. update: two new ranks of one slot, on boundaries that are not
        neighbours. search: a slot, the boundaries that merges have `joined`, and those to `skip`.
        lowest: the best merge among the others, `LATENCY` clocks later.
    """

    LATENCY = 2 + POSITION_BITS

    def __init__(self, sizes: Sizes, boundaries: int) -> None:
        self._sizes, self._merge, self._boundaries = sizes, sizes.merge, boundaries
        choice = choice_layout(sizes)
        load = data.StructLayout({"slot": SLOT_BITS, "choice": choice})
        update = data.StructLayout({"slot": SLOT_BITS, "left": choice, "right": choice})
        search = data.StructLayout({"slot": SLOT_BITS, "joined": boundaries, "skip": boundaries})
        super().__init__(
            {
                "load": In(pulses(load)),
                "update": In(pulses(update)),
                "search": In(search),
                "lowest": Out(choice),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        choices: list[Placed] = [(rank, Cat()) for rank in self._read_slot(m, platform)]
        choices.append((Const(-1, self._merge.size).as_unsigned(), Cat()))
        for _ in range(POSITION_BITS):
            winners = [self._lower(*choices[n : n + 2]) for n in range(0, len(choices), 2)]
            choices = [
                (delay(m, rank, name="lower"), delay(m, at, name="lower_at"))
                for rank, at in winners
            ]
        [(rank, at)] = choices
        m.d.comb += self.lowest.eq(choice_of(self._sizes, at, self._merge(rank)))
        return m

    def _lower(self, left: Placed, right: Placed | None = None) -> Placed:
        """The left one wins a tie. The place gains a high bit, which says which one won."""
        left_rank, left_at = left
        if right is None:
            return left_rank, Cat(left_at, 0)
        right_rank, right_at = right
        takes_right = self._merge(right_rank).rank < self._merge(left_rank).rank
        at = Cat(Mux(takes_right, right_at, left_at)[: len(left_at)], takes_right)
        return Mux(takes_right, right_rank, left_rank), at

    def _read_slot(self, m: Module, platform: Any) -> list[Any]:
        load, update = self.load.p, self.update.p
        joined = self.search.joined
        beside_merge = delay(
            m, (joined << 1 | joined >> 1)[: self._boundaries], name="beside_merge"
        )
        ignored = delay(m, joined | self.search.skip, name="ignored")
        choices = {"loaded": load.choice, "left": update.left, "right": update.right}
        merges = {
            name: struct(self._merge, tie=choice.tie, rank=choice.rank).as_value()
            for name, choice in choices.items()
        }

        ranks = []
        for boundary in range(self._boundaries):
            if boundary % GROUP == 0:
                load_slot, update_slot, search_slot = (
                    own_register(m, platform, port.slot, name=f"{name}_slot_{boundary}")
                    for name, port in (("load", load), ("update", update), ("search", self.search))
                )
            if boundary % (2 * GROUP) == 0:
                loaded_rank, left_rank, right_rank = (
                    own_register(m, platform, merge, name=f"{name}_rank_{boundary}")
                    for name, merge in merges.items()
                )
            if boundary % 2 == 0:
                # At most one of two neighbours is written, so they share a multiplexer.
                is_left = delay(m, update.left.boundary[1:] == boundary // 2, name="is_left")
                new_rank = Mux(is_left, left_rank, right_rank)
            loads = self.load.valid & (load.choice.boundary == boundary)
            updates = self.update.valid & (
                (update.left.boundary == boundary) | (update.right.boundary == boundary)
            )
            first = Ram(m, f"first_{boundary}", self._merge.size, SLOTS)
            first.write(load_slot, loaded_rank, delay(m, loads, name="loads"))
            later = Ram(m, f"later_{boundary}", self._merge.size, SLOTS)
            later.write(update_slot, new_rank, delay(m, updates, name="updates"))
            rank = Mux(beside_merge[boundary], later.peek(search_slot), first.peek(search_slot))
            ranks.append(delay(m, rank | ignored[boundary].replicate(len(rank)), name="rank"))
        return ranks
