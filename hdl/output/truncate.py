"""Truncation. Each half of a pair leaves with an end of its own."""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data, stream

from ...golden.finish import LIMIT_PASSED, TRUNCATED
from ...golden.spec import Spec, Truncation
from ..items import NO_SIDEBAND, Kind, carried, carrying, is_end
from ..lib.bits import select
from ..lib.streams import Queue, delay, skid_into
from ..lib.structs import struct
from ..packing.store import ROM, Store
from ..packing.template import template_sizes
from ..stage import Blueprint, Stage
from .held import HeldIds
from .rows import extra_of, least, next_size, row_width, size_of

LEAD_BITS = 48
"""Enough to tell the longer of two halves that take a week to arrive."""


def budget_of(rule: Truncation, added: Sequence[int], no_template: Value, pair: Value) -> Value:
    """The ids that a document may keep beside the template's."""
    return select(Cat(no_template, pair), [Const(rule.max_length - count) for count in added])


class Shares(NamedTuple):
    """The ids that each half keeps, and the status of that."""

    first: Value
    second: Value
    status: Value


def shares(
    m: Module,
    rule: Truncation,
    budget: Value,
    first: Value,
    second: Value,
    is_second_shorter: Value,
) -> Shares:
    """For halves of so many ids, two clocks after those settle."""
    most = Mux(second < budget, budget - second, 0)[: len(budget)]
    refused = (second >= budget) & (rule.strategy == "only_first")
    if rule.strategy == "only_second":
        most, refused = budget, first >= budget
    elif rule.strategy == "longest_first":
        fair = (budget + is_second_shorter)[1:]
        most = Mux(most > fair, most, fair)
    keep = delay(m, least(first, delay(m, most, name="most")), name="keep")
    status = TRUNCATED | Mux(refused & (budget != 0), LIMIT_PASSED, 0)
    status = delay(m, Mux(first + second > budget, status, 0), name="status")
    return Shares(keep, least(second, (budget - keep)[: len(budget)]), status)


class KeepFirst(Stage):
    """Cuts single documents on the right. Timing: one item a clock."""

    own_clocks = 1

    def __init__(
        self, rule: Truncation, added: Sequence[int], *, sideband: data.Layout = NO_SIDEBAND
    ) -> None:
        self._rule, self._added = rule, added
        super().__init__(sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        count = Signal(range(self._rule.max_length + 1))
        status = Signal(8)
        budget = budget_of(self._rule, self._added, i.p.options.no_template, 0)
        over = ~is_end(i.p) & (count == budget)
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid & ~over)]
        value = i.p.value | Mux(is_end(i.p), status, 0)
        m.d.comb += o.p.eq(struct(self._item, value=value, kind=i.p.kind, **carried(i.p)))
        room = (budget - count)[: len(count)]
        is_cut = extra_of(i.p) >= room
        with m.If(is_cut & ~is_end(i.p)):
            m.d.comb += extra_of(o.p).eq(room - 1)
        with m.If(i.valid & i.ready):
            m.d.sync += count.eq(Mux(is_cut, budget, count + size_of(i.p)))
            with m.If(is_end(i.p)):
                m.d.sync += [count.eq(0), status.eq(0)]
            with m.Elif(is_cut):
                refused = (budget != 0) & (self._rule.strategy == "only_second")
                m.d.sync += status.eq(TRUNCATED | Mux(refused, LIMIT_PASSED, 0))
        return m


