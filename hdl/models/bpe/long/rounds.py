"""One round: the search of a spine for a token that merges with the current one."""

from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ....lib.memory import Ram
from ....lib.platform import is_small, reads_are_dear
from ....lib.streams import Queue, Skid, delay, pulses
from ....lib.structs import struct
from .layouts import SpineLayouts, merge_table_members
from .memo import Memo, Recall

IN_FLIGHT = 16
"""The entries that may wait for the table's answer."""


def _greater(a: Value, b: Value) -> Value:
    return Mux(a > b, a, b)


class _Answer(NamedTuple):
    """The table has answered for the entry that `ends` this round, with this `outcome`."""

    ends: Value
    outcome: data.View


class Rounds(wiring.Component):
    """Keeps the spines of one lap, and finds the first entry of one that merges with `current`.

    It asks the table about every entry of the spine, one a clock, without waiting for answers. A
    spine follows from its last token, so a round's outcome follows from that and the current token,
    and the `memo` often knows it already.

    Parameters
        has_registers: there is one more before and behind the memory of spines, for a faster clock.

    Members
        store: an `entry` for a `position` and `depth`. top: the last token of a `position`.
        start: begins a round on the spine at `row`. That and `current` must then hold still
        until its one outcome is on `o`. request, response: the merge table.

    Timing
        The table's latency plus five clocks, and one for each entry passed over. A round that is
        remembered takes four. Without registers, each is a clock less.
    """

    def __init__(self, layouts: SpineLayouts, memo: Memo, *, has_registers: bool) -> None:
        self._layouts, self._memo, self._has_registers = layouts, memo, has_registers
        store = {"position": layouts.position, "depth": layouts.depth, "entry": layouts.entry}
        top = {"position": layouts.position, "code": layouts.sizes.code_bits}
        super().__init__(
            {
                "store": In(pulses(data.StructLayout(store))),
                "top": In(pulses(data.StructLayout(top))),
                "start": In(1),
                "row": In(layouts.position),
                "current": In(layouts.token),
                "o": Out(pulses(layouts.outcome)),
                **merge_table_members(layouts.sizes),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        memo = self._recall(m, platform)
        recalls = memo.known

        # Questions may still be open when a round ends. Each notes the `parity` of its round, by
        # which its answer is then told from those of the next.
        parity = Signal()
        question = data.StructLayout({"entry": self._layouts.entry, "parity": 1})
        # Flash answers no sooner for being asked ahead, and a needless question costs a read.
        asks_ahead = not (reads_are_dear(platform) and is_small(platform))
        m.submodules.asked = asked = Queue(question, IN_FLIGHT) if asks_ahead else Skid(question)
        entry, is_candidate = self._read_spine(m, self.request.ready & asked.i.ready)
        asks = is_candidate & asked.i.ready & ~(recalls if asks_ahead else self.o.valid)
        pair = struct(self._layouts.sizes.pair, left=entry.token.code, right=self.current.code)
        m.d.comb += [
            self.request.valid.eq(asks),
            self.request.p.eq(pair),
            asked.i.valid.eq(asks & self.request.ready),
            asked.i.p.eq(struct(question, entry=entry, parity=parity)),
            asked.o.ready.eq(self.response.valid),
        ]

        answer = self._judge(m, asked.o.p, parity)
        m.d.comb += [
            self.o.valid.eq(answer.ends | recalls),
            self.o.p.eq(Mux(recalls, memo.result, answer.outcome)),
            memo.new.eq(answer.outcome),
            memo.learns.eq(answer.ends),
        ]
        return m

    def _recall(self, m: Module, platform: object) -> Recall:
        top = self.top.p
        outcome = self._layouts.outcome
        if self._memo.is_absent:
            return Recall(Const(0), Const(0, outcome.size), Signal(), Signal(outcome))
        tops = Ram(m, "tops", len(top.code), 1 << len(top.position), in_luts=self._has_registers)
        tops.write(top.position, top.code, self.top.valid)
        asks = delay(m, self.start, name="recalling", reset=True)
        return self._memo.recall(m, platform, tops.read(self.row), self.current.code, asks, outcome)

    def _read_spine(self, m: Module, go: Value) -> tuple[data.View, Value]:
        """An entry for each clock with `go`, and whether it is one to ask about."""
        layouts, store = self._layouts, self.store.p
        registers = 1 if self._has_registers else 0
        address = Cat(store.depth, store.position)
        spines = Ram(m, "spines", layouts.entry, 1 << len(address))
        write = (address, store.entry, self.store.valid)
        spines.write(*(delay(m, value, registers, name="written") for value in write))

        depth = Signal(layouts.depth, reset_less=True)
        # Bit 0: the address is on the spine. The others: so is what was read that many clocks ago.
        reading = Signal(3 + registers)
        word = spines.read(Cat(depth, self.row), go)
        with m.If(go):
            entry = delay(m, word, name="entry")
            is_last = delay(m, entry.next_birth.all(), registers, name="is_last")
            outlives = entry.next_birth > layouts.birth(self.current)
            is_alive = delay(m, outlives, registers, name="is_alive")
            candidate = delay(m, entry, registers, name="candidate")
            m.d.sync += [depth.eq(depth + 1), reading[1:].eq(reading)]
            with m.If(reading[-1] & is_last):
                m.d.sync += reading.eq(0)
        with m.If(self.start):
            m.d.sync += [depth.eq(0), reading.eq(1)]
        with m.If(self.o.valid):
            m.d.sync += reading.eq(0)
        return candidate, reading[-1] & is_alive

    def _judge(self, m: Module, question: data.View, parity: Signal) -> _Answer:
        """A clock after the table's response to `question`. It also moves `parity` on."""
        layouts, merge, operand = self._layouts, self.response.p, question.entry
        is_answered = Signal()
        was_last = delay(m, operand.next_birth.all(), name="was_last")
        births = _greater(layouts.birth(self.current), layouts.birth(operand.token))
        grown = struct(
            layouts.token,
            code=layouts.sizes.code(merge),
            length=self.current.length + operand.token.length,
            birth=_greater(merge.rank, births),
        )
        grows = merge.rank < layouts.limit(operand)
        outcome = struct(layouts.outcome, grows=grows, token=grown, rank=merge.rank)
        outcome = delay(m, outcome, name="outcome")

        # A round that ends at its spine's last entry leaves no question open.
        next_parity = parity ^ (is_answered & outcome.grows)
        m.d.sync += [
            parity.eq(next_parity),
            is_answered.eq(self.response.valid & (question.parity == next_parity)),
        ]
        return _Answer(is_answered & (outcome.grows | was_last), outcome)
