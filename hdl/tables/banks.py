"""A table in banks, for many readers."""

from amaranth import Module, Mux
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..lib.bits import any_of, select
from ..lib.streams import delay, pulses, registered
from ..packing.banks import PORTS, PackedBanks
from .arbiter import Arbiter
from .perfect_hash import PerfectHash

ARBITER_CLOCKS = 3
"""One to choose, one on the way to a bank, and one on the way back."""
QUICK_BANK_CLOCKS = 6
"""Banks that take no more leave the merge engine a clock to spare, which the requests get."""


def request_layout(packed: PackedBanks) -> data.StructLayout:
    """A key's `bank`, and the `rest` of its bits."""
    return data.StructLayout({"bank": packed.bank_bits, "rest": packed.key_bits - packed.bank_bits})


class Banks(wiring.Component):
    """One table for many `readers`. The even ones share one port of each bank, the odd the other.

    Members
        requests: keys in `request_layout`, from registers. responses: their values, in order.
        waits: a bit for each reader whose bank is busy.

    Timing
        Each port of each bank takes a key a clock. A request takes `latency` clocks, once it has
        waited for at most half of the readers.
    """

    def __init__(self, packed: PackedBanks, readers: int) -> None:
        self._banks = list(map(PerfectHash, packed.banks))
        self._bank_clocks = max(bank.latency for bank in self._banks)
        self._has_spare_clock = self._bank_clocks <= QUICK_BANK_CLOCKS
        self.latency = self._bank_clocks + ARBITER_CLOCKS + (1 if self._has_spare_clock else 0)
        super().__init__(
            {
                "requests": In(stream.Signature(request_layout(packed))).array(readers),
                "responses": Out(pulses(self._banks[0].value_bits)).array(readers),
                "waits": Out(readers),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for number, bank in enumerate(self._banks):
            m.submodules[f"bank{number}"] = bank
        for port in range(PORTS):
            self._serve(m, port, self._arbitrate(m, port))
        return m

    def _arbitrate(self, m: Module, port: int) -> list[stream.Interface]:
        """The requests that this port of the banks serves."""
        requests = self.requests[port::PORTS]
        m.submodules[f"arbiter{port}"] = arbiter = Arbiter(requests[0].p.shape(), len(requests))
        for number, i in enumerate(arbiter.i):
            request = wiring.flipped(requests[number])
            if self._has_spare_clock:
                request = registered(m, request, f"request_{port}_{number}")
            wiring.connect(m, request, i)
        m.d.comb += self.waits[port::PORTS].eq(arbiter.waits)
        return list(arbiter.o)

    def _serve(self, m: Module, port: int, served: list[stream.Interface]) -> None:
        values = []
        for number, bank in enumerate(self._banks):
            keys = [Mux(one.valid & (one.p.bank == number), one.p.rest, 0) for one in served]
            key = any_of(keys)
            clocks = 1 + self._bank_clocks - bank.latency
            m.d.comb += bank.request.p[port].eq(delay(m, key, clocks, name=f"key_{number}_{port}"))
            values.append(bank.response.p[port])
        to_values = 1 + self._bank_clocks
        for one, response in zip(served, self.responses[port::PORTS], strict=True):
            bank = delay(m, one.p.bank, to_values, name="asked_bank")
            m.d.comb += [
                response.valid.eq(delay(m, one.valid, to_values + 1, name="asked", reset=True)),
                response.p.eq(delay(m, select(bank, values), name="value")),
            ]
