"""The rank of every boundary of every slot, and the search for the lowest."""

from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...lib.bits import only
from ...lib.memory import Ram
from ...lib.registers import own_register
from ...lib.streams import delay, pulses
from ...lib.structs import struct
from ...packing.merges import Sizes
from .layouts import POSITION_BITS, POSITIONS, SLOT_BITS, SLOTS, choice_layout, choice_of

GROUP_BITS = POSITION_BITS // 2
GROUP = 1 << GROUP_BITS
"""The boundaries that share one copy of an address register. Twice as many share one of a rank."""


class _Winner(NamedTuple):
    """A rank, and its `place` among the boundaries that it has beaten."""

    rank: Value
    place: Value


class _Decoded:
    """A `boundary` a clock later, as a bit for its group and one for its place in that.

    Each of those bits has few loads, where each bit of a number would go to all boundaries.
    """

    def __init__(self, m: Module, valid: Value, boundary: Value, *, name: str) -> None:
        groups = Mux(valid, only(boundary[GROUP_BITS:], POSITIONS // GROUP), 0)
        self._groups = delay(m, groups, name=f"{name}_group")
        self._places = delay(m, only(boundary[:GROUP_BITS], GROUP), name=f"{name}_place")

    def is_at(self, boundary: int) -> Value:
        group, place = divmod(boundary, GROUP)
        return self._groups[group] & self._places[place]


class Ranks(wiring.Component):
    """Keeps a rank for each boundary in LUT RAM, so that a whole slot is read in one clock.

    Each boundary has one memory for the rank that it was loaded with and one for the rank that a
    merge beside it gave it. Loading and merging then never wait for each other.

    Members
        load: a first rank. update: two new ranks of one slot, on boundaries that are not
        neighbours. search: a slot, the boundaries that merges have `joined`, and those to `skip`.
        lowest: the best merge among the others, `LATENCY` clocks later.

    Timing
        A search sees the ranks that came two clocks before it or earlier.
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

    def elaborate(self, platform: object) -> Module:
        m = Module()
        ranks = [*self._read_slot(m, platform), Const(-1, self._merge.size).as_unsigned()]
        winners = [_Winner(rank, place=Cat()) for rank in ranks]
        for _ in range(POSITION_BITS):
            winners = [self._lower(m, *winners[n : n + 2]) for n in range(0, len(winners), 2)]
        [lowest] = winners
        m.d.comb += self.lowest.eq(choice_of(self._sizes, lowest.place, self._merge(lowest.rank)))
        return m

    def _lower(self, m: Module, left: _Winner, right: _Winner | None = None) -> _Winner:
        """A clock later. The left one wins a tie. The place gains a high bit, for who won."""
        rank, place = left.rank, Cat(left.place, 0)
        if right is not None:
            takes_right = self._merge(right.rank).rank < self._merge(left.rank).rank
            rank = Mux(takes_right, right.rank, left.rank)
            place = Cat(Mux(takes_right, right.place, left.place)[: len(left.place)], takes_right)
        return _Winner(delay(m, rank, name="lower"), delay(m, place, name="lower_at"))

    def _read_slot(self, m: Module, platform: object) -> list[Value]:
        """The rank of each boundary, two clocks after the search; all ones if it is ignored."""
        joined = self.search.joined
        has_joined_neighbour = (joined << 1 | joined >> 1)[: self._boundaries]
        beside_merge = delay(m, has_joined_neighbour, name="beside_merge")
        ignored = delay(m, joined | self.search.skip, name="ignored")

        # The memories lie far apart, so what is written has two clocks to reach them.
        load, update = self.load, self.update
        loaded = _Decoded(m, load.valid, load.p.choice.boundary, name="loaded")
        left = _Decoded(m, update.valid, update.p.left.boundary, name="left")
        right = _Decoded(m, update.valid, update.p.right.boundary, name="right")
        slots = {
            "load": delay(m, load.p.slot, name="load_slot"),
            "update": delay(m, update.p.slot, name="update_slot"),
            "search": self.search.slot,
        }
        choices = {"loaded": load.p.choice, "left": update.p.left, "right": update.p.right}
        merges = {
            name: delay(m, struct(self._merge, tie=choice.tie, rank=choice.rank), name=name)
            for name, choice in choices.items()
        }

        ranks = []
        for boundary in range(self._boundaries):
            if boundary % GROUP == 0:
                load_slot, update_slot, search_slot = (
                    own_register(m, platform, slot, name=f"{name}_slot_{boundary}")
                    for name, slot in slots.items()
                )
            if boundary % (2 * GROUP) == 0:
                loaded_rank, left_rank, right_rank = (
                    own_register(m, platform, merge.as_value(), name=f"{name}_rank_{boundary}")
                    for name, merge in merges.items()
                )
            if boundary % 2 == 0:
                # At most one of two neighbours is written, so they share a multiplexer.
                is_left = delay(m, left.is_at(boundary) | left.is_at(boundary + 1), name="is_left")
                new_rank = Mux(is_left, left_rank, right_rank)
            loads = delay(m, loaded.is_at(boundary), name="loads")
            updates = delay(m, left.is_at(boundary) | right.is_at(boundary), name="updates")
            first = Ram(m, f"first_{boundary}", self._merge.size, SLOTS)
            first.write(load_slot, loaded_rank, loads)
            later = Ram(m, f"later_{boundary}", self._merge.size, SLOTS)
            later.write(update_slot, new_rank, updates)
            rank = Mux(beside_merge[boundary], later.peek(search_slot), first.peek(search_slot))
            ranks.append(delay(m, rank | ignored[boundary].replicate(len(rank)), name="rank"))
        return ranks
