"""Registers and joins for streams."""

from amaranth import Module, Mux, Shape, Signal, Value
from amaranth.hdl import ShapeLike, ValueLike
from amaranth.lib import stream, wiring
from amaranth.lib.fifo import SyncFIFO, SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from ..items import stage_members
from .platform import is_small

LUT_QUEUE_DEPTH = 32


def new_stream(shape: ShapeLike, name: str) -> stream.Interface:
    return stream.Signature(shape).create(path=[name], src_loc_at=1)


def pulses(shape: ShapeLike) -> stream.Signature:
    """A stream that cannot be stalled."""
    return stream.Signature(shape, always_ready=True)


def delay(
    m: Module, value: ValueLike, clocks: int = 1, *, name: str, reset: bool = False
) -> Signal:
    """`value`, some clocks later. Only control signals need `reset`."""
    for clock in range(clocks):
        later = Signal(
            value.shape(), name=f"{name}_{clock + 1}", reset_less=not reset, src_loc_at=1
        )
        m.d.sync += later.eq(value)
        value = later
    return value


def with_spare(m: Module, source: stream.Interface, name: str) -> stream.Interface:
    """`source` with no latency, but with a register for its `ready`, and for an item too many."""
    o = new_stream(source.p.shape(), name)
    spare = Signal(source.p.shape(), name=f"{name}_spare", reset_less=True)
    room = Signal(name=f"{name}_room", init=1)
    m.d.comb += [
        source.ready.eq(room),
        o.valid.eq(source.valid | ~room),
        o.p.eq(Mux(room, source.p, spare)),
    ]
    m.d.sync += room.eq(o.ready | ~o.valid)
    with m.If(room):
        m.d.sync += spare.eq(source.p)
    return o


class Skid(wiring.Component):
    """Registers a stream in both directions.

    Timing
        One clock of latency, and one item a clock; in the small profile, one in two.
    """

    def __init__(self, shape: ShapeLike) -> None:
        super().__init__(stage_members(shape, shape))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        held = Signal(self.i.p.shape(), reset_less=True)
        if is_small(platform):
            m.d.comb += [self.i.ready.eq(~self.o.valid), self.o.p.eq(held)]
            m.d.sync += self.o.valid.eq(Mux(self.o.valid, ~self.o.ready, self.i.valid))
            with m.If(~self.o.valid):
                m.d.sync += held.eq(self.i.p)
            return m
        coming = with_spare(m, self.i, "coming")
        m.d.comb += [coming.ready.eq(self.o.ready | ~self.o.valid), self.o.p.eq(held)]
        with m.If(coming.ready):
            m.d.sync += [held.eq(coming.p), self.o.valid.eq(coming.valid)]
        return m


def skid_into(m: Module, o: stream.Interface) -> stream.Interface:
    """A stream to drive, which reaches the port `o` through a `Skid`."""
    m.submodules.skid_out = skid = Skid(o.p.shape())
    wiring.connect(m, skid.o, wiring.flipped(o))
    return skid.i


def skid_from(m: Module, i: stream.Interface) -> stream.Interface:
    """A stream to read, which comes from the port `i` through a `Skid`."""
    m.submodules.skid_in = skid = Skid(i.p.shape())
    wiring.connect(m, wiring.flipped(i), skid.i)
    return skid.o


def registered(m: Module, source: stream.Interface, name: str) -> stream.Interface:
    """`source` through a `Skid`."""
    m.submodules[name] = skid = Skid(source.p.shape())
    m.d.comb += [
        skid.i.valid.eq(source.valid),
        skid.i.p.eq(source.p),
        source.ready.eq(skid.i.ready),
    ]
    return skid.o


def relayed(m: Module, source: stream.Interface, name: str) -> stream.Interface:
    """`source` a clock later, from a register with no logic before it: for a block RAM's output."""
    o = new_stream(source.p.shape(), name)
    m.d.comb += source.ready.eq(o.ready | ~o.valid)
    with m.If(source.ready):
        held = delay(m, source.p, name=name)
        m.d.sync += o.valid.eq(source.valid)
    m.d.comb += o.p.eq(held)
    return o


class Queue(wiring.Component):
    """Amaranth's FIFO, with a payload that keeps its shape.

    Parameters
        is_far: its writer may be far away, so `ready` is a register. That writer must heed it.

    Timing
        Two clocks of latency, or three if it is deep enough for block RAM.
    """

    def __init__(self, shape: ShapeLike, depth: int, *, is_far: bool = False) -> None:
        self._depth, self._is_far = depth, is_far
        # The FIFO's output register is one of its places; this leaves `depth` for its memory.
        self._fifo = SyncFIFOBuffered(width=Shape.cast(shape).width, depth=depth + 1)
        self.level = self._fifo.r_level
        super().__init__(stage_members(shape, shape))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.fifo = fifo = self._fifo
        wiring.connect(m, wiring.flipped(self.i), fifo.w_stream)
        if self._is_far:
            room = delay(m, self.level < self._depth, name="room", reset=True)
            m.d.comb += [self.i.ready.eq(room), fifo.w_en.eq(self.i.valid & room)]
        is_deep = self._depth > LUT_QUEUE_DEPTH
        o = relayed(m, fifo.r_stream, "head") if is_deep else fifo.r_stream
        wiring.connect(m, o, wiring.flipped(self.o))
        return m


class Reservoir(wiring.Component):
    """A queue behind a pipeline that cannot stall.

    Members
        i, o: items. room: those that enter the pipeline now will fit, `latency` clocks later.

    Timing
        One clock of latency. In the small profile it is one register, and has room for one item at
        a time.
    """

    def __init__(self, shape: ShapeLike, latency: int) -> None:
        self._margin = latency + 2
        super().__init__(
            {"i": In(pulses(shape)), "o": Out(stream.Signature(shape)), "room": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        if is_small(platform):
            return self._one_at_a_time(m)
        depth = max(16, 1 << (2 * self._margin).bit_length())
        m.submodules.fifo = fifo = SyncFIFO(width=len(Value.cast(self.i.p)), depth=depth)
        m.d.comb += [fifo.w_en.eq(self.i.valid), fifo.w_data.eq(self.i.p)]
        wiring.connect(m, fifo.r_stream, wiring.flipped(self.o))
        m.d.sync += self.room.eq(fifo.level <= depth - self._margin)
        return m

    def _one_at_a_time(self, m: Module) -> Module:
        """After each clock of `room` it waits for whatever may have entered."""
        i, o = self.i, self.o
        waiting = Signal(range(self._margin))
        m.d.comb += self.room.eq((waiting == 0) & ~o.valid)
        m.d.sync += waiting.eq(Mux(self.room, self._margin - 1, waiting - (waiting != 0)))
        m.d.sync += o.valid.eq(i.valid | o.valid & ~o.ready)
        with m.If(i.valid):
            held = delay(m, i.p, name="held")
        m.d.comb += o.p.eq(held)
        return m


def for_speed(
    m: Module, platform: object, source: stream.Interface, depth: int
) -> stream.Interface:
    """`source` through a queue that only evens out the rate. The small profile does without."""
    if is_small(platform):
        return source
    m.submodules.queue = queue = Queue(source.p.shape(), depth)
    m.d.comb += [
        queue.i.valid.eq(source.valid),
        queue.i.p.eq(source.p),
        source.ready.eq(queue.i.ready),
    ]
    return queue.o
