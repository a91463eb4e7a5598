"""A UART: 8N1, at a bit in `divisor` clocks."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from ..lib.streams import pulses

FRAME_BITS = 10


class Receiver(wiring.Component):
    """Samples each bit in its middle. A byte with no stop bit is dropped."""

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"rx": In(1, init=1), "o": Out(pulses(8))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        line = Signal(init=1)
        m.submodules.synchronizer = FFSynchronizer(self.rx, line, init=1)
        left = Signal(range(FRAME_BITS + 1))
        timer = Signal(range(self._divisor))
        m.d.sync += [timer.eq(timer - 1), self.o.valid.eq(0)]
        with m.If(left == 0):
            m.d.sync += timer.eq(self._divisor // 2 - 1)
            with m.If(~line):
                m.d.sync += left.eq(FRAME_BITS)
        with m.Elif(timer == 0):
            m.d.sync += [timer.eq(self._divisor - 1), left.eq(left - 1)]
            with m.If(left == 1):
                m.d.sync += self.o.valid.eq(line)
            with m.Elif((left == FRAME_BITS) & line):  # a glitch, and no start bit
                m.d.sync += left.eq(0)
            with m.Else():
                m.d.sync += self.o.p.eq(Cat(self.o.p[1:], line))
        return m


class Transmitter(wiring.Component):
    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"i": In(stream.Signature(8)), "tx": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits = Signal(8)
        left = Signal(range(FRAME_BITS + 1))
        timer = Signal(range(self._divisor))
        m.d.comb += self.i.ready.eq(left == 0)
        m.d.sync += timer.eq(timer - 1)
        with m.If(left == 0):
            m.d.sync += timer.eq(self._divisor - 1)
            with m.If(self.i.valid):
                m.d.sync += [self.tx.eq(0), bits.eq(self.i.p), left.eq(FRAME_BITS)]
        with m.Elif(timer == 0):
            m.d.sync += [timer.eq(self._divisor - 1), left.eq(left - 1)]
            m.d.sync += Cat(self.tx, bits).eq(Cat(bits, 1))
        return m
