"""The heart of the merge engine: one merge a clock, from whichever slot is due."""

from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...items import Kind
from ...lib.bits import below, only
from ...lib.memory import Ram
from ...lib.registers import own_register
from ...lib.streams import Queue, delay, pulses
from ...lib.structs import struct
from ...packing.merges import Sizes
from ...tables.table import table_members
from .ends import LEFTWARD, RIGHTWARD, nearest_open
from .layouts import (
    POSITION_BITS,
    POSITIONS,
    RING_BITS,
    SLOT_BITS,
    SLOTS,
    choice_layout,
    choice_of,
    merged_layout,
    placed_layout,
    turn_layout,
)
from .ranks import Ranks
from .slot_symbols import MOST_BITS_IN_LUTS, SymbolsInBlockRam, SymbolsInLuts

EXTENT = data.StructLayout({"base": RING_BITS, "last": POSITION_BITS})
"""A fragment's first address in the ring, and the position of its last symbol."""


class _Closed(NamedTuple):
    """A turn after its first clock, with the nearest open boundaries: the new token's ends."""

    valid: Value
    due: data.View
    merged: data.View
    left: data.View
    right: data.View


class _Found(NamedTuple):
    """A turn after its second clock. It `asks` the table, unless one token is all it has."""

    valid: Value
    asks: Value
    slot: Value
    code: Value
    merged: data.View
    extent: data.View
    left: data.View
    right: data.View


class _Answered(NamedTuple):
    """A turn that the table has answered. Its slot `goes_on` with the merge `again`, or `stops`."""

    again: data.View
    goes_on: Value
    stops: Value


