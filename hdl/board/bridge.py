"""Joins a generated core to a serial line."""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, ClockSignal, Instance, Module, Mux, ResetInserter, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import Build
from ..lib.streams import Queue, pulses
from ..lib.structs import struct
from ..shell.in_band import id_word
from ..shell.ports import FLASH_PINS, pass_pins, ports_of, top_ports
from ..tops import TopModule
from . import protocol
from .protocol import RECORD
from .uart import Receiver, Transmitter

SYMBOL = data.StructLayout({"byte": 8, "is_command": 1})


class OnBoard(NamedTuple):
    """The Verilog module that goes on a board. `core_id` is what it answers to `HELLO`."""

    name: str
    modules: Sequence[TopModule]
    """The encoder, and perhaps others after it."""
    core_id: int

    @property
    def build(self) -> Build:
        return self.modules[0].build


def _flash_pins(core: OnBoard) -> dict[str, wiring.Member]:
    return FLASH_PINS if core.build.uses_flash else {}


class Bridge(wiring.Component):
    """`core` behind `rx` and `tx`, with any pins for flash. Power-up and `HELLO` reset it."""

    def __init__(self, core: OnBoard, *, divisor: int) -> None:
        self._core, self._divisor = core, divisor
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), **_flash_pins(core)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.receiver = receiver = Receiver(self._divisor)
        m.submodules.transmitter = transmitter = Transmitter(self._divisor)
        m.d.comb += [receiver.rx.eq(self.rx), self.tx.eq(transmitter.tx)]
        escaped = Signal()
        restarts = Signal(init=1)
        session = _Session(self._core)
        m.submodules.session = ResetInserter(restarts)(session)
        wiring.connect(m, session.o, transmitter.i)
        pass_pins(m, _flash_pins(self._core), inner=session, outer=self)

        byte = receiver.o.p
        is_literal = escaped & (byte == protocol.LITERAL)
        m.d.comb += [
            session.restarts.eq(restarts),
            session.i.valid.eq(receiver.o.valid & (byte != protocol.ESCAPE)),
            session.i.p.byte.eq(Mux(is_literal, protocol.ESCAPE, byte)),
            session.i.p.is_command.eq(escaped & ~is_literal),
        ]
        m.d.sync += restarts.eq(receiver.o.valid & escaped & (byte == protocol.HELLO))
        with m.If(receiver.o.valid):
            m.d.sync += escaped.eq(byte == protocol.ESCAPE)
        return m


