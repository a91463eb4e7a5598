"""Exact BPE from left to right: the last token of every prefix of a fragment.

A position's *spine* is the tokens that end there at some time while its prefix is merged, shortest
first. A token's *birth* is the highest rank among the merges that build it. A new symbol grows by
taking, again and again, a token from the spine just before it: the first whose merge with it fires
before that token has itself grown. docs/architecture.md gives the rule in full.
"""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..primitives import Ram
from ..streams import Queue, delay, pulses
from ..traceback import step_layout
from .memo import Memo
from .merges import Merges
from .repeats import Repeats

IN_FLIGHT = 16


def _greater(a: Any, b: Any) -> Any:
    return Mux(a > b, a, b)


class Spines(wiring.Component):
    """Gives, for each symbol of a fragment, the token that would end the fragment there.

    Parameters
        takes_all: it gets short fragments too. It then has fewer registers, to save clocks and
        area, and does not look for repeats.

    Members
        i: a `symbol`, and whether it is the `last`. o: steps for `Traceback`. cut: the step being
        taken ends the fragment, even if it is not its last. request, response: the merge table.

    Timing
        For each token on the new spine, the table's latency plus six clocks, and one for each
        entry passed over; or five clocks in all, if that round is remembered. The merges bound
        both numbers, so time is linear. A symbol that repeats (see `Repeats`) takes four clocks.
        Unless it `takes_all`, each step is on `o` for a clock before it is valid.
    """

    def __init__(self, merges: Merges, memo: Memo, *, takes_all: bool) -> None:
        self._merges, self._memo, self._takes_all = merges, memo, takes_all
        self._longest = max(2, merges.longest)
        bits = merges.sizes.code_bits
        super().__init__(
            {
                "i": In(
                    stream.Signature(
                        data.StructLayout({"symbol": merges.sizes.symbol_bits, "last": 1})
                    )
                ),
                "o": Out(stream.Signature(step_layout(bits, self._longest))),
                "cut": In(1),
                "request": Out(stream.Signature(2 * bits)),
                "response": In(pulses(merges.sizes.merge)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        merges, bits = self._merges, self._merges.sizes.code_bits
        # With well-ordered merges a token's birth is its code, and its limit its successor's birth.
        extra_bits = 0 if merges.well_ordered else bits
        token_layout = data.StructLayout(
            {"code": bits, "length": range(self._longest + 1), "birth": extra_bits}
        )
        entry_layout = data.StructLayout(
            {"token": token_layout, "next_birth": bits, "limit": extra_bits}
        )

        def birth(token: Any) -> Any:
            return token.code if merges.well_ordered else token.birth

        def limit(entry: Any) -> Any:
            return entry.next_birth if merges.well_ordered else entry.limit

        position = Signal(range(self._longest))
        earlier = Signal(range(self._longest))  # symbols before this one that a token may reach
        depth = Signal(range(max(2, merges.spine_depth)), reset_less=True)
        current = Signal(token_layout, reset_less=True)
        last = Signal(reset_less=True)
        spines = Ram(m, "spines", entry_layout, 1 << (len(position) + len(depth)))
        stored = Signal(entry_layout)
        stores = Signal()
        slack = int(not self._takes_all)
        written = (Cat(depth, position), stored, stores)
        spines.write(*(delay(m, value, slack, name="written") for value in written))
        m.d.comb += stored.token.eq(current)

        # Every entry of a spine is asked about at once. After a hit, the `round` tells the answers
        # that are still to come from those of the next spine.
        round_ = Signal()
        m.submodules.asked = asked = Queue(
            data.StructLayout({"entry": entry_layout, "round": 1}), IN_FLIGHT
        )
        row, column = Signal.like(position), Signal.like(depth)
        reading = Signal(3 + slack)  # the address, the word and each entry after it are the spine's
        go = self.request.ready & asked.i.ready

        # A spine follows from its last token, so a round follows from that and the current one.
        outcome = data.StructLayout({"grows": 1, "token": token_layout, "rank": extra_bits})
        tops = Ram(m, "tops", bits, 1 << len(position), in_luts=not self._takes_all)
        top = tops.read(row)
        memo = self._memo.recall(m, platform, top, current.code, outcome)
        starts_round, stepping = Signal(), Signal()
        recalls = delay(m, starts_round, 1 + self._memo.latency, name="recalling", reset=True)
        recalls &= memo.known
        tops.write(position, current.code, stepping)

        word = spines.read(Cat(column, row), go)
        with m.If(go):
            entry = delay(m, word, name="entry")
            is_end = delay(m, entry.next_birth.all(), slack, name="is_end")
            is_alive = delay(m, entry.next_birth > birth(current), slack, name="is_alive")
            entry = delay(m, entry, slack, name="candidate")
            m.d.sync += [column.eq(column + 1), reading[1:].eq(reading)]
            with m.If(reading[-1] & is_end):
                m.d.sync += reading.eq(0)
        asks = reading[-1] & is_alive & asked.i.ready & ~recalls
        m.d.comb += [
            self.request.valid.eq(asks),
            self.request.p.eq(Cat(entry.token.code, current.code)),
            asked.i.valid.eq(asks & self.request.ready),
            asked.i.p.entry.eq(entry),
            asked.i.p.round.eq(round_),
            asked.o.ready.eq(self.response.valid),
        ]

        operand = asked.o.p.entry
        answered = delay(m, self.response.valid, name="answered", reset=True)
        answered &= delay(m, asked.o.p.round, name="answer_round") == round_
        hit = delay(m, self.response.p.rank < limit(operand), name="hit")
        exhausted = delay(m, operand.next_birth.all(), name="exhausted")
        rank = delay(m, self.response.p.rank, name="rank")
        grown = Signal(token_layout, reset_less=True)
        m.d.sync += [
            grown.code.eq(merges.sizes.code(self.response.p)),
            grown.length.eq(current.length + operand.token.length),
            grown.birth.eq(
                _greater(self.response.p.rank, _greater(birth(current), birth(operand.token)))
            ),
        ]

        repeats = None if self._takes_all else Repeats(m, self.i.p.symbol, current, position)
        repeated = Signal()

        def take_symbol(before: Any) -> None:
            m.d.comb += self.i.ready.eq(1)
            m.d.sync += [
                current.code.eq(self.i.p.symbol),
                current.birth.eq(self.i.p.symbol),
                current.length.eq(1),
                depth.eq(0),
                row.eq(before),
                last.eq(self.i.p.last),
            ]
            with m.If(self.i.valid):
                m.next = "Look back"
            if repeats:
                repeats.take()
                m.d.sync += repeated.eq(repeats.applies)

        with m.FSM():
            with m.State("Symbol"):
                take_symbol(position - 1)
            with m.State("Look back"):
                m.d.sync += column.eq(0)
                with m.If(repeated):
                    m.d.sync += current.eq(repeats.token if repeats else current)
                    m.next = "Repeat"
                with m.Elif(current.length <= earlier):
                    m.d.sync += reading.eq(1)
                    m.d.comb += starts_round.eq(1)
                    m.next = "Grow"
                with m.Else():
                    m.next = "Step"
            with m.State("Repeat"):
                m.next = "Step"
            with m.State("Grow"):
                found = outcome(Cat(hit, grown, rank)[: outcome.size])
                result = outcome(Mux(recalls, memo.result, found))
                born = birth(result.token)
                m.d.comb += [
                    stored.next_birth.eq(born),
                    stored.limit.eq(Mux(born == birth(current), result.rank, born)),
                ]
                m.d.comb += memo.new.eq(found)
                ends = answered & (hit | exhausted)
                with m.If(ends):
                    m.d.comb += memo.learns.eq(1)
                    m.d.sync += round_.eq(round_ ^ hit)
                with m.If((ends | recalls) & result.grows):
                    m.d.comb += stores.eq(1)
                    m.d.sync += [current.eq(result.token), depth.eq(depth + 1), reading.eq(0)]
                    m.d.sync += row.eq(position - result.token.length)
                    m.next = "Look back"
                    if self._takes_all:
                        with m.If(result.token.length > earlier):
                            m.next = "Step"
                with m.Elif(ends | recalls):
                    m.d.sync += reading.eq(0)
                    m.next = "Step"
            with m.State("Step"):
                m.d.comb += [stored.next_birth.eq(-1), stored.limit.eq(-1), stores.eq(~repeated)]
                m.d.comb += [self.o.valid.eq(1), stepping.eq(1)]
                with m.If(self.o.ready):
                    m.d.sync += position.eq(position + 1)
                    with m.If(last | self.cut):
                        m.d.sync += earlier.eq(0)
                    with m.Elif(earlier != self._longest - 1):
                        m.d.sync += earlier.eq(earlier + 1)
                    m.next = "Symbol"
                    if repeats:
                        repeats.step(ends=last | self.cut)
                    else:
                        take_symbol(position)
        m.d.comb += [
            self.o.p.token.eq(current.code),
            self.o.p.length.eq(current.length),
            self.o.p.last.eq(last),
        ]
        return m
