"""How the barrel and the long-fragment unit share the ports of the merge table.

The barrel cannot wait, so the long-fragment unit gets the clocks in which the barrel asks nothing.
"""

from amaranth import Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data
from amaranth.lib.fifo import SyncFIFO

from ...lib.streams import Queue, delay, registered
from ...lib.structs import struct
from ...tables.perfect_hash import PerfectHash
from .barrel import Barrel
from .layouts import SLOTS
from .long.pieces import LongPieces
from .shared import BankPort


def share_two_ports(m: Module, table: PerfectHash, barrel: Barrel, long: LongPieces) -> None:
    """Each pair of a turn has a port."""
    request = barrel.table.request
    m.d.comb += [
        long.request.ready.eq(~request.valid),
        table.request.valid.eq(request.valid | long.request.valid),
        table.request.p[0].eq(Mux(request.valid, request.p[0], long.request.p)),
        table.request.p[1].eq(request.p[1]),
        table.skip.eq(~Mux(request.valid, barrel.wanted, 0b01)),
    ]
    is_barrels = _beside_answer(m, table, request.valid, long)
    _answer_long(m, table, long, ~is_barrels)
    _answer_barrel(m, barrel, table.response.valid & is_barrels, table.response.p, table.latency)


def share_one_port(
    m: Module, table: PerfectHash | BankPort, barrel: Barrel, long: LongPieces
) -> None:
    """A turn's pairs go one after the other. Most turns have only one."""
    request = barrel.table.request
    layout = data.StructLayout({"keys": request.p.shape(), "wanted": 2})
    m.submodules.backlog = backlog = SyncFIFO(width=layout.size, depth=SLOTS)
    m.d.comb += [
        backlog.w_en.eq(request.valid),
        backlog.w_data.eq(struct(layout, keys=request.p, wanted=barrel.wanted)),
    ]

    from_long = registered(m, long.request, "from_long")
    turn = layout(backlog.r_data)
    left_is_asked = Signal()
    asker = Signal(data.StructLayout({"barrel": 1, "right": 1, "both": 1}))
    has_room = table.request.ready
    m.d.comb += [
        asker.barrel.eq(backlog.r_rdy),
        asker.right.eq(left_is_asked | ~turn.wanted[0]),
        asker.both.eq(turn.wanted.all()),
        backlog.r_en.eq(has_room & (left_is_asked | ~asker.both)),
        from_long.ready.eq(has_room & ~backlog.r_rdy),
    ]
    with m.If(has_room):
        m.d.sync += left_is_asked.eq(backlog.r_rdy & ~backlog.r_en)
    key = Mux(backlog.r_rdy, Mux(asker.right, turn.keys[1], turn.keys[0]), from_long.p)
    clocks = 0 if isinstance(table, BankPort) else 1  # the way to the banks starts with a register
    asks = delay(m, backlog.r_rdy | from_long.valid, clocks, name="asks", reset=True)
    m.d.comb += table.request.valid.eq(asks)
    m.d.comb += table.request.p.eq(delay(m, key, clocks, name="key"))

    asker = _beside_answer(m, table, delay(m, asker, clocks, name="asker"), long)
    _answer_long(m, table, long, ~asker.barrel)
    answers = Signal(barrel.table.response.p.shape(), reset_less=True)
    with m.If(table.response.valid & asker.right):
        m.d.sync += [
            answers[0].eq(Mux(asker.both, answers[0], -1)),
            answers[1].eq(table.response.p),
        ]
    with m.Elif(table.response.valid):
        m.d.sync += [answers[0].eq(table.response.p), answers[1].eq(-1)]
    is_complete = table.response.valid & asker.barrel & (asker.right | ~asker.both)
    valid = delay(m, is_complete, name="complete", reset=True)
    _answer_barrel(m, barrel, valid, answers, table.latency + 3)


def _beside_answer(
    m: Module, table: PerfectHash | BankPort, asker: ValueLike, long: LongPieces
) -> ValueLike:
    """What `asker` was when the request was made that `table` now answers."""
    m.submodules.askers = askers = Queue(asker.shape(), 2 * SLOTS // table.ports + long.in_flight)
    is_asked = table.request.valid & table.request.ready
    m.d.comb += [
        askers.i.valid.eq(delay(m, is_asked, name="asked", reset=True)),
        askers.i.p.eq(delay(m, asker, name="asker")),
        askers.o.ready.eq(table.response.valid),
    ]
    return askers.o.p


def _answer_long(
    m: Module, table: PerfectHash | BankPort, long: LongPieces, is_meant: Value
) -> None:
    m.d.comb += long.response.valid.eq(table.response.valid & is_meant)
    m.d.comb += long.response.p.eq(table.response.p)  # that of the first port


def _answer_barrel(
    m: Module, barrel: Barrel, valid: Value, answers: data.View, latency: int
) -> None:
    early = max(0, Barrel.LEAST_TABLE_LATENCY - latency)
    m.d.comb += [
        barrel.table.response.valid.eq(delay(m, valid, early, name="early_valid", reset=True)),
        barrel.table.response.p.eq(delay(m, answers, early, name="early")),
    ]
