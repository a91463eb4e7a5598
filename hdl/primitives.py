"""The few things that Verilog must say in its own words, and their twins in plain Amaranth."""

from dataclasses import dataclass, field
from typing import Any

from amaranth import Cat, ClockSignal, Instance, Module, Signal, Value
from amaranth.lib.memory import Memory


@dataclass(frozen=True)
class Contents:
    """The words of one ROM, which is one .mem file."""

    name: str
    width: int
    words: list[int] = field(repr=False)

    @property
    def bits(self) -> int:
        return self.width * len(self.words)


@dataclass
class Export:
    """The platform under which a core becomes Verilog. It gathers the ROMs that the core reads."""

    name: str
    roms: list[Contents] = field(default_factory=list)


def read_rom(m: Module, platform: Any, contents: Contents, addresses: list[Any]) -> list[Any]:
    """The word at each address, one clock later."""
    depth = len(contents.words)
    if not isinstance(platform, Export):
        memory = Memory(shape=contents.width, depth=depth, init=contents.words)
        m.submodules[contents.name] = memory
        ports = [memory.read_port() for _ in addresses]
        m.d.comb += [port.addr.eq(address) for port, address in zip(ports, addresses, strict=True)]
        return [port.data for port in ports]

    platform.roms.append(contents)
    address_bits = max(1, (depth - 1).bit_length())
    words = [Signal(contents.width, name=f"{contents.name}_word") for _ in addresses]
    m.submodules[contents.name] = Instance(
        f"{platform.name}_rom",
        p_FILE=f"{platform.name}_{contents.name}.mem",
        p_WIDTH=contents.width,
        p_DEPTH=depth,
        p_ADDRESS_BITS=address_bits,
        p_PORTS=len(addresses),
        i_clk=ClockSignal(),
        i_address=Cat(address[:address_bits] for address in addresses),
        o_word=Cat(words),
    )
    return words


def own_register(m: Module, platform: Any, value: Any, *, name: str) -> Any:
    """`value` one clock later, in a register that synthesis will not merge with its equals.

    Each of several far-apart loads can then have its own, placed beside it.
    """
    copy = Signal(value.shape(), name=name, reset_less=True)
    if isinstance(platform, Export):
        bits = Value.cast(copy)
        m.submodules[f"{name}_register"] = Instance(
            f"{platform.name}_register",
            p_WIDTH=len(bits),
            i_clk=ClockSignal(),
            i_d=Value.cast(value),
            o_q=bits,
        )
    else:
        m.d.sync += copy.eq(value)
    return copy


class Ram:
    """Working memory with one write port, whose users never need a word as it is being written.

    Saying so spares the bypass logic that synthesis would otherwise put behind a block RAM.
    """

    def __init__(self, m: Module, name: str, shape: Any, depth: int) -> None:
        self._m = m
        self._memory = Memory(shape=shape, depth=depth, init=[], attrs={"no_rw_check": 1})
        m.submodules[name] = self._memory

    def write(self, address: Any, word: Any, enable: Any) -> None:
        port = self._memory.write_port()
        self._m.d.comb += [port.addr.eq(address), port.data.eq(word), port.en.eq(enable)]

    def read(self, address: Any, enable: Any = 1) -> Any:
        """The word, one clock later."""
        port = self._memory.read_port()
        self._m.d.comb += [port.addr.eq(address), port.en.eq(enable)]
        return port.data

    def peek(self, address: Any) -> Any:
        """The word, in the same clock. Only LUT RAM can do this."""
        port = self._memory.read_port(domain="comb")
        self._m.d.comb += port.addr.eq(address)
        return port.data
