"""Registers and joins for streams."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFO, SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from .items import stage_members
from .primitives import is_small

LUT_QUEUE_DEPTH = 32


def pulses(shape: Any) -> stream.Signature:
    """A stream that cannot be stalled."""
    return stream.Signature(shape, always_ready=True)


def delay(m: Module, value: Any, clocks: int = 1, *, name: str, reset: bool = False) -> Any:
    """`value`, some clocks later. Only control signals need `reset`."""
    for clock in range(clocks):
        later = Signal(value.shape(), name=f"{name}_{clock + 1}", reset_less=not reset)
        m.d.sync += later.eq(value)
        value = later
    return value


class Skid(wiring.Component):
    """Registers a stream in both directions.

    Timing
        One clock of latency, and one item a clock; in the small profile, one in two.
    """

    def __init__(self, shape: Any) -> None:
        super().__init__(stage_members(shape, shape))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        held = Signal(self.i.p.shape(), reset_less=True)
        if is_small(platform):
            m.d.comb += [self.i.ready.eq(~self.o.valid), self.o.p.eq(held)]
            m.d.sync += self.o.valid.eq(Mux(self.o.valid, ~self.o.ready, self.i.valid))
            with m.If(~self.o.valid):
                m.d.sync += held.eq(self.i.p)
            return m
        spare = Signal(self.i.p.shape(), reset_less=True)
        room = Signal(init=1)
        m.d.comb += [self.i.ready.eq(room), self.o.p.eq(held)]
        with m.If(room):
            m.d.sync += spare.eq(self.i.p)
        with m.If(self.o.ready | ~self.o.valid):
            m.d.sync += [held.eq(spare), self.o.valid.eq(self.i.valid | ~room), room.eq(1)]
            with m.If(room):
                m.d.sync += held.eq(self.i.p)
        with m.Elif(self.i.valid):
            m.d.sync += room.eq(0)
        return m


def skid_into(m: Module, o: Any) -> Any:
    """A stream to drive, which reaches the port `o` through a `Skid`."""
    m.submodules.skid_out = skid = Skid(o.p.shape())
    wiring.connect(m, skid.o, wiring.flipped(o))
    return skid.i


def skid_from(m: Module, i: Any) -> Any:
    """A stream to read, which comes from the port `i` through a `Skid`."""
    m.submodules.skid_in = skid = Skid(i.p.shape())
    wiring.connect(m, wiring.flipped(i), skid.i)
    return skid.o


def registered(m: Module, source: Any, name: str) -> Any:
    """`source` through a `Skid`."""
    m.submodules[name] = skid = Skid(source.p.shape())
    m.d.comb += [
        skid.i.valid.eq(source.valid),
        skid.i.p.eq(source.p),
        source.ready.eq(skid.i.ready),
    ]
    return skid.o


def relayed(m: Module, source: Any, name: str) -> Any:
    """`source` a clock later, from a register with no logic before it: for a block RAM's output."""
    o = stream.Signature(source.p.shape()).create(path=[name])
    m.d.comb += source.ready.eq(o.ready | ~o.valid)
    with m.If(source.ready):
        held = delay(m, source.p, name=name)
        m.d.sync += o.valid.eq(source.valid)
    m.d.comb += o.p.eq(held)
    return o


class Queue(wiring.Component):
    """Amaranth's FIFO, with a payload that keeps its shape.

    Timing
        Two clocks of latency, or three if it is deep enough for block RAM.
    """

    def __init__(self, shape: Any, depth: int) -> None:
        self._depth = depth
        super().__init__(stage_members(shape, shape))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # The FIFO's output register is one of its places; this leaves `depth` for its memory.
        width = len(Value.cast(self.i.p))
        m.submodules.fifo = fifo = SyncFIFOBuffered(width=width, depth=self._depth + 1)
        wiring.connect(m, wiring.flipped(self.i), fifo.w_stream)
        is_deep = self._depth > LUT_QUEUE_DEPTH
        o = relayed(m, fifo.r_stream, "head") if is_deep else fifo.r_stream
        wiring.connect(m, o, wiring.flipped(self.o))
        return m


class Reservoir(wiring.Component):
    """A queue behind a pipeline that cannot stall. Timing: one clock of latency.

    Members
        i, o: items. room: those that enter the pipeline now will fit, `latency` clocks later.
    """

    def __init__(self, shape: Any, latency: int) -> None:
        self._margin = latency + 2
        super().__init__(
            {"i": In(pulses(shape)), "o": Out(stream.Signature(shape)), "room": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        depth = max(16, 1 << (2 * self._margin).bit_length())
        m.submodules.fifo = fifo = SyncFIFO(width=len(Value.cast(self.i.p)), depth=depth)
        m.d.comb += [fifo.w_en.eq(self.i.valid), fifo.w_data.eq(self.i.p)]
        wiring.connect(m, fifo.r_stream, wiring.flipped(self.o))
        m.d.sync += self.room.eq(fifo.level <= depth - self._margin)
        return m


class Lookup(wiring.Component):
    """Gives each item of a stream its value in a table, whatever the table's latency.

    Members
        i: an `item` and its `key`. o: the `item` and its `value`.

    Timing
        One item a clock while the table keeps to its `latency`. The small profile has no queues
        where it can do without: there an item waits at the input for its value.
    """

    def __init__(self, item: Any, table: Any) -> None:
        self._item, self._table = item, table
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout({"item": item, "key": table.key_bits}))),
                "o": Out(
                    stream.Signature(data.StructLayout({"item": item, "value": table.value_bits}))
                ),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.table = table = self._table
        if is_small(platform) and not table.looks_ahead:
            return self._one_at_a_time(m)
        depth = max(16, 1 << (table.latency + 2).bit_length())
        m.submodules.items = items = Queue(self._item, depth)
        m.submodules.values = values = Queue(table.value_bits, depth)
        # A request is made only once its item has a place, so its value will have one too.
        m.d.comb += [
            items.i.valid.eq(self.i.valid),
            items.i.p.eq(self.i.p.item),
            self.i.ready.eq(items.i.ready),
            table.request.valid.eq(self.i.valid & self.i.ready),
            table.request.p[0].eq(self.i.p.key),
            values.i.valid.eq(table.response.valid),
            values.i.p.eq(table.response.p[0]),
            self.o.valid.eq(values.o.valid),
            self.o.p.item.eq(items.o.p),
            self.o.p.value.eq(values.o.p),
            values.o.ready.eq(self.o.ready),
            items.o.ready.eq(self.o.ready & self.o.valid),
        ]
        return m

    def _one_at_a_time(self, m: Module) -> Module:
        i, o, table = self.i, self.o, self._table
        asked, value = Signal(), Signal(table.value_bits, reset_less=True)
        m.d.comb += [
            table.request.valid.eq(i.valid & ~asked),
            table.request.p[0].eq(i.p.key),
            o.p.item.eq(i.p.item),
            o.p.value.eq(value),
            i.ready.eq(o.valid & o.ready),
        ]
        m.d.sync += asked.eq(i.valid & ~i.ready)
        m.d.sync += o.valid.eq(table.response.valid | o.valid & ~o.ready)
        with m.If(table.response.valid):
            m.d.sync += value.eq(table.response.p[0])
        return m
