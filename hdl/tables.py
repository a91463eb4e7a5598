"""The interface through which logic reads any table, and the plain ROM behind it."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from .bits import select
from .primitives import Contents, own_register, read_rom
from .streams import delay, pulses

BLOCK_WIDTHS = {9: 36, 10: 18, 11: 9, 12: 4, 13: 2, 14: 1}
"""The width of a block RAM, by its address bits. A bank of one such depth needs no multiplexer."""

BANK_BITS = (14, 13, 12, 11)

COLUMN_BITS = 8


def table_members(key_bits: int, value_bits: int, lanes: int) -> wiring.Signature:
    return wiring.Signature(
        {
            "request": In(pulses(data.ArrayLayout(key_bits, lanes))),
            "response": Out(pulses(data.ArrayLayout(value_bits, lanes))),
        }
    )


class Table(wiring.Component):
    """A map from keys to values, with one of each in every lane.

    Members
        request: keys, taken every clock. response: their values, in the same order. Neither can
        stall: a reader bounds its requests in flight, and counts on no particular latency.
    """

    latency: int
    contents: list[Any]
    is_external = False
    """Reads are dear: it needs `request.valid`, and has a `skip` bit for each lane."""
    skip: Any
    looks_ahead = False
    """A response may wait for later requests."""

    def __init__(self, key_bits: int, value_bits: int, lanes: int) -> None:
        self.key_bits = key_bits
        self.value_bits = value_bits
        self.lanes = lanes
        super().__init__(table_members(key_bits, value_bits, lanes))

    def answer(self, m: Module, values: Sequence[Any]) -> None:
        """Responds with `values`, which must trail the request by `latency` clocks."""
        valid = delay(m, self.request.valid, self.latency, name="valid", reset=True)
        m.d.comb += self.response.valid.eq(valid)
        m.d.comb += [self.response.p[lane].eq(value) for lane, value in enumerate(values)]


class Rom(Table):
    """The word at an address; past the end, anything.

    Timing
        Two clocks. A ROM of several banks takes four: its blocks lie far apart, so each column of
        each bank has its own address register.
    """

    def __init__(self, name: str, words: Sequence[int], *, width: int = 0, lanes: int = 1) -> None:
        width = width or max(1, max(words).bit_length())
        self._bank_bits = _bank_bits(len(words), width)
        size = 1 << self._bank_bits
        self._banks = [
            _columns(f"{name}_{start // size}" if len(words) > size else name, bank, width)
            for start in range(0, len(words), size)
            for bank in [words[start : start + size]]
        ]
        self.contents = [column for bank in self._banks for column in bank]
        self.latency = 2 if len(self._banks) == 1 else 4
        super().__init__(max(1, (len(words) - 1).bit_length()), width, lanes)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        banked = len(self._banks) > 1

        def read(column: Contents) -> list[Any]:
            addresses = [key[: self._bank_bits] for key in self.request.p]
            if banked:
                addresses = [
                    own_register(m, platform, address, name=f"{column.name}_address_{lane}")
                    for lane, address in enumerate(addresses)
                ]
            return [
                delay(m, word, name="word") for word in read_rom(m, platform, column, addresses)
            ]

        banks = [[Cat(lane) for lane in zip(*map(read, bank), strict=True)] for bank in self._banks]
        if not banked:
            self.answer(m, banks[0])
            return m
        values = []
        for lane, key in enumerate(self.request.p):
            wanted = delay(m, key[self._bank_bits :], 3, name="bank")
            values.append(delay(m, select(wanted, [words[lane] for words in banks]), name="chosen"))
        self.answer(m, values)
        return m


def _bank_bits(depth: int, width: int) -> int:
    """The depth of bank that wastes the fewest blocks. A large ROM has the deepest, and so few."""

    def blocks(words: int) -> int:
        return words and -(-width // BLOCK_WIDTHS[max(9, (words - 1).bit_length())])

    def total(bits: int) -> int:
        return (depth >> bits) * blocks(1 << bits) + blocks(depth % (1 << bits))

    return BANK_BITS[0] if depth >= 1 << BANK_BITS[0] else min(BANK_BITS, key=total)


def _columns(name: str, words: Sequence[int], width: int) -> list[Contents]:
    """A deep bank, cut so narrow that synthesis will not use shallow blocks and a multiplexer."""
    if len(words) <= 1 << 11 or width <= COLUMN_BITS:
        return [Contents(name, width, list(words))]
    columns = []
    for low in range(0, width, COLUMN_BITS):
        bits = min(COLUMN_BITS, width - low)
        part = [word >> low & (1 << bits) - 1 for word in words]
        columns.append(Contents(f"{name}_bit{low}", bits, part))
    return columns
