"""The interface through which logic reads any table, and the plain ROM behind it."""

from collections.abc import Sequence
from typing import Any

from amaranth import Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from .primitives import Contents, own_register, read_rom
from .streams import delay, pulses

BANK_BITS = 14
"""A block RAM is at most 2**14 words deep, so a bank of that depth needs no multiplexer."""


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
    contents: list[Contents]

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
        Two clocks. A ROM of several banks takes four: each bank has its own address register, as
        its blocks lie far apart.
    """

    def __init__(self, name: str, words: Sequence[int], *, width: int = 0, lanes: int = 1) -> None:
        width = width or max(1, max(words).bit_length())
        size = 1 << BANK_BITS
        banks = [list(words[start : start + size]) for start in range(0, len(words), size)]
        self.contents = [
            Contents(name if len(banks) == 1 else f"{name}_{number}", width, bank)
            for number, bank in enumerate(banks)
        ]
        self.latency = 2 if len(banks) == 1 else 4
        super().__init__(max(1, (len(words) - 1).bit_length()), width, lanes)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        banked = len(self.contents) > 1
        banks = []
        for bank in self.contents:
            addresses = [key[:BANK_BITS] for key in self.request.p]
            if banked:
                addresses = [
                    own_register(m, platform, address, name=f"{bank.name}_address_{lane}")
                    for lane, address in enumerate(addresses)
                ]
            words = read_rom(m, platform, bank, addresses)
            banks.append([delay(m, word, name="word") for word in words])
        if not banked:
            self.answer(m, banks[0])
            return m

        values = []
        for lane, key in enumerate(self.request.p):
            wanted = delay(m, key[BANK_BITS:], 3, name="bank")
            value = Signal(self.value_bits, reset_less=True)
            chosen = Const(0)
            for number, words in enumerate(banks):
                chosen |= Mux(wanted == number, words[lane], 0)
            m.d.sync += value.eq(chosen)
            values.append(value)
        self.answer(m, values)
        return m