class Barrel(wiring.Component):
    """Merges the fragments in its slots by turns, as a barrel processor runs threads.

    A turn closes one boundary and asks the table for the ranks of the two new pairs. While the
    table works, `Ranks` finds the lowest of the ranks that did not change. The best of those three
    is the slot's next turn.

    Parameters
        positions: the symbols of a slot.
        is_queued: requests go to a queue, so they may come late in the clock.

    Members
        i: placed symbols. table: two ports of the merge table, which must take at least
        `LEAST_TABLE_LATENCY` clocks. wanted: the ports whose pair has two tokens; there is always
        one. turns: each merge. finished: a bit for each slot that has just made its last.

    Timing
        A turn starts every clock, and takes six clocks more than the table. One that leaves a
        single token asks nothing, and takes three.
    """

    LEAST_TABLE_LATENCY = Ranks.LATENCY

    def __init__(
        self, sizes: Sizes, sideband: data.Layout, positions: int, *, is_queued: bool
    ) -> None:
        self._sizes, self._is_queued = sizes, is_queued
        self._boundaries, self._merged = positions - 1, merged_layout(positions)
        self._none = (1 << sizes.code_bits) - 1
        self._choice = choice_layout(sizes)
        self._due = data.StructLayout({"slot": SLOT_BITS, "choice": self._choice})
        self._context = data.StructLayout(
            {"slot": SLOT_BITS, "left": POSITION_BITS, "right": POSITION_BITS}
        )
        super().__init__(
            {
                "i": In(pulses(placed_layout(sizes, sideband))),
                "table": In(table_members(sizes.pair.size, sizes.merge.size, 2)),
                "turns": Out(pulses(turn_layout(sizes, positions))),
                "wanted": Out(2),
                "finished": Out(SLOTS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ranks = ranks = Ranks(self._sizes, self._boundaries)
        m.submodules.new = new = Queue(self._due, SLOTS)
        placed = self.i.p
        m.d.comb += [
            ranks.load.valid.eq(self.i.valid),
            ranks.load.p.slot.eq(placed.slot),
            ranks.load.p.choice.eq(choice_of(self._sizes, placed.position, placed.symbol.merge)),
            new.i.valid.eq(self.i.valid & placed.starts),
            new.i.p.slot.eq(placed.slot),
            new.i.p.choice.eq(placed.best),
        ]

        due = Signal(self._due, reset_less=True)
        valid = Signal()
        states = Ram(m, "states", self._merged, SLOTS)
        before = Signal(self._merged, reset_less=True)
        closed = self._close(m, due, valid, before)
        states.write(closed.due.slot, closed.merged, closed.valid)
        found = self._find_extent(m, closed)
        context, searching = self._search(m, ranks, found), found.asks
        self._ask(m, platform, found)
        again, goes_on, stops = self._choose(m, ranks, context, searching)
        is_whole = self.turns.valid & ~searching
        m.d.comb += self.finished.eq(
            Mux(is_whole, only(context.slot, SLOTS), 0) | Mux(stops, only(again.slot, SLOTS), 0)
        )
        # A slot in mid-turn cannot wait, so new ones take the clocks that are left.
        m.d.comb += new.o.ready.eq(~goes_on)
        m.d.sync += [
            due.eq(Mux(goes_on, again, new.o.p)),
            valid.eq(goes_on | new.o.valid),
            before.eq(Mux(goes_on, states.peek(again.slot), 0)),
        ]
        return m

    def _search(self, m: Module, ranks: Ranks, found: _Found) -> data.View:
        """Reports the turn, and starts the search among the other ranks. Gives its context."""
        left, right, slot = found.left.boundary, found.right.boundary, found.slot
        width = self._boundaries
        outside = ~below(found.extent.last, width)
        context = Signal(self._context)
        m.d.comb += [
            self.turns.valid.eq(found.valid),
            self.turns.p.base.eq(found.extent.base),
            self.turns.p.end.eq(right),
            self.turns.p.code.eq(found.code),
            self.turns.p.merged.eq(found.merged),
            ranks.search.slot.eq(slot),
            ranks.search.joined.eq(found.merged.joined),
            ranks.search.skip.eq(only(left, width) | only(right, width) | outside),
            context.eq(struct(self._context, slot=slot, left=left, right=right)),
        ]
        return context

    def _close(self, m: Module, due: data.View, valid: Value, before: data.View) -> _Closed:
        """Clock 1 of a turn: closes the boundary that is `due`, beside those closed `before`."""
        boundary, width = due.choice.boundary, self._boundaries
        merged = Signal(self._merged, reset_less=True)
        m.d.sync += [
            merged.joined.eq(before.joined | only(boundary, width)),
            merged.count.eq(before.count + 1),
        ]
        return _Closed(
            valid=delay(m, valid, name="closed_valid", reset=True),
            due=delay(m, due, name="closed"),
            merged=merged,
            left=nearest_open(m, before.joined, boundary, LEFTWARD),
            right=nearest_open(m, before.joined, boundary, RIGHTWARD),
        )

    def _find_extent(self, m: Module, closed: _Closed) -> _Found:
        """Clock 2: the fragment's length says whether more than one token is left."""
        placed = self.i.p
        extents = Ram(m, "extents", EXTENT, SLOTS)
        loaded = struct(EXTENT, base=placed.base, last=placed.position)
        extents.write(placed.slot, loaded, self.i.valid & placed.starts)
        extent = extents.peek(closed.due.slot)
        has_more_tokens = closed.merged.count != extent.last

        return _Found(
            valid=delay(m, closed.valid, name="found_valid", reset=True),
            asks=delay(m, closed.valid & has_more_tokens, name="asks", reset=True),
            slot=delay(m, closed.due.slot, name="found_slot"),
            code=delay(m, self._sizes.code(closed.due.choice), name="found_code"),
            merged=delay(m, closed.merged, name="found_state"),
            extent=delay(m, extent, name="extent"),
            left=delay(m, closed.left, name="left_end"),
            right=delay(m, closed.right, name="right_end"),
        )

    def _ask(self, m: Module, platform: object, turn: _Found) -> None:
        """Clock 3 onward: reads the new token's neighbours and sends both pairs to the table."""
        left = self._neighbour(m, platform, turn, LEFTWARD)
        right = self._neighbour(m, platform, turn, RIGHTWARD)
        # Each bit of a pair goes to many gates of its port's hash, so each port has its own copy.
        code, request = delay(m, turn.code, name="asked_code"), self.table.request
        as_right, as_left = (own_register(m, platform, code, name=f"code_{n}") for n in range(2))
        m.d.comb += [
            request.valid.eq(delay(m, turn.asks, 2, name="asked_valid", reset=True)),
            request.p[0].eq(struct(self._sizes.pair, left=left, right=as_right)),
            request.p[1].eq(struct(self._sizes.pair, left=as_left, right=right)),
        ]

    def _neighbour(self, m: Module, platform: object, turn: _Found, direction: int) -> Value:
        """Its code, two clocks later. Where there is none, that is of no token, and so will miss.

        Tokens are kept by the boundary that follows them, for reading leftward, and again by the
        one before them, for reading rightward.
        """
        placed = self.i.p
        if direction == LEFTWARD:
            name, wanted, near_end, far_end = "left", self.wanted[0], turn.left, turn.right
            loaded_at, edge = placed.position, self._boundaries
        else:
            name, wanted, near_end, far_end = "right", self.wanted[1], turn.right, turn.left
            loaded_at, edge = (placed.position - 1)[:POSITION_BITS], turn.extent.last

        # One register lies behind the memories: before the choice of word if time allows, or after.
        before_choice, after_choice = (1, 0) if self._is_queued else (0, 1)
        symbol_bits, positions = self._sizes.symbol_bits, self._boundaries + 1
        symbols = (
            SymbolsInLuts(m, platform, name, symbol_bits, positions)
            if self._is_queued and SLOTS * positions * symbol_bits <= MOST_BITS_IN_LUTS
            else SymbolsInBlockRam(m, name, symbol_bits, registers=before_choice)
        )
        loads = self.i.valid & (placed.symbol.kind == Kind.TEXT)
        symbols.write(placed.slot, loaded_at, placed.symbol.value, loads)
        tokens = Ram(m, f"{name}_tokens", self._sizes.code_bits, SLOTS * POSITIONS)
        tokens.write(Cat(far_end.boundary, turn.slot), turn.code, turn.asks)

        at_edge = delay(m, near_end.boundary == edge, name=f"{name}_edge")
        is_merged = delay(m, near_end.merged, name=f"{name}_merged")
        m.d.comb += wanted.eq(delay(m, ~at_edge, name=f"{name}_wanted"))
        skips, is_token, token = (
            delay(m, value, before_choice, name=f"{name}_read")
            for value in (at_edge, is_merged, tokens.read(Cat(near_end.boundary, turn.slot)))
        )
        symbol = symbols.read(turn.slot, near_end.boundary)
        code = Mux(skips, self._none, Mux(is_token, token, symbol))
        return delay(m, code, after_choice, name=f"{name}_code")

    def _choose(self, m: Module, ranks: Ranks, context: data.View, searching: Value) -> _Answered:
        """Stores the table's answers, and takes the best of them and of the other ranks."""
        layout = data.StructLayout({"context": self._context, "rest": self._choice})
        m.submodules.waiting = waiting = Queue(layout, SLOTS)
        response, known = self.table.response, waiting.o.p
        left = Signal(self._choice)
        right = Signal(self._choice)
        m.d.comb += [
            waiting.i.valid.eq(delay(m, searching, Ranks.LATENCY, name="searching", reset=True)),
            waiting.i.p.context.eq(delay(m, context, Ranks.LATENCY, name="context")),
            waiting.i.p.rest.eq(ranks.lowest),
            waiting.o.ready.eq(response.valid),
            left.eq(choice_of(self._sizes, known.context.left, self._sizes.merge(response.p[0]))),
            right.eq(choice_of(self._sizes, known.context.right, self._sizes.merge(response.p[1]))),
            ranks.update.valid.eq(response.valid),
            ranks.update.p.slot.eq(known.context.slot),
            ranks.update.p.left.eq(left),
            ranks.update.p.right.eq(right),
        ]
        beats_rest = [
            delay(m, side.as_value() < known.rest.as_value(), name="beats_rest")
            for side in (left, right)
        ]
        right_wins = delay(m, right.rank < left.rank, name="right_wins")
        misses = Cat(choice.rank.all() for choice in (left, right, known.rest))
        nothing = delay(m, misses, name="misses").all()
        answered = delay(m, response.valid, name="answered", reset=True)
        goes_on = answered & ~nothing
        left, right = delay(m, left, name="left"), delay(m, right, name="right")
        known = delay(m, known, name="known")

        again = Signal(self._due)
        newer = Mux(right_wins, right, left)
        m.d.comb += [
            again.slot.eq(known.context.slot),
            again.choice.eq(Mux(beats_rest[0] | beats_rest[1], newer, known.rest)),
        ]
        return _Answered(again, goes_on, stops=answered & nothing)
