"""`--stride`: a long document leaves in windows that overlap."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import data, stream

from ...golden.finish import LIMIT_PASSED, MORE_WINDOWS, TRUNCATED
from ...golden.spec import Spec, Truncation
from ..items import NO_SIDEBAND, OPTIONS, STATUS_BITS, Kind, is_end
from ..lib.memory import Ram
from ..lib.streams import LUT_QUEUE_DEPTH, delay, for_speed, skid_into
from ..lib.structs import struct
from ..packing.store import Store
from ..packing.template import template_sizes
from ..stage import Blueprint, Stage
from .truncate import budget_of, shares


class _Half:
    """A ring with the ids of one text, and where its present window is.

    `rest` counts the ids from that window on: to the right, or for windows from the left, leftward.
    Its user drives `takes`, `advances`, `restarts` and `clears`, and sets `width`.
    """

    def __init__(
        self, m: Module, name: str, held: data.StructLayout, size: int, stride: int
    ) -> None:
        def signal(shape: ShapeLike, use: str) -> Signal:
            return Signal(shape, name=f"{name}__{use}")

        self.ids = Ram(m, name, held, size)
        self.count, self.rest, self.width = (
            signal(range(size + 1), use) for use in ("count", "rest", "width")
        )
        self.takes, self.advances, self.restarts, self.clears, self.is_late = (
            signal(1, use) for use in ("takes", "advances", "restarts", "clears", "is_late")
        )
        self.is_full = self.rest[-1]
        self.has_more = delay(m, self.rest > self.width, name=f"{name}__has_more")
        step = delay(m, (self.width - stride)[: len(self.rest)], name=f"{name}__step")
        rest = Mux(self.restarts, self.count, self.rest) - Mux(self.advances, step, 0)
        m.d.sync += [self.count.eq(self.count + self.takes), self.rest.eq(rest + self.takes)]
        m.d.sync += self.is_late.eq(self.advances | self.is_late & ~self.restarts)
        with m.If(self.clears):
            m.d.sync += [self.count.eq(0), self.rest.eq(0), self.is_late.eq(0)]

    def start(self, *, left: bool) -> Value:
        if left:
            return Mux(self.has_more, self.rest - self.width, 0)
        return self.count - self.rest

    @property
    def length(self) -> Value:
        return Mux(self.has_more, self.width, self.rest)


class WindowCutter(Stage):
    """Sends each window as truncation would send a document. All but the last have status bit 4.

    Where only the last text of a document is cut, and on the right, a window leaves as soon as one
    more id has come, and the document may have any length. Otherwise windows wait for its end.

    Timing
        One item a clock in, also while a window leaves. That takes a clock for each id, and up to
        six more. A document takes another six.

    Limits
        A text whose windows wait has up to `window_hold` ids.
    """

    own_clocks = 15

    def __init__(
        self,
        rule: Truncation,
        added: Sequence[int],
        *,
        stride: int,
        pairs: bool,
        id_bits: int,
        window_hold: int,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._rule, self._added, self._stride, self._pairs = rule, added, stride, pairs
        self._held = data.StructLayout({"id": id_bits, "sideband": sideband})
        may_wait = [rule.strategy != "only_second" and (pairs or rule.left)]
        if pairs:
            is_cut = rule.strategy != "only_first"
            may_wait.append(is_cut and (rule.left or rule.strategy == "longest_first"))
        needs = (max(2 * rule.max_length, window_hold if waits else 0) for waits in may_wait)
        self._sizes = [1 << (need - 1).bit_length() for need in needs]
        super().__init__(sideband=sideband, limits=["window_hold"] if any(may_wait) else [])

        self._options = Signal(OPTIONS, name="options", reset_less=True)
        self._status = Signal(STATUS_BITS, name="status", reset_less=True)
        self._is_open = Signal(name="is_open")
        """The document's ids are still coming."""
        self._has_failed = Signal(name="has_failed", reset_less=True)
        """There will be only a first window, which is flagged."""

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i = for_speed(m, platform, self.i, LUT_QUEUE_DEPTH)
        halves = [
            _Half(m, name, self._held, size, self._stride)
            for name, size in zip(("first", "second"), self._sizes, strict=False)
        ]
        is_pair = self._options.pair & self._pairs
        budget = budget_of(self._rule, self._added, self._options.no_template, is_pair)
        budget = delay(m, budget, name="budget")
        is_due = self._fill(m, i, halves, budget)
        self._send(m, i, halves, budget, is_due)
        return m

    def _fill(self, m: Module, i: stream.Interface, halves: list[_Half], budget: Value) -> Value:
        """Takes the ids. Gives whether the first window is certain, though more are to come."""
        rule, first = self._rule, halves[0]
        in_second = Signal()
        has_second = self._options.pair & self._pairs & ~in_second
        is_short = delay(m, 2 * first.rest <= budget, name="is_short")
        cuts_second = {"only_second": 1, "longest_first": is_short}.get(rule.strategy, 0)
        cuts_last = Mux(in_second, cuts_second, ~has_second & (rule.strategy != "only_second"))
        flows = cuts_last & ~self._has_failed & (not rule.left)

        is_full = Mux(in_second, halves[-1].is_full, first.is_full)
        m.d.comb += i.ready.eq(self._is_open & ~(is_full & flows))
        held = struct(self._held, id=i.p.value, sideband=i.p.sideband)
        takes_id = i.valid & self._is_open & ~is_end(i.p)
        for number, half in enumerate(halves):
            m.d.comb += half.takes.eq(takes_id & (in_second == number) & ~half.is_full)
            half.ids.write(half.count, held, half.takes)
        with m.If(takes_id & is_full & ~flows):
            m.d.sync += self._has_failed.eq(1)
        with m.If(i.valid & i.ready & is_end(i.p)):
            m.d.sync += self._status.eq(self._status | i.p.value)
            m.d.sync += [in_second.eq(has_second), self._is_open.eq(has_second)]
        return flows & delay(m, sum(half.rest for half in halves) > budget, name="is_over")

    def _send(
        self, m: Module, i: stream.Interface, halves: list[_Half], budget: Value, is_due: Value
    ) -> None:
        o = skid_into(m, self.o)
        counts = [half.rest for half in halves] + [Const(0)] * (2 - len(halves))
        is_shorter = delay(m, counts[1] < counts[0], name="is_shorter")
        share = shares(m, self._rule, budget, counts[0], counts[1], is_shorter)
        has_more = Cat(half.has_more for half in halves).any()
        is_followed = Signal(reset_less=True)
        settling = Signal(2)
        left = Signal(range(self._rule.max_length + 1), reset_less=True)
        place = Signal(range(max(self._sizes)), reset_less=True)
        in_second = Signal()

        was_second = Signal(reset_less=True)
        reads = [half.ids.read(place, o.ready) for half in halves]
        held = self._held(Mux(was_second, reads[-1], reads[0]))
        status = Signal(STATUS_BITS, reset_less=True)
        m.d.comb += [
            o.p.value.eq(Mux(is_end(o.p), status, held.id)),
            o.p.sideband.eq(held.sideband),
        ]
        with m.If(o.ready):
            m.d.sync += o.valid.eq(0)

        def begin(half: _Half) -> None:
            m.d.sync += [left.eq(half.length), place.eq(half.start(left=self._rule.left))]

        with m.FSM():
            with m.State("Start"):
                m.d.sync += [self._options.eq(i.p.options), self._is_open.eq(i.valid)]
                m.d.sync += [self._status.eq(0), self._has_failed.eq(0)]
                with m.If(i.valid):
                    m.next = "Fill"
            with m.State("Fill"), m.If(is_due | ~self._is_open):
                m.next = "Share"
            with m.State("Share"):
                m.d.sync += settling.eq(settling + 1)
                m.d.sync += [half.width.eq(w) for half, w in zip(halves, share, strict=False)]
                with m.If(settling == 3):
                    m.next = "Settle"
            with m.State("Settle"):
                m.next = "Judge"
            with m.State("Judge"):
                is_stuck = Cat(half.has_more & (half.width <= self._stride) for half in halves)
                with m.If(is_stuck.any() | (share.status & LIMIT_PASSED).any()):
                    m.d.sync += self._has_failed.eq(1)
                m.next = "Wait"
            with m.State("Wait"):
                is_mixed = halves[0].is_late & halves[-1].is_late & (len(halves) == 2)
                goes_on = Mux(
                    halves[0].is_late | ~halves[-1].is_late, has_more, halves[-1].has_more
                )
                m.d.sync += is_followed.eq((goes_on | is_mixed) & ~self._has_failed)
                begin(halves[0])
                with m.If(~self._is_open | has_more & ~self._has_failed):
                    m.next = "Send"
            with m.State("Send"), m.If(o.ready):
                has_second = self._options.pair & self._pairs & ~in_second
                is_late = Mux(in_second, halves[-1].is_late, halves[0].is_late)
                m.d.sync += [o.valid.eq(1), o.p.kind.eq(Kind.ID), o.p.origin.eq(is_late)]
                m.d.sync += o.p.options.eq(self._options)
                m.d.sync += o.p.options.pair.eq(self._options.pair & ~in_second)
                m.d.sync += [left.eq(left - 1), place.eq(place + 1), was_second.eq(in_second)]
                with m.If(left == 0):
                    last = self._status | Mux(self._has_failed, TRUNCATED | LIMIT_PASSED, 0)
                    m.d.sync += [o.p.kind.eq(Kind.END), o.p.origin.eq(0), in_second.eq(has_second)]
                    m.d.sync += status.eq(Mux(is_followed, MORE_WINDOWS, last))
                    begin(halves[-1])
                    with m.If(~has_second & is_followed):
                        m.next = "Advance"
                    with m.Elif(~has_second):
                        m.d.comb += [half.clears.eq(1) for half in halves]
                        m.next = "Start"
            with m.State("Advance"):
                _advance(m, *halves)
                m.next = "Rest"
            with m.State("Rest"):
                m.next = "Wait"


def _advance(m: Module, first: _Half, second: _Half | None = None) -> None:
    """After the first window come the first half's later ones, each with all of the second's.

    The second's later windows with the first half's first come last.
    """
    if second is None:
        m.d.comb += first.advances.eq(1)
        return
    at_start = ~first.is_late & ~second.is_late
    with m.If(second.has_more & ~(at_start & first.has_more)):
        m.d.comb += second.advances.eq(1)
    with m.Elif(first.has_more):
        m.d.comb += [first.advances.eq(1), second.restarts.eq(1)]
    with m.Else():
        m.d.comb += [first.restarts.eq(1), second.restarts.eq(1), second.advances.eq(1)]


def window_cutter(spec: Spec, rule: Truncation, store: Store, *, window_hold: int) -> Blueprint:
    assert spec.stride is not None
    return Blueprint(
        WindowCutter,
        rule,
        template_sizes(spec),
        stride=spec.stride,
        pairs=spec.pairs,
        id_bits=store.bits("windows", "id", max(1, spec.highest_id())),
        window_hold=window_hold,
    )
