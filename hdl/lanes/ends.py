"""The two ends of a lane, and their queues."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring

from ..items import BYTE_BEAT, NO_SIDEBAND, STATUS_BITS, Kind, is_end, item_layout, text_beat
from ..lib.beats import one_by_one
from ..lib.links import linked, new_link
from ..lib.streams import Queue, new_stream, registered, skid_into
from ..output.rows import extra_of, ids_of, row_width
from ..stage import Stage


def queue_beats(m: Module, i: stream.Interface, depth: int, low: int) -> stream.Interface:
    """The port `i`, through a queue. With a `low` mark, it tells the dealer when it holds less."""
    m.submodules.queue = queue = Queue(i.p.shape(), depth, is_far=True)
    wiring.connect(m, wiring.flipped(i), queue.i)
    if low:
        m.d.sync += linked(m, new_link("hungry", 1)).eq(queue.level < low)
    # The queue lies by the dealer. The long way to its lane is then between two registers.
    return registered(m, queue.o, "beats")


def queue_rows(m: Module, port: stream.Interface, depth: int, id_bits: int) -> stream.Interface:
    """A stream of rows to drive, which reach the `port` as items, through a queue.

    A row has `count` `ids`, and the options that later stages read. An end has a count of 0, and
    its status in the place of the first id.
    """
    width, o = row_width(port.p.sideband.shape()), new_stream(port.p.shape(), "leaving")
    # One register can lie by the queue, and one by the join, which is far away.
    wiring.connect(m, registered(m, o, "near"), skid_into(m, port))
    ids = data.ArrayLayout(max(id_bits, STATUS_BITS), width)
    fields = {"ids": ids, "count": range(width + 1), "no_template": 1, "pair": 1}
    m.submodules.rows = queue = Queue(data.StructLayout(fields), depth, is_far=True)

    held = queue.o.p
    m.d.comb += [o.valid.eq(queue.o.valid), queue.o.ready.eq(o.ready)]
    m.d.comb += [own.eq(id_) for own, id_ in zip(ids_of(o.p), held.ids, strict=True)]
    m.d.comb += [o.p.options[name].eq(held[name]) for name in ("no_template", "pair")]
    m.d.comb += o.p.kind.eq(Mux(held.count == 0, Kind.END, Kind.ID))
    m.d.comb += extra_of(o.p).eq(Mux(held.count == 0, 0, held.count - 1))
    return queue.i


class Inbox(Stage):
    """Holds `depth` beats of `width` bytes. Timing: a byte a clock, or an empty beat.

    If there is a `low` mark, it tells the dealer whether it holds fewer beats than that.
    """

    def __init__(
        self, width: int, depth: int, low: int = 0, *, sideband: data.Layout = NO_SIDEBAND
    ) -> None:
        self._depth, self._low = depth, low
        super().__init__(sideband=sideband, i=text_beat(width), o=BYTE_BEAT)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        one_by_one(m, queue_beats(m, self.i, self._depth, self._low), skid_into(m, self.o))
        return m


class Relay(Stage):
    """An end of a lane whose queues are in a `Front`: only a register, for the way there."""

    own_clocks = 1

    def __init__(self, layout: data.Layout, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        super().__init__(sideband=sideband, i=layout, o=layout)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        wiring.connect(m, wiring.flipped(self.i), skid_into(m, self.o))
        return m


class Outbox(Stage):
    """Holds `depth` items, until those of earlier lanes have left."""

    def __init__(self, depth: int, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        self._depth = depth
        super().__init__(sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.queue = queue = Queue(self._item, self._depth, is_far=True)
        wiring.connect(m, wiring.flipped(self.i), queue.i)
        wiring.connect(m, queue.o, skid_into(m, self.o))
        return m


class RowOutbox(Stage):
    """Gathers ids of `id_bits` into rows, and holds `depth` of those. Only a chunk's last is short.

    Timing
        An id a clock in, and two clocks for an end. A row a clock out.
    """

    def __init__(
        self, depth: int, rows: data.Layout, id_bits: int, *, sideband: data.Layout = NO_SIDEBAND
    ) -> None:
        self._depth, self._width, self._id_bits = depth, row_width(rows), id_bits
        super().__init__(sideband=sideband, o=item_layout(rows))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        width, i = self._width, self.i
        rows = queue_rows(m, self.o, self._depth, self._id_bits)
        row = Signal(rows.p.shape(), reset_less=True)
        count = Signal(range(width))
        is_whole = rows.valid
        has_room = rows.ready | ~is_whole
        flushes = is_end(i.p) & (count != 0)
        m.d.comb += [rows.p.eq(row), i.ready.eq(has_room & ~flushes)]
        with m.If(has_room):
            m.d.sync += is_whole.eq(0)
        with m.If(has_room & i.valid):
            completes = is_end(i.p) | (count == width - 1)
            m.d.sync += [is_whole.eq(completes), count.eq(Mux(completes, 0, count + 1))]
            m.d.sync += [row.ids[count].eq(i.p.value), row.count.eq(count + ~is_end(i.p))]
            m.d.sync += [row[name].eq(i.p.options[name]) for name in ("no_template", "pair")]
        return m
