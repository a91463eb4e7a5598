"""The few things that Verilog must say in its own words, and their twins in plain Amaranth."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from amaranth import Cat, ClockDomain, ClockSignal, DomainRenamer, Instance, Module, Signal, Value
from amaranth.lib import data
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

    @property
    def key_bits(self) -> int:
        return max(1, (len(self.words) - 1).bit_length())


@dataclass(frozen=True)
class LoadedContents(Contents):
    """The rows of one RAM, or a few registers, which an image fills."""


@dataclass(frozen=True)
class ExternalContents(Contents):
    """Words that stay in the image, and how logic reads them."""

    lanes: int
    latency: int


def contents_of(*parts: Any) -> list[Any]:
    """Those of all `parts` that are not None."""
    return [table for part in parts if part is not None for table in part.contents]


def write_layout(tables: Sequence[LoadedContents]) -> data.StructLayout:
    """How the loader writes. `valid` and `table` come a clock before `row` and `data`."""
    return data.StructLayout(
        {
            "valid": 1,
            "table": range(max(2, len(tables))),
            "row": range(max([2, *(len(table.words) for table in tables)])),
            "data": max([1, *(table.width for table in tables)]),
        }
    )


@dataclass
class Export:
    """The platform under which a core becomes Verilog. It gathers the ROMs that the core reads.

    `links` are the ports, beside its streams, of the module being converted. The top module wires
    those of one name together.
    """

    name: str
    loaded: Sequence[LoadedContents] = ()
    is_small: bool = False
    pauses: bool = False
    """The stages have a clock enable, the link `moving`."""
    shared: list[Contents] | None = None
    """In a lane, the tables that it reads through links, since they lie outside it."""
    roms: list[Contents] = field(default_factory=list)
    links: dict[str, Any] = field(default_factory=dict)

    @property
    def write_layout(self) -> data.StructLayout:
        return write_layout(self.loaded)

    def number_of(self, contents: LoadedContents) -> int:
        return [table.name for table in self.loaded].index(contents.name)

    def link(self, name: str, shape: Any) -> Any:
        return self.links.setdefault(f"link_{name}", Signal(shape, name=f"link_{name}"))

    def reading_links(self, table: Any, lane: int) -> tuple[Any, Any]:
        """A valid bit with a key, and the word for it."""
        name = f"{table.name}_{lane}"
        return self.link(f"{name}_key", 1 + table.key_bits), self.link(f"{name}_word", table.width)

    def for_a_lane(self) -> "Export":
        return replace(self, shared=[], links={})

    def read_shared(self, m: Module, table: Contents, address: Any) -> Any:
        assert self.shared is not None
        self.shared.append(table)
        m.d.comb += self.link(f"{table.name}_address", table.key_bits).eq(address)
        return self.link(f"{table.name}_word", table.width)

    def enable_port(self) -> dict[str, Any]:
        return {"i_enable": self.link("moving", 1)} if self.pauses else {}


def is_small(platform: Any) -> bool:
    """Whether area counts for more than speed."""
    return isinstance(platform, Export) and platform.is_small


def read_rom(m: Module, platform: Any, contents: Contents, addresses: list[Any]) -> list[Any]:
    """The word at each address, one clock later."""
    depth = len(contents.words)
    if not isinstance(platform, Export):
        memory = Memory(shape=contents.width, depth=depth, init=contents.words)
        m.submodules[contents.name] = memory
        ports = [memory.read_port() for _ in addresses]
        m.d.comb += [port.addr.eq(address) for port, address in zip(ports, addresses, strict=True)]
        return [port.data for port in ports]

    if platform.shared is not None:
        return [platform.read_shared(m, contents, *addresses)]
    platform.roms.append(contents)
    address_bits = contents.key_bits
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
        **platform.enable_port(),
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
            **platform.enable_port(),
        )
    else:
        m.d.sync += copy.eq(value)
    return copy


def with_own_reset(m: Module, platform: Any, part: Any, name: str) -> Any:
    """`part`; in a lane, with a copy of the lane's reset register, to be placed beside it."""
    if not isinstance(platform, Export) or platform.shared is None:
        return part
    m.domains += (domain := ClockDomain(name, local=True))
    reset = own_register(m, platform, platform.link("reset_next", 1), name=f"{name}_reset")
    m.d.comb += [domain.clk.eq(ClockSignal()), domain.rst.eq(reset)]
    return DomainRenamer(name)(part)


class Ram:
    """Working memory with one write port, whose users never need a word as it is being written.

    Saying so spares the bypass logic that synthesis would otherwise put behind a block RAM. Memory
    `in_luts` answers early in the clock, which a block RAM does not.
    """

    def __init__(
        self, m: Module, name: str, shape: Any, depth: int, *, in_luts: bool = False
    ) -> None:
        self._m = m
        attrs = {"no_rw_check": 1, **({"ram_style": "distributed"} if in_luts else {})}
        self._memory = Memory(shape=shape, depth=depth, init=[], attrs=attrs)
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
