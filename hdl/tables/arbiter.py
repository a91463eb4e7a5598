"""Decides which readers of a table in banks are served."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..lib.streams import pulses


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

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        coming = [self._take(m, reader) for reader in range(len(self.i))]
        for o, waits, request, loses in zip(
            self.o, self.waits, coming, _losers(m, coming), strict=True
        ):
            m.d.sync += [o.valid.eq(request.valid & ~loses), waits.eq(request.valid & loses)]
        return m

    def _take(self, m: Module, reader: int) -> Any:
        """Keeps up to two requests of a `reader`. Gives the one that is first in the next clock."""
        i, waits = self.i[reader], self.waits[reader]
        coming = pulses(i.p.shape()).create(path=[f"coming{reader}"])
        first = Signal(i.p.shape(), name=f"first{reader}", reset_less=True)
        second = Signal(i.p.shape(), name=f"second{reader}", reset_less=True)
        has_room = Signal(name=f"has_room{reader}", init=1)
        m.d.comb += [
            i.ready.eq(has_room),
            coming.valid.eq(waits | ~has_room | i.valid),
            coming.p.eq(Mux(waits, first, Mux(has_room, i.p, second))),
            self.o[reader].p.eq(first),
        ]
        m.d.sync += [first.eq(coming.p), has_room.eq(~waits | has_room & ~i.valid)]
        with m.If(has_room):
            m.d.sync += second.eq(i.p)
        return coming


def _losers(m: Module, requests: Sequence[Any]) -> list[Any]:
    """For each of `requests`, whether one that goes before it is for the same bank."""
    leader = Signal(len(requests), init=1)
    m.d.sync += leader.eq(leader.rotate_left(1))

    def goes_before(one: int, other: int) -> Any:
        low, high = sorted((one, other))
        wraps = leader[low + 1 : high + 1].any()
        return wraps if one > other else ~wraps

    return [
        Cat(
            rival.valid & (rival.p.bank == own.p.bank) & goes_before(n, place)
            for n, rival in enumerate(requests)
            if n != place
        ).any()
        for place, own in enumerate(requests)
    ]
