"""Puts the results of the slots back in the order of the text."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..bits import first_set, only
from ..items import Kind
from ..primitives import Ram
from ..streams import Queue, Skid, delay, pulses, skid_into
from .layouts import (
    MERGED,
    POSITION_BITS,
    POSITIONS,
    RING,
    RING_BITS,
    SLOT_BITS,
    SLOTS,
    TOKEN,
    placed_layout,
    turn_layout,
)
from .merges import Sizes

FRAGMENTS = RING // 2
SLACK = 8
"""More than the loader can send in the clocks that `room` takes to fall."""

FRAGMENT = data.StructLayout(
    {"token": TOKEN, "slot": SLOT_BITS, "last_position": POSITION_BITS, "merges": 1}
)
"""For text, `token.value` is the fragment's first address in the ring."""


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

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        super().__init__(
            {
                "i": In(pulses(placed_layout(sizes))),
                "turns": In(pulses(turn_layout(sizes))),
                "finished": In(SLOTS),
                "room": Out(1),
                "o": Out(stream.Signature(TOKEN)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        o = skid_into(m, self.o)
        placed = self.i.p
        turn = delay(m, self.turns.p, name="turn")
        turning = delay(m, self.turns.valid, name="turning", reset=True)
        symbols = Ram(m, "symbols", self._sizes.symbol_bits, RING)
        is_text = placed.symbol.kind == Kind.TEXT
        symbols.write(placed.address, placed.symbol.value, self.i.valid & is_text)
        tokens = Ram(m, "tokens", self._sizes.code_bits, RING)
        tokens.write(turn.base + turn.end, turn.code, turning)
        # A fragment that merges has two symbols or more, so half its address is enough to name it.
        states = Ram(m, "states", MERGED, RING // 2)
        states.write(turn.base[1:], turn.merged, turning)

        fragments = self._finished_fragments(m)
        token, valid, address, is_merged = self._list_tokens(m, fragments, states, o.ready)

        symbol, code = symbols.read(address, o.ready), tokens.read(address, o.ready)
        tail = Signal(RING_BITS, init=RING - 1)
        with m.If(o.ready):
            with m.If(valid & (token.kind == Kind.TEXT)):
                m.d.sync += tail.eq(address)
            read = delay(m, token, name="read")
            read_merged = delay(m, is_merged, name="read_merged")
            reading = delay(m, valid, name="reading", reset=True)
            value = Mux(read.kind == Kind.TEXT, Mux(read_merged, code, symbol), read.value)
            ready = delay(
                m, TOKEN(Cat(value, read.kind, read.raw, read.last, read.options)), name="ready"
            )
            m.d.sync += o.valid.eq(reading)
        m.d.comb += o.p.eq(ready)

        head = Signal(RING_BITS)
        waiting = Signal(range(FRAGMENTS + 1))
        with m.If(self.i.valid):
            m.d.sync += head.eq(placed.address + is_text)
        used = delay(m, (head + ~tail)[:RING_BITS], name="used", reset=True)
        arrives, leaves = self.i.valid & placed.closes, fragments.valid & fragments.ready
        m.d.sync += [
            waiting.eq(waiting + arrives - delay(m, leaves, name="left", reset=True)),
            self.room.eq((used < RING - SLACK) & (waiting < FRAGMENTS - SLACK)),
        ]
        return m

    def _finished_fragments(self, m: Module) -> Any:
        """The fragments in order, each as soon as no slot is working on it."""
        m.submodules.order = order = Queue(FRAGMENT, FRAGMENTS)
        m.submodules.oldest = oldest = Skid(FRAGMENT)
        placed, entry = self.i.p, order.i.p
        m.d.comb += [
            order.i.valid.eq(self.i.valid & placed.closes),
            entry.token.value.eq(
                Mux(placed.symbol.kind == Kind.TEXT, placed.base, placed.symbol.value)
            ),
            entry.token.kind.eq(placed.symbol.kind),
            entry.token.raw.eq(placed.raw),
            entry.token.last.eq(placed.symbol.last),
            entry.token.options.eq(placed.symbol.options),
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
        m.submodules.done = skid = Skid(FRAGMENT)
        done = skid.i
        held, holding = Signal(FRAGMENT, reset_less=True), Signal()
        owns_slot, is_busy = Signal(reset_less=True), Signal(reset_less=True)
        entry = oldest.o.p
        m.d.comb += [
            done.valid.eq(holding & ~(owns_slot & is_busy)),
            done.p.eq(held),
            oldest.o.ready.eq(~holding | done.valid & done.ready),
        ]
        with m.If(oldest.o.ready):
            m.d.sync += [
                held.eq(entry),
                holding.eq(oldest.o.valid),
                owns_slot.eq(owners.peek(entry.slot) == entry.token.value[:RING_BITS]),
                is_busy.eq(entry.merges & busy.bit_select(entry.slot, 1)),
            ]
        with m.Else():
            m.d.sync += is_busy.eq(is_busy & (busy & only(held.slot, SLOTS)).any())
        return skid.o

    def _list_tokens(self, m: Module, fragments: Any, states: Ram, go: Any) -> tuple[Any, ...]:
        """A token a clock: its fields, its valid bit, its last address and whether it is merged."""
        fragment = Signal(FRAGMENT, reset_less=True)
        valid = Signal()
        joined = Signal(POSITIONS, reset_less=True)
        ends = Signal(POSITIONS, reset_less=True)
        more = Signal(POSITION_BITS, reset_less=True)
        on_last = Signal(init=1)

        loads = go & on_last
        m.d.comb += fragments.ready.eq(loads)
        stored = states.read(fragments.p.token.value[1:RING_BITS], loads)
        with m.If(loads):
            reading = delay(m, fragments.p, name="state_reading")
            state = MERGED(delay(m, Mux(reading.merges, stored, 0), name="state"))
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

        before = [Const(0, 1), *joined]
        places = [Cat(Const(end, POSITION_BITS), before[end]) for end in range(POSITIONS)]
        token = Signal(TOKEN)
        m.d.comb += [token.eq(fragment.token), token.last.eq(fragment.token.last & on_last)]
        with m.If(go):
            place = delay(m, first_set(list(ends), places), name="place")
            token = delay(m, token, name="listed")
            address = (token.value[:RING_BITS] + place[:POSITION_BITS])[:RING_BITS]
            return (
                delay(m, token, name="addressed"),
                delay(m, valid, 2, name="addressed_valid", reset=True),
                delay(m, address, name="address"),
                delay(m, place[POSITION_BITS], name="is_merged"),
            )
