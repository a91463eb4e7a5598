"""Decides which readers of a table in banks are served."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..lib.streams import delay, pulses, with_spare


class Arbiter(wiring.Component):
    """Of the `readers` that ask for one bank, it serves the first in an order that rotates.

    It chooses as the requests enter its registers. So a choice is itself a register, and has a
    whole clock for the long wires to the banks.

    Members
        i: requests, from registers. Their `layout` has a field `bank`. o: those that are served.
        waits: a bit for each reader whose request is not.

    Timing
        One clock of latency, and at most one more for each other reader.
    """

    def __init__(self, layout: data.StructLayout, readers: int) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(layout)).array(readers),
                "o": Out(pulses(layout)).array(readers),
                "waits": Out(readers),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        requests = [self._next_request(m, reader) for reader in range(len(self.i))]
        for reader, loses in enumerate(_losers(m, requests)):
            request, o = requests[reader], self.o[reader]
            m.d.comb += o.p.eq(delay(m, request.p, name=f"first{reader}"))
            m.d.sync += o.valid.eq(request.valid & ~loses)
            m.d.sync += self.waits[reader].eq(request.valid & loses)
        return m

    def _next_request(self, m: Module, reader: int) -> stream.Interface:
        """That of a `reader` for the next clock: the one that has just lost, or else a new one."""
        waits, latest = self.waits[reader], self.o[reader].p
        new = with_spare(m, self.i[reader], f"new{reader}")
        request = pulses(latest.shape()).create(path=[f"request{reader}"])
        m.d.comb += [
            new.ready.eq(~waits),
            request.valid.eq(waits | new.valid),
            request.p.eq(Mux(waits, latest, new.p)),
        ]
        return request


def _losers(m: Module, requests: Sequence[stream.Interface]) -> list[Value]:
    """For each of `requests`, whether one that goes before it is for the same bank."""
    leader = Signal(len(requests), init=1)
    m.d.sync += leader.eq(leader.rotate_left(1))

    def goes_before(one: int, other: int) -> Value:
        low, high = sorted((one, other))
        starts_between = leader[low + 1 : high + 1].any()
        return starts_between if one > other else ~starts_between

    def beats(rival: int, reader: int) -> Value:
        wants_same_bank = requests[rival].p.bank == requests[reader].p.bank
        return requests[rival].valid & wants_same_bank & goes_before(rival, reader)

    readers = range(len(requests))
    return [
        Cat(beats(rival, reader) for rival in readers if rival != reader).any()
        for reader in readers
    ]
