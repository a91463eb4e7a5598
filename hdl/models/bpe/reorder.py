"""Puts the results of the slots back in the order of the text."""

from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...items import Kind, carried, is_text, stage_members
from ...lib.bits import only
from ...lib.memory import Ram
from ...lib.platform import in_lane
from ...lib.streams import Queue, Skid, delay, pulses, skid_into
from ...lib.structs import fields_of, struct
from ...packing.merges import Sizes
from .ends import first_open
from .layouts import (
    POSITION_BITS,
    RING,
    RING_BITS,
    SLOT_BITS,
    SLOTS,
    merged_layout,
    placed_layout,
    token_layout,
    turn_layout,
)

FRAGMENTS = RING // 2
SLACK = 8
"""More than the loader can send in the clocks that `room` takes to fall."""


class _Listed(NamedTuple):
    """A token on its way to the ring, where its last symbol has the `address`."""

    valid: Value
    token: data.View
    address: Value
    is_merged: Value


class NarrowQueue(wiring.Component):
    """A queue of fragments in half the block RAM, which lanes are short of.

    Only text has a slot, a length and merges, and its `value` has bits to spare for them.
    """

    def __init__(self, fragment: data.StructLayout, depth: int) -> None:
        self._queue = Queue(fragment["token"].shape, depth)
        super().__init__(stage_members(fragment, fragment))

    def elaborate(self, platform: object) -> Module:
        m, i, o = Module(), self.i, self.o
        m.submodules.queue = queue = self._queue

        def of_text(fragment: data.View) -> Value:
            return Cat(fragment.slot, fragment.last_position, fragment.merges)

        assert RING_BITS + len(of_text(i.p)) <= len(i.p.token.value)
        m.d.comb += [queue.i.valid.eq(i.valid), i.ready.eq(queue.i.ready), queue.i.p.eq(i.p.token)]
        with m.If(is_text(i.p.token)):
            m.d.comb += queue.i.p.value[RING_BITS:].eq(of_text(i.p))
        m.d.comb += [o.valid.eq(queue.o.valid), queue.o.ready.eq(o.ready), o.p.token.eq(queue.o.p)]
        m.d.comb += of_text(o.p).eq(Mux(is_text(queue.o.p), queue.o.p.value[RING_BITS:], 0))
        return m