class HoldAndCut(Stage):
    """Cuts pairs, or on the left. Each half waits in a bank of memory until its document has ended.

    Timing
        One item a clock in. The next document comes in while one leaves, which takes a clock for
        each id or row, and up to eight more.
    """

    own_clocks = 11

    def __init__(
        self,
        rule: Truncation,
        added: Sequence[int],
        *,
        pairs: bool,
        id_bits: int,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._rule, self._added, self._pairs = rule, added, pairs
        self._id_bits, self._width = id_bits, row_width(sideband)
        self._banks = 4 if pairs else 2
        self._place_bits = (max(2, rule.max_length, self._width) - 1).bit_length()
        self._half = carrying(
            sideband, count=range(rule.max_length + 2), end=self._place_bits, shorter=1, status=8
        )
        super().__init__(sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rule, i = self._rule, self.i
        ids = HeldIds(m, self._item, self._id_bits, self._banks, self._place_bits)
        m.submodules.halves = halves = Queue(self._half, self._banks)
        filled, emptied = (Signal(range(2 * self._banks), name=n) for n in ("filled", "emptied"))
        m.d.comb += i.ready.eq((filled ^ emptied) != self._banks)

        half = Signal(self._half)
        takes_id, ends = i.valid & i.ready & ~is_end(i.p), i.valid & i.ready & is_end(i.p)
        size = size_of(i.p)
        fitting = size if rule.left else self._up_to(rule.max_length - half.count, size)
        ids.write(filled[:-1], half.end, i.p, Mux(takes_id, fitting, 0))
        with m.If(takes_id):
            m.d.sync += half.end.eq(half.end + size)
            m.d.sync += half.count.eq(
                half.count + self._up_to(rule.max_length + 1 - half.count, size)
            )
        with m.If(ends):
            m.d.sync += [half.eq(0), filled.eq(filled + 1)]
        ended = struct(self._half, count=half.count, end=half.end, status=i.p.value, **carried(i.p))
        m.d.comb += [halves.i.valid.eq(ends), halves.i.p.eq(ended)]
        if self._pairs and rule.strategy == "longest_first":
            m.d.comb += halves.i.p.shorter.eq(self._is_shorter(m, takes_id, ends))
        self._send(m, halves.o, ids, emptied)
        return m

    def _up_to(self, room: Value, size: Value) -> Value:
        """How many of `size` ids fit. There may be less `room` than none."""
        return Mux(room > 0, least(room, size), 0) if self._width > 1 else room > 0

    def _is_shorter(self, m: Module, takes_id: Value, ends: Value) -> Value:
        """Whether a second half has fewer ids so far than the first had, however many those are."""
        lead = Signal(LEAD_BITS)
        in_second = Signal()
        has_second = self.i.p.options.pair & ~in_second
        size = size_of(self.i.p)
        with m.If(takes_id):
            m.d.sync += lead.eq(lead + Mux(in_second, -self._up_to(lead, size), size))
        with m.If(ends):
            m.d.sync += [in_second.eq(has_second), lead.eq(Mux(has_second, lead, 0))]
        return lead != 0

    def _send(self, m: Module, halves: stream.Interface, ids: HeldIds, emptied: Signal) -> None:
        o = skid_into(m, self.o)
        first = Signal(self._half)
        second = Signal(self._half)
        pair = Signal()
        budget = budget_of(self._rule, self._added, first.options.no_template, pair)
        keep_first, keep_second, cut = shares(
            m,
            self._rule,
            delay(m, budget, name="budget"),
            first.count,
            second.count,
            second.shorter,
        )
        left = Signal.like(first.count)
        left_second = Signal.like(first.count)
        place = Signal.like(first.end)
        status = Signal(8)
        settling = Signal(2)

        def start(half: data.View, keep: ValueLike) -> None:
            m.d.sync += [left.eq(keep), place.eq(half.end - keep if self._rule.left else 0)]

        end_status = Signal(8, reset_less=True)
        end_sideband = Signal(self._sideband, reset_less=True)
        step = next_size(left, self._width)
        row = ids.read(emptied[:-1], place, step, o.ready)
        m.d.comb += o.p.value.eq(Mux(is_end(o.p), end_status, row.value))
        m.d.comb += o.p.sideband.eq(Mux(is_end(o.p), end_sideband, row.sideband))
        with m.If(o.ready):
            m.d.sync += o.valid.eq(0)
        with m.FSM():
            with m.State("First"):
                m.d.comb += halves.ready.eq(1)
                has_second = halves.p.options.pair & self._pairs
                with m.If(halves.valid):
                    m.d.sync += [first.eq(halves.p), second.eq(0), pair.eq(has_second)]
                    with m.If(has_second):
                        m.next = "Second"
                    with m.Else():
                        m.next = "Share"
            with m.State("Second"):
                m.d.comb += halves.ready.eq(1)
                with m.If(halves.valid):
                    m.d.sync += second.eq(halves.p)
                    m.next = "Share"
            with m.State("Share"):
                m.d.sync += settling.eq(settling + 1)
                with m.If(settling == 3):
                    start(first, keep_first)
                    m.d.sync += [left_second.eq(keep_second), status.eq(cut)]
                    m.next = "Send"
            with m.State("Send"), m.If(o.ready):
                m.d.sync += [o.valid.eq(1), o.p.options.eq(first.options), o.p.kind.eq(Kind.ID)]
                m.d.sync += [left.eq(left - step), place.eq(place + step)]
                with m.If(left == 0):
                    m.d.sync += [o.p.kind.eq(Kind.END), end_status.eq(first.status | status)]
                    m.d.sync += end_sideband.eq(first.sideband)
                    m.d.sync += [emptied.eq(emptied + 1), first.eq(second), pair.eq(0)]
                    start(second, left_second)
                    with m.If(~pair):
                        m.next = "First"


def truncator(spec: Spec, rule: Truncation, store: Store = ROM) -> Blueprint:
    if not (spec.pairs or rule.left):
        return Blueprint(KeepFirst, rule, template_sizes(spec))
    id_bits = store.bits("truncate", "id", max(1, spec.highest_id()))
    return Blueprint(HoldAndCut, rule, template_sizes(spec), pairs=spec.pairs, id_bits=id_bits)
