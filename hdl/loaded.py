"""Tables and constants that come from an image, after synthesis. They exist only as Verilog."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, ClockSignal, Instance, Module, Signal

from .bits import select
from .primitives import Export, ExternalContents, LoadedContents, own_register
from .streams import delay
from .tables import Table

URAM_DEPTH, URAM_WIDTH = 4096, 72
MOST_IN_A_ROW = 8
BUS_BITS = 64


def written(m: Module, platform: Export, contents: LoadedContents) -> tuple[Any, Any, Any]:
    """Whether the loader writes a row of `contents` in this clock, the row, and its bits."""
    bus = platform.link("write", platform.write_layout)
    is_ours = bus.valid & (bus.table == platform.number_of(contents))
    row = bus.row[: contents.key_bits]
    return delay(m, is_ours, name="loads"), row, bus.data[: contents.width]


class LoadedConstants:
    """Numbers in registers, which no reset clears."""

    def __init__(self, name: str, values: Sequence[int], width: int) -> None:
        self.contents = [LoadedContents(name, width, [value % (1 << width) for value in values])]

    def read(self, m: Module, platform: Export, width: int | None = None) -> list[Any]:
        [contents] = self.contents
        writes, row, word = written(m, platform, contents)
        values = [Signal(len(word), name=contents.name, reset_less=True) for _ in contents.words]
        for number, value in enumerate(values):
            with m.If(writes & (row == number)):
                m.d.sync += value.eq(word)
        return values


class RamTable(Table):
    """The word at an address. A deep table is cut into banks of the shape of an UltraRAM.

    Timing
        Two clocks, or four for a deep table.
    """

    def __init__(self, name: str, words: Sequence[int], *, width: int, lanes: int) -> None:
        is_deep = len(words) > URAM_DEPTH
        fitting = min(MOST_IN_A_ROW, max(1, URAM_WIDTH // width)) if is_deep else 1
        self._place_bits = fitting.bit_length() - 1
        count = 1 << self._place_bits
        rows = [
            sum(word << n * width for n, word in enumerate(words[start : start + count]))
            for start in range(0, len(words), count)
        ]
        self.contents = [
            LoadedContents(
                f"{name}_{start // URAM_DEPTH}" if len(rows) > URAM_DEPTH else name,
                count * width,
                rows[start : start + URAM_DEPTH],
            )
            for start in range(0, len(rows), URAM_DEPTH)
        ]
        self.latency = 4 if is_deep else 2
        super().__init__(max(1, (len(words) - 1).bit_length()), width, lanes)

    def elaborate(self, platform: Export) -> Module:
        m = Module()
        keys = list(self.request.p)
        if self.latency == 2:
            self.answer(m, _read(m, platform, self.contents[0], keys))
            return m
        low, high = self._place_bits, self._place_bits + (URAM_DEPTH - 1).bit_length()
        banks = []
        for bank in self.contents:
            addresses = [
                own_register(m, platform, key[low:high], name=f"{bank.name}_address_{lane}")
                for lane, key in enumerate(keys)
            ]
            banks.append(_read(m, platform, bank, addresses))
        values = []
        for lane, key in enumerate(keys):
            wanted = delay(m, Cat(key[:low], key[high:]), 3, name="wanted")
            width = self.value_bits
            words = [bank[lane].word_select(n, width) for bank in banks for n in range(1 << low)]
            values.append(delay(m, select(wanted, words), name="chosen"))
        self.answer(m, values)
        return m


def _read(m: Module, platform: Export, bank: Any, addresses: list[Any]) -> list[Any]:
    """The row at each address, two clocks later."""
    return [delay(m, row, name="row") for row in read_ram(m, platform, bank, addresses)]


def read_ram(m: Module, platform: Export, bank: Any, addresses: list[Any]) -> list[Any]:
    """The row at each address, one clock later."""
    if platform.shared is not None:
        return [platform.read_shared(m, bank, *addresses)]
    writes, row, word = written(m, platform, bank)
    rows = [Signal(bank.width, name=f"{bank.name}_row") for _ in addresses]
    m.submodules[bank.name] = Instance(
        f"{platform.name}_{'large_ram' if is_large(bank) else 'ram'}",
        p_WIDTH=bank.width,
        p_DEPTH=len(bank.words),
        p_ADDRESS_BITS=len(row),
        p_PORTS=len(addresses),
        i_clk=ClockSignal(),
        i_write=writes,
        i_write_address=row,
        i_write_word=word,
        i_address=Cat(Cat(address, *[0] * len(row))[: len(row)] for address in addresses),
        o_word=Cat(rows),
        **platform.enable_port(),
    )
    return rows


def is_large(contents: Any) -> bool:
    """Whether it would fill a good part of an UltraRAM."""
    return isinstance(contents, LoadedContents) and 3 * contents.bits >= URAM_DEPTH * URAM_WIDTH


class ExternalTable(Table):
    """The word at an address, from external memory.

    Only a lane that is `valid`, and not in `skip`, is read; the others give anything. The answer is
    always on time, because the whole core pauses for one that is late.
    """

    is_external = True

    def __init__(
        self, name: str, words: Sequence[int], *, width: int, lanes: int, latency: int
    ) -> None:
        self.contents = [
            ExternalContents(
                f"{name}_bit{low}" if width > BUS_BITS else name,
                min(BUS_BITS, width - low),
                [word >> low & (1 << BUS_BITS) - 1 for word in words],
                lanes,
                latency,
            )
            for low in range(0, width, BUS_BITS)
        ]
        self.latency = latency
        self.skip = Signal(lanes)
        super().__init__(max(1, (len(words) - 1).bit_length()), width, lanes)

    def elaborate(self, platform: Export) -> Module:
        m = Module()
        values = []
        for lane, key in enumerate(self.request.p):
            asks = self.request.valid & ~self.skip[lane] & (key < len(self.contents[0].words))
            links = [platform.reading_links(column, lane) for column in self.contents]
            m.d.comb += [question.eq(Cat(asks, key)) for question, _ in links]
            values.append(Cat(answer for _, answer in links))
        self.answer(m, values)
        return m
