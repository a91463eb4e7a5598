"""A table in banks, and the arbiter before them."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..lib.bits import any_of, select
from ..lib.streams import delay, pulses
from ..packing.banks import PORTS, PackedBanks
from .perfect_hash import PerfectHash

ARBITER_CLOCKS = 2
"""One on the way to a bank, and one on the way back."""
QUICK_BANK_CLOCKS = 6
"""Banks that take no more leave the merge engine a clock to spare, and the grants get that."""


def request_layout(packed: PackedBanks) -> data.StructLayout:
    """A key's `bank`, and the `rest` of its bits."""
    return data.StructLayout({"bank": packed.bank_bits, "rest": packed.key_bits - packed.bank_bits})


def grants(m: Module, requests: Sequence[Any]) -> list[Any]:
    """Which `requests` are served: of those for one bank, the first in an order that rotates.

    So each is served within as many clocks as there are requesters.
    """
    first = Signal(len(requests), init=1)
    m.d.sync += first.eq(first.rotate_left(1))

    def goes_before(one: int, other: int) -> Any:
        low, high = sorted((one, other))
        wraps = first[low + 1 : high + 1].any()
        return wraps if one > other else ~wraps

    return [
        own.valid
        & ~Cat(
            rival.valid & (rival.p.bank == own.p.bank) & goes_before(n, place)
            for n, rival in enumerate(requests)
            if n != place
        ).any()
        for place, own in enumerate(requests)
    ]


class Banks(wiring.Component):
    """One table for many `readers`. The even ones share one port of each bank, the odd the other.

    Members
        requests: keys in `request_layout`, from registers. responses: their values, `latency`
        clocks after they were taken.

    Timing
        Each port of each bank takes a key a clock. A request waits for at most half of the readers.
    """

    def __init__(self, packed: PackedBanks, readers: int) -> None:
        self._banks = list(map(PerfectHash, packed.banks))
        self._bank_clocks = max(bank.latency for bank in self._banks)
        self._spare = int(self._bank_clocks <= QUICK_BANK_CLOCKS)
        self.latency = self._bank_clocks + ARBITER_CLOCKS + self._spare
        super().__init__(
            {
                "requests": In(stream.Signature(request_layout(packed))).array(readers),
                "responses": Out(pulses(self._banks[0].value_bits)).array(readers),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for number, bank in enumerate(self._banks):
            m.submodules[f"bank{number}"] = bank
        for port in range(PORTS):
            self._serve(m, port, self.requests[port::PORTS], self.responses[port::PORTS])
        return m

    def _serve(self, m: Module, port: int, requests: list[Any], responses: list[Any]) -> None:
        granted = [Signal(name=f"granted_{port}_{n}") for n in range(len(requests))]
        m.d.comb += [bit.eq(grant) for bit, grant in zip(granted, grants(m, requests), strict=True)]
        served = [
            (delay(m, bit, self._spare, name="served"), delay(m, one.p, self._spare, name="key"))
            for bit, one in zip(granted, requests, strict=True)
        ]
        values = []
        for number, bank in enumerate(self._banks):
            key = any_of([Mux(bit & (one.bank == number), one.rest, 0) for bit, one in served])
            clocks = 1 + self._bank_clocks - bank.latency
            m.d.comb += bank.request.p[port].eq(delay(m, key, clocks, name=f"key_{number}_{port}"))
            values.append(bank.response.p[port])
        for is_granted, request, response in zip(granted, requests, responses, strict=True):
            bank = delay(m, request.p.bank, self.latency - 1, name="asked_bank")
            m.d.comb += [
                request.ready.eq(is_granted),
                response.valid.eq(delay(m, is_granted, self.latency, name="asked", reset=True)),
                response.p.eq(delay(m, select(bank, values), name="value")),
            ]
