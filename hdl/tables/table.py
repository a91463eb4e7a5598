"""The interface through which logic reads any table."""

from collections.abc import Sequence

from amaranth import Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..lib.streams import delay, pulses
from ..packing.contents import Contents


def table_members(key_bits: int, value_bits: int, ports: int) -> wiring.Signature:
    return wiring.Signature(
        {
            "request": In(pulses(data.ArrayLayout(key_bits, ports))),
            "response": Out(pulses(data.ArrayLayout(value_bits, ports))),
        }
    )


class Table(wiring.Component):
    """A map from keys to values, with one of each on every port.

    Members
        request: keys, taken every clock. response: their values, in the same order. Neither can
        stall: a reader bounds its requests in flight, and counts on no particular latency.
    """

    latency: int
    contents: list[Contents]
    is_external = False
    """It lies in external memory: it needs `request.valid`, and has a `skip` bit for each port."""
    reads_are_dear = False
    """Each new key stops the core for long, unless its port's bit of `skip` is set."""
    skip: Signal
    looks_ahead = False
    """A response may wait for later requests."""

    def __init__(self, key_bits: int, value_bits: int, ports: int) -> None:
        self.key_bits = key_bits
        self.value_bits = value_bits
        self.ports = ports
        super().__init__(table_members(key_bits, value_bits, ports))

    def answer(self, m: Module, values: Sequence[Value]) -> None:
        """Responds with `values`, which must trail the request by `latency` clocks."""
        valid = delay(m, self.request.valid, self.latency, name="valid", reset=True)
        m.d.comb += self.response.valid.eq(valid)
        m.d.comb += [self.response.p[port].eq(value) for port, value in enumerate(values)]