class _Session(wiring.Component):
    """Symbols in, the bytes of records out."""

    def __init__(self, core: OnBoard) -> None:
        self._name, self._modules, self._core_id = core
        self._build = core.build
        self._has_decoder = any(module.name == "decoder" for module in core.modules)
        self._pins = _flash_pins(core)
        streams = {"i": In(pulses(SYMBOL)), "o": Out(stream.Signature(8))}
        super().__init__({**streams, "restarts": In(1), **self._pins})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        ports = ports_of(top_ports(*self._modules))
        core = {port.name: Signal(port.width, name=port.name) for port in ports}
        core |= {name: getattr(self, name) for name in self._pins}
        m.submodules.core = Instance(
            self._name,
            ("i", "aclk", ClockSignal()),
            ("i", "aresetn", ~self.restarts),
            *(("i" if port.is_input else "o", port.name, core[port.name]) for port in ports),
        )
        m.submodules.symbols = symbols = Queue(SYMBOL, protocol.WINDOW)
        m.d.comb += [symbols.i.valid.eq(self.i.valid), symbols.i.p.eq(self.i.p)]
        self._feed(m, symbols.o, core)
        self._answer(m, symbols.o.valid & symbols.o.ready, core)
        return m

    def _feed(self, m: Module, symbols: stream.Interface, core: dict[str, Signal]) -> None:
        byte, is_command = symbols.p.byte, symbols.p.is_command
        ends = is_command & (byte == protocol.END)
        in_image, in_ids = Signal(), Signal()
        word = Signal(24)
        count = Signal(2)
        m.d.comb += symbols.ready.eq(1)
        with m.If(~in_image & ~in_ids & (ends | ~is_command)):
            m.d.comb += [
                core["s_axis_tvalid"].eq(symbols.valid),
                core["s_axis_tdata"].eq(byte),
                core["s_axis_tkeep"].eq(~ends),
                core["s_axis_tlast"].eq(ends),
                symbols.ready.eq(core["s_axis_tready"]),
            ]
        if self._build.loads:
            with m.If(in_image & ~is_command & (count == 3)):
                m.d.comb += core["s_axis_image_tvalid"].eq(symbols.valid)
                m.d.comb += core["s_axis_image_tdata"].eq(Cat(word, byte))
                m.d.comb += symbols.ready.eq(core["s_axis_image_tready"])
        if self._has_decoder:
            m.d.comb += [
                core["decoder_s_axis_tdata"].eq(Cat(word, byte)),
                core["decoder_s_axis_tkeep"].eq(Mux(is_command, 0, -1)),
                core["decoder_s_axis_tlast"].eq(is_command),
                core["decoder_s_axis_tuser"].eq(core["s_axis_tuser"]),
            ]
            with m.If(in_ids & (ends | ~is_command & (count == 3))):
                m.d.comb += core["decoder_s_axis_tvalid"].eq(symbols.valid)
                m.d.comb += symbols.ready.eq(core["decoder_s_axis_tready"])
        with m.If(symbols.valid & symbols.ready):
            m.d.sync += [word.eq(Cat(word[8:], byte)), count.eq(Mux(is_command, 0, count + 1))]
            with m.If(is_command):
                m.d.sync += [in_image.eq(byte == protocol.IMAGE), in_ids.eq(byte == protocol.IDS)]
                with m.If(byte & protocol.MESSAGE):
                    m.d.sync += core["s_axis_tuser"].eq(byte[:7])
                with m.Elif(byte & protocol.OPTIONS):
                    m.d.sync += core["s_axis_tuser"].eq(byte[:3])

    def _answer(self, m: Module, uses_symbol: Value, core: dict[str, Signal]) -> None:
        used = Signal(range(2 * protocol.WINDOW))
        credited = Signal(range(2 * protocol.WINDOW))
        m.d.sync += used.eq(used + uses_symbol)
        record = Signal(RECORD)
        left = Signal(range(RECORD.size // 8 + 1))
        greeted = Signal(2)
        m.d.comb += [self.o.valid.eq(left != 0), self.o.p.eq(record)]

        def send(word: ValueLike, **flags: ValueLike) -> None:
            m.d.sync += [left.eq(RECORD.size // 8), record.eq(0), record.word.eq(word)]
            m.d.sync += [record.flags[name].eq(value) for name, value in flags.items()]

        user = core["m_axis_tuser"]
        with m.If(self.o.valid):
            with m.If(self.o.ready):
                m.d.sync += [left.eq(left - 1), record.eq(record.as_value() >> 8)]
        with m.Elif(greeted != 2):
            word = Mux(greeted, self._core_id, protocol.GREETING)
            send(word, hello=1, status=greeted[0] & self._has_decoder)
            m.d.sync += greeted.eq(greeted + 1)
        with m.Elif((used - credited)[: len(used)] >= protocol.CREDIT):
            send(0, credit=1)
            m.d.sync += credited.eq(credited + protocol.CREDIT)
        if self._has_decoder:
            with m.Elif(core["decoder_m_axis_tvalid"]):
                m.d.comb += core["decoder_m_axis_tready"].eq(1)
                text, keep, last, status = (
                    core[f"decoder_m_axis_t{name}"] for name in ("data", "keep", "last", "user")
                )
                word = struct(protocol.FROM_DECODER, byte=text, status=status)
                send(word, keep=keep, last=last, credit=1, hello=1)
        with m.Else():
            m.d.comb += core["m_axis_tready"].eq(1)
            flags = id_word(0, user).as_value()  # in band, they are in the data already
            with m.If(core["m_axis_tvalid"]):
                keep, last = core["m_axis_tkeep"][0], core["m_axis_tlast"]
                send(core["m_axis_tdata"] | flags, keep=keep, last=last, status=user[:4])