class Reorder(wiring.Component):
    """Keeps every fragment in a ring until it and all before it are merged, then reads it out.

    The ring has each symbol, each merged token at the address of its last symbol, and each
    fragment's closed boundaries. An open boundary is the end of a token. Slots are not held for
    this, so one slow fragment stops nothing until the ring is full.

    Members
        i: placed symbols. turns, finished: from the barrel. room: the loader may go on. o: tokens.

    Timing
        One token a clock.
    """

    def __init__(self, sizes: Sizes, sideband: data.Layout, positions: int) -> None:
        self._sizes, self._token = sizes, token_layout(sideband)
        self._positions, self._merged = positions, merged_layout(positions)
        self._symbol = data.StructLayout({"value": sizes.symbol_bits, "sideband": sideband})
        # For text, `token.value` is the fragment's first address in the ring.
        self._fragment = data.StructLayout(
            {"token": self._token, "slot": SLOT_BITS, "last_position": POSITION_BITS, "merges": 1}
        )
        super().__init__(
            {
                "i": In(pulses(placed_layout(sizes, sideband))),
                "turns": In(pulses(turn_layout(sizes, positions))),
                "finished": In(SLOTS),
                "room": Out(1),
                "o": Out(stream.Signature(self._token)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        o = skid_into(m, self.o)
        placed = self.i.p
        turn = delay(m, self.turns.p, name="turn")
        turning = delay(m, self.turns.valid, name="turning", reset=True)
        symbols = Ram(m, "symbols", self._symbol, RING)
        is_symbol = is_text(placed.symbol)
        arriving = struct(self._symbol, value=placed.symbol.value, sideband=placed.symbol.sideband)
        symbols.write(placed.address, arriving, self.i.valid & is_symbol)
        tokens = Ram(m, "tokens", self._sizes.code_bits, RING)
        tokens.write(turn.base + turn.end, turn.code, turning)
        # A fragment that merges has two symbols or more, so half its address is enough to name it.
        states = Ram(m, "states", self._merged, RING // 2)
        states.write(turn.base[1:], turn.merged, turning)

        fragments = self._finished_fragments(m, platform)
        valid, token, address, is_merged = self._list_tokens(m, fragments, states, o.ready)

        symbol, code = symbols.read(address, o.ready), tokens.read(address, o.ready)
        tail = Signal(RING_BITS, init=RING - 1)
        with m.If(o.ready):
            with m.If(valid & (token.kind == Kind.TEXT)):
                m.d.sync += tail.eq(address)
            # The ring's blocks may be far, so a register follows them before any logic.
            symbol, code = delay(m, symbol, name="symbol"), delay(m, code, name="code")
            read = delay(m, token, 2, name="read")
            read_merged = delay(m, is_merged, 2, name="read_merged")
            from_ring = {
                "value": Mux(is_text(read), Mux(read_merged, code, symbol.value), read.value),
                "sideband": Mux(is_text(read), symbol.sideband, read.sideband),
            }
            more_clocks = 1 if in_lane(platform) else 0
            whole = struct(self._token, **fields_of(read) | from_ring)
            sent = delay(m, whole, more_clocks, name="sent")
            is_sent = delay(m, valid, 2 + more_clocks, name="is_sent", reset=True)
        m.d.comb += [o.valid.eq(is_sent), o.p.eq(sent)]

        head = Signal(RING_BITS)
        waiting = Signal(range(FRAGMENTS + 1))
        with m.If(self.i.valid):
            m.d.sync += head.eq(placed.address + is_symbol)
        used = delay(m, (head + ~tail)[:RING_BITS], name="used", reset=True)
        arrives, leaves = self.i.valid & placed.closes, fragments.valid & fragments.ready
        m.d.sync += [
            waiting.eq(waiting + arrives - delay(m, leaves, name="left", reset=True)),
            self.room.eq((used < RING - SLACK) & (waiting < FRAGMENTS - SLACK)),
        ]
        return m

    def _finished_fragments(self, m: Module, platform: object) -> stream.Interface:
        """The fragments in order, each as soon as no slot is working on it."""
        order = (NarrowQueue if in_lane(platform) else Queue)(self._fragment, FRAGMENTS)
        m.submodules.order = order
        m.submodules.oldest = oldest = Skid(self._fragment)
        placed, entry = self.i.p, order.i.p
        token = struct(
            self._token,
            value=Mux(is_text(placed.symbol), placed.base, placed.symbol.value),
            kind=placed.symbol.kind,
            raw=placed.raw,
            last=placed.symbol.last,
            **carried(placed.symbol),
        )
        m.d.comb += [
            order.i.valid.eq(self.i.valid & placed.closes),
            entry.token.eq(token),
            entry.slot.eq(placed.slot),
            entry.last_position.eq(placed.position),
            entry.merges.eq(placed.starts),
        ]
        wiring.connect(m, order.o, oldest.i)

        starts = self.i.valid & placed.starts
        owners = Ram(m, "owners", RING_BITS, SLOTS)
        owners.write(placed.slot, placed.base, starts)
        busy = Signal(SLOTS)
        started = Mux(starts, only(placed.slot, SLOTS), 0)
        m.d.sync += busy.eq(busy & ~self.finished | started)

        # A slot is idle for a clock between two fragments, so a wait cannot miss its end.
        m.submodules.done = skid = Skid(self._fragment)
        done = skid.i
        held = Signal(self._fragment, reset_less=True)
        holding = Signal()
        owns_slot = Signal(reset_less=True)
        is_busy = Signal(reset_less=True)
        entry = oldest.o.p
        owner = owners.peek(entry.slot)
        m.d.comb += [
            done.valid.eq(holding & ~(owns_slot & is_busy)),
            done.p.eq(held),
            oldest.o.ready.eq(~holding | done.valid & done.ready),
        ]
        with m.If(oldest.o.ready):
            m.d.sync += [
                held.eq(entry),
                holding.eq(oldest.o.valid),
                owns_slot.eq(owner == entry.token.value[:RING_BITS]),
                is_busy.eq(entry.merges & busy.bit_select(entry.slot, 1)),
            ]
        with m.Else():
            m.d.sync += is_busy.eq(is_busy & (busy & only(held.slot, SLOTS)).any())
        return skid.o

    def _list_tokens(
        self, m: Module, fragments: stream.Interface, states: Ram, go: Value
    ) -> _Listed:
        """A token for each clock with `go`."""
        fragment = Signal(self._fragment, reset_less=True)
        valid = Signal()
        joined = Signal(self._positions, reset_less=True)
        ends = Signal(self._positions, reset_less=True)
        more = Signal(POSITION_BITS, reset_less=True)
        on_last = Signal(init=1)

        loads = go & on_last
        m.d.comb += fragments.ready.eq(loads)
        stored = states.read(fragments.p.token.value[1:RING_BITS], loads)
        with m.If(loads):
            reading = delay(m, fragments.p, name="state_reading")
            state = self._merged(delay(m, Mux(reading.merges, stored, 0), name="state"))
            coming = delay(m, reading, name="coming")
            is_coming = delay(m, fragments.valid, 2, name="is_coming", reset=True)
            m.d.sync += [
                fragment.eq(coming),
                valid.eq(is_coming),
                joined.eq(state.joined),
                ends.eq(~Cat(state.joined, Const(0, 1))),
                more.eq(coming.last_position - state.count),
                on_last.eq(~is_coming | (coming.last_position == state.count)),
            ]
        with m.Elif(go):
            m.d.sync += [ends.eq(ends & (ends - 1)), more.eq(more - 1), on_last.eq(more == 1)]

        token = Signal(self._token)
        m.d.comb += [token.eq(fragment.token), token.last.eq(fragment.token.last & on_last)]
        with m.If(go):
            # A token is more than a symbol if the boundary before its last one is closed.
            end = first_open(m, ends, merged=Cat(0, joined[:-1]))
            token = delay(m, token, name="listed")
            address = (token.value[:RING_BITS] + end.boundary)[:RING_BITS]
            return _Listed(
                valid=delay(m, valid, 2, name="addressed_valid", reset=True),
                token=delay(m, token, name="addressed"),
                address=delay(m, address, name="address"),
                is_merged=delay(m, end.merged, name="is_merged"),
            )
