"""Tables in ROM."""

from amaranth import Cat, ClockSignal, Elaboratable, Instance, Module, Signal, Value
from amaranth.lib.memory import Memory

from ..lib.bits import select
from ..lib.platform import Platform
from ..lib.registers import own_register
from ..lib.streams import delay
from ..packing.contents import Contents, contents_in
from ..packing.words import RomWords, SideBySide
from .outside import shared_read
from .table import Table


class Rom(Table):
    """The word at an address; past the end, anything.

    Timing
        Two clocks. A ROM of several banks takes four: its blocks lie far apart, so each column of
        each bank has its own address register.
    """

    def __init__(self, words: RomWords) -> None:
        self._banks, self._bank_bits = words.banks, words.bank_bits
        self.contents = contents_in(words)
        self.latency = 2 if len(words.banks) == 1 else 4
        super().__init__(words.key_bits, words.width, words.ports)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        banked = len(self._banks) > 1

        def read(column: Contents) -> list[Value]:
            addresses = [key[: self._bank_bits] for key in self.request.p]
            if banked:
                addresses = [
                    own_register(m, platform, address, name=f"{column.name}_address_{port}")
                    for port, address in enumerate(addresses)
                ]
            return [
                delay(m, word, name="word") for word in read_rom(m, platform, column, addresses)
            ]

        banks = [[Cat(port) for port in zip(*map(read, bank), strict=True)] for bank in self._banks]
        if not banked:
            self.answer(m, banks[0])
            return m
        values = []
        for port, key in enumerate(self.request.p):
            wanted = delay(m, key[self._bank_bits :], 3, name="bank")
            values.append(delay(m, select(wanted, [words[port] for words in banks]), name="chosen"))
        self.answer(m, values)
        return m


class Strips(Table):
    """The word at an address, from several ROMs. Timing: that of the slowest."""

    def __init__(self, words: SideBySide) -> None:
        self._strips = list(map(Rom, words.strips))
        self.contents = contents_in(words)
        self.latency = max(strip.latency for strip in self._strips)
        super().__init__(words.key_bits, words.width, words.ports)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for number, strip in enumerate(self._strips):
            m.submodules[f"strip{number}"] = strip
            keys = delay(m, self.request.p, self.latency - strip.latency, name="keys")
            m.d.comb += strip.request.p.eq(keys)
        ports = range(self.ports)
        self.answer(m, [Cat(strip.response.p[port] for strip in self._strips) for port in ports])
        return m


def read_rom(
    m: Module, platform: object, contents: Contents, addresses: list[Value]
) -> list[Value]:
    """The word at each address, one clock later."""
    if not isinstance(platform, Platform):
        memory = Memory(shape=contents.width, depth=len(contents.words), init=contents.words)
        m.submodules[contents.name] = memory
        ports = [memory.read_port() for _ in addresses]
        m.d.comb += [port.addr.eq(address) for port, address in zip(ports, addresses, strict=True)]
        return [port.data for port in ports]
    if platform.in_lane:
        return [shared_read(m, contents, *addresses)]
    m.submodules[contents.name] = rom = RomFromFile(contents, addresses)
    return rom.words


def is_logic(table: Contents, platform: Platform) -> bool:
    """Whether it is a ROM that goes into LUTs."""
    return type(table) is Contents and table.bits <= platform.logic_bits


class RomFromFile(Elaboratable):
    """An instance of the core's module for ROMs, which reads `contents` from a .mem file."""

    def __init__(self, contents: Contents, addresses: list[Value]) -> None:
        self.contents, self._addresses = contents, addresses
        self.words = [Signal(contents.width, name=f"{contents.name}_word") for _ in addresses]

    def elaborate(self, platform: Platform) -> Instance:
        contents = self.contents
        return Instance(
            f"{platform.name}_{'logic_rom' if is_logic(contents, platform) else 'rom'}",
            p_FILE=f"{platform.name}_{contents.name}.mem",
            p_WIDTH=contents.width,
            p_DEPTH=len(contents.words),
            p_ADDRESS_BITS=contents.key_bits,
            p_PORTS=len(self._addresses),
            i_clk=ClockSignal(),
            i_address=Cat(address[: contents.key_bits] for address in self._addresses),
            o_word=Cat(self.words),
            **platform.enable_port,
        )
