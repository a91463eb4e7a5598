"""A table between two streams."""

from typing import Protocol

from amaranth import Module, Signal
from amaranth.hdl import ShapeLike
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from .platform import in_lane, is_small
from .streams import Queue


class TableLike(Protocol):
    """What a `Table` has. That class is in a higher layer, and says what these mean."""

    request: stream.Interface
    response: stream.Interface
    skip: Signal
    key_bits: int
    value_bits: int
    latency: int
    reads_are_dear: bool
    looks_ahead: bool


class Lookup(wiring.Component):
    """Gives each item of a stream its value in a table, whatever the table's latency.

    Members
        i: an `item` and its `key`. o: the `item` and its `value`.

    Timing
        One item a clock while the table keeps to its `latency`. The small profile has no queues
        where it can do without: there an item waits at the input for its value.
    """

    def __init__(self, item: ShapeLike, table: TableLike) -> None:
        self._item, self._table = item, table
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout({"item": item, "key": table.key_bits}))),
                "o": Out(
                    stream.Signature(data.StructLayout({"item": item, "value": table.value_bits}))
                ),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.table = table = self._table
        if table.reads_are_dear:
            m.d.comb += table.skip.eq(~table.request.valid)
        if is_small(platform) and not table.looks_ahead:
            return self._one_at_a_time(m)
        depth = max(16, 1 << (table.latency + 2).bit_length())
        m.submodules.items = items = Queue(self._item, depth, is_far=in_lane(platform))
        m.submodules.values = values = Queue(table.value_bits, depth)
        # A request is made only once its item has a place, so its value will have one too.
        m.d.comb += [
            items.i.valid.eq(self.i.valid),
            items.i.p.eq(self.i.p.item),
            self.i.ready.eq(items.i.ready),
            table.request.valid.eq(self.i.valid & self.i.ready),
            table.request.p[0].eq(self.i.p.key),
            values.i.valid.eq(table.response.valid),
            values.i.p.eq(table.response.p[0]),
            self.o.valid.eq(values.o.valid),
            self.o.p.item.eq(items.o.p),
            self.o.p.value.eq(values.o.p),
            values.o.ready.eq(self.o.ready),
            items.o.ready.eq(self.o.ready & self.o.valid),
        ]
        return m

    def _one_at_a_time(self, m: Module) -> Module:
        i, o, table = self.i, self.o, self._table
        asked = Signal()
        value = Signal(table.value_bits, reset_less=True)
        m.d.comb += [
            table.request.valid.eq(i.valid & ~asked),
            table.request.p[0].eq(i.p.key),
            o.p.item.eq(i.p.item),
            o.p.value.eq(value),
            i.ready.eq(o.valid & o.ready),
        ]
        m.d.sync += asked.eq(i.valid & ~i.ready)
        m.d.sync += o.valid.eq(table.response.valid | o.valid & ~o.ready)
        with m.If(table.response.valid):
            m.d.sync += value.eq(table.response.p[0])
        return m
