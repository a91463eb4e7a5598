"""Tables in RAM, which an image fills after synthesis. They exist only as Verilog."""

from collections.abc import Sequence

from amaranth import Cat, ClockSignal, Elaboratable, Instance, Module, Signal, Value
from amaranth.lib import data

from ..lib.bits import select
from ..lib.links import linked
from ..lib.platform import Platform
from ..lib.registers import own_register
from ..lib.streams import delay
from ..lib.structs import resized
from ..packing.contents import LoadedContents, contents_in
from ..packing.words import URAM_DEPTH, RamWords, is_large
from .outside import shared_read
from .table import Table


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


def written(m: Module, platform: Platform, contents: LoadedContents) -> tuple[Value, Value, Value]:
    """Whether the loader writes a row of `contents` in this clock, the row, and its bits."""
    bus = linked(m, platform.write)
    is_ours = bus.valid & (bus.table == platform.loaded.index(contents.name))
    row = bus.row[: contents.key_bits]
    return delay(m, is_ours, name="loads"), row, bus.data[: contents.width]


class RamTable(Table):
    """The word at an address. A deep table is cut into banks of the shape of an UltraRAM.

    Timing
        Two clocks, or four for a deep table. That is three if it has one bank, and the
        `key_is_register`, since the bank then needs no address register of its own.
    """

    def __init__(self, words: RamWords, *, key_is_register: bool = False) -> None:
        self._words = words
        self._is_deep = words.depth > 1 << words.row_bits
        self.contents = contents_in(words)
        self._has_registers = len(self.contents) > 1 or not key_is_register
        self.latency = (4 if self._has_registers else 3) if self._is_deep else 2
        super().__init__(words.key_bits, words.width, words.ports)

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        keys = list(self.request.p)
        if not self._is_deep:
            self.answer(m, _read(m, platform, self._words.banks[0], keys))
            return m
        low = self._words.place_bits
        high = low + self._words.row_bits
        banks = []
        for bank in self._words.banks:
            addresses = [key[low:high] for key in keys]
            if self._has_registers:
                addresses = [
                    own_register(m, platform, address, name=f"{bank.name}_address_{port}")
                    for port, address in enumerate(addresses)
                ]
            banks.append(_read(m, platform, bank, addresses))
        values = []
        for port, key in enumerate(keys):
            wanted = delay(m, Cat(key[:low], key[high:]), self.latency - 1, name="wanted")
            width = self.value_bits
            words = [bank[port].word_select(n, width) for bank in banks for n in range(1 << low)]
            values.append(delay(m, select(wanted, words), name="chosen"))
        self.answer(m, values)
        return m


def _read(
    m: Module, platform: Platform, bank: LoadedContents, addresses: list[Value]
) -> list[Value]:
    """The row at each address, two clocks later."""
    return [delay(m, row, name="row") for row in read_ram(m, platform, bank, addresses)]


def read_ram(
    m: Module, platform: Platform, bank: LoadedContents, addresses: list[Value]
) -> list[Value]:
    """The row at each address, one clock later."""
    if platform.in_lane:
        return [shared_read(m, bank, *addresses)]
    writes, row, word = written(m, platform, bank)
    rows = [Signal(bank.width, name=f"{bank.name}_row") for _ in addresses]
    kind = ram_kind(is_large=is_large(bank))
    m.submodules[bank.name] = _instance(
        platform, kind, len(bank.words), (writes, row, word), addresses, rows
    )
    return rows


def ram_kind(*, is_large: bool) -> str:
    """The end of the name of its Verilog module. A large one may be in UltraRAM."""
    return "large_ram" if is_large else "ram"


def _instance(
    platform: Platform,
    kind: str,
    depth: int,
    write: tuple[Value, Value, Value],
    addresses: Sequence[Value],
    words: Sequence[Value],
) -> Instance:
    writes, row, word = write
    return Instance(
        f"{platform.name}_{kind}",
        p_WIDTH=len(word),
        p_DEPTH=depth,
        p_ADDRESS_BITS=len(row),
        p_PORTS=len(addresses),
        i_clk=ClockSignal(),
        i_write=writes,
        i_write_address=row,
        i_write_word=word,
        i_address=Cat(resized(address, len(row)) for address in addresses),
        o_word=Cat(words),
        **platform.enable_port,
    )


class SharedRam(Elaboratable):
    """Working memory for one reader or two, in no more block RAMs than for one.

    Parameters
        write: whether to write, the row and the word. With two readers, the second one's port
        does that in place of reading.

    Members
        words: the word at each of `addresses`, a clock later. One that is being written is unknown.
    """

    def __init__(self, write: tuple[Value, Value, Value], addresses: Sequence[Value]) -> None:
        self._write, self._addresses = write, addresses
        _, row, word = write
        self.width, self.depth = len(word), 1 << len(row)
        self.is_large = 2 * self.depth >= URAM_DEPTH
        self.words = [Signal(self.width, name="word") for _ in addresses]

    def elaborate(self, platform: Platform) -> Instance:
        kind = ram_kind(is_large=self.is_large)
        return _instance(platform, kind, self.depth, self._write, self._addresses, self.words)
