"""Working memory: what a stage keeps of the text, as against the tables of a vocabulary."""

from amaranth import Module, Value
from amaranth.hdl import ShapeLike, ValueLike
from amaranth.lib.memory import Memory, ReadPort, WritePort

from .naming import name_signals

STARTS_EMPTY = "starts_empty"
"""The attribute of a memory that the bitstream must fill with zeros."""


class Ram:
    """Working memory with one write port, whose users never need a word as it is being written.

    Saying so spares the bypass logic that synthesis would otherwise put behind a block RAM. Memory
    `in_luts` answers early in the clock, which a block RAM does not. Unless it `starts_empty`, it
    may hold anything at first.
    """

    def __init__(
        self,
        m: Module,
        name: str,
        shape: ShapeLike,
        depth: int,
        *,
        in_luts: bool = False,
        starts_empty: bool = False,
    ) -> None:
        self._m, self._name = m, name
        attrs: dict[str, int | str] = {"no_rw_check": 1}
        if in_luts:
            attrs["ram_style"] = "distributed"
        if starts_empty:
            attrs[STARTS_EMPTY] = 1
        self._memory = Memory(shape=shape, depth=depth, init=[], attrs=attrs)
        m.submodules[name] = self._memory

    def _named(self, port: ReadPort | WritePort, use: str) -> ReadPort | WritePort:
        name_signals(port, f"{self._name}__{use}")
        return port

    def write(self, address: ValueLike, word: ValueLike, enable: ValueLike) -> None:
        port = self._named(self._memory.write_port(), "write")
        self._m.d.comb += [port.addr.eq(address), port.data.eq(word), port.en.eq(enable)]

    def read(self, address: ValueLike, enable: ValueLike = 1) -> Value:
        """The word, one clock later."""
        port = self._named(self._memory.read_port(), "read")
        self._m.d.comb += [port.addr.eq(address), port.en.eq(enable)]
        return port.data

    def peek(self, address: ValueLike) -> Value:
        """The word, in the same clock. Only LUT RAM can do this."""
        port = self._named(self._memory.read_port(domain="comb"), "peek")
        self._m.d.comb += port.addr.eq(address)
        return port.data
