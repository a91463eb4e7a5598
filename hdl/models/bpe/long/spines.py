"""Exact BPE from left to right: the last token of every prefix of a fragment.

While the text up to some position is merged, the token that ends there grows, by taking in its left
neighbour again and again. Those tokens, shortest first, are the position's *spine*, and the last of
them is the last token of that prefix.

The spine of a new position can be worked out from earlier ones. Its first entry is the new symbol.
The left neighbour that this *current* token takes in must be on the spine of the position just
before it. It is the first entry there whose merge with the current token fires before that entry
has itself grown into the next. Finding it is a *round*, and rounds follow each other until the
current token grows no more.

"Before" is told by ranks. A token's *birth* is the highest rank among the merges that build it, and
an entry's *limit* is the rank at which it grows. docs/architecture.md gives the rule in full.
"""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ....lib.bits import exceeds
from ....lib.structs import struct
from ....lib.traceback import step_layout
from ....packing.merges import Sizes
from .layouts import SpineLayouts, connect_table, merge_table_members
from .memo import Memo
from .repeats import Repeats
from .rounds import Rounds


class Spines(wiring.Component):
    """Gives, for each symbol of a fragment, the token that would end the fragment there.

    Parameters
        is_only_engine: it gets short fragments too. It then has fewer registers, to save clocks and
        area, and does not look for repeats.

    Members
        i: a `symbol`, and whether it is the `last`. o: steps for `Traceback`. cut: the step being
        taken ends the fragment, even if it is not its last. request, response: the merge table.

    Timing
        For each token on the new spine, a clock and one of `Rounds`. The merges bound their number,
        so time is linear. A symbol that repeats (see `Repeats`) takes four clocks. Unless it
        `is_only_engine`, each step is on `o` for a clock before it is valid.
    """

    def __init__(self, sizes: Sizes, memo: Memo, *, is_only_engine: bool) -> None:
        self._layouts = layouts = SpineLayouts(sizes)
        self._is_only_engine = is_only_engine
        self._rounds = Rounds(layouts, memo, has_registers=not is_only_engine)
        self._position = Signal(layouts.position, name="position")
        # The symbols before this one that a token may reach.
        self._earlier = Signal(layouts.position, name="earlier")
        self._current = Signal(layouts.token, name="current", reset_less=True)
        self._depth = Signal(layouts.depth, name="depth", reset_less=True)
        self._is_last = Signal(name="is_last", reset_less=True)
        # The fragment has a symbol before the current token, and within reach.
        self._has_neighbour = Signal(name="has_neighbour", reset_less=True)
        self._is_repeat = Signal(name="is_repeat")
        symbol = data.StructLayout({"symbol": sizes.symbol_bits, "last": 1})
        super().__init__(
            {
                "i": In(stream.Signature(symbol)),
                "o": Out(stream.Signature(step_layout(sizes.code_bits, layouts.longest))),
                "cut": In(1),
                **merge_table_members(sizes),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.rounds = rounds = self._rounds
        connect_table(m, self, rounds)
        position, current = self._position, self._current
        m.d.comb += [
            rounds.current.eq(current),
            rounds.store.p.position.eq(position),
            rounds.store.p.depth.eq(self._depth),
            rounds.store.p.entry.token.eq(current),
            rounds.top.p.position.eq(position),
            rounds.top.p.code.eq(current.code),
            self.o.p.token.eq(current.code),
            self.o.p.length.eq(current.length),
            self.o.p.last.eq(self._is_last),
        ]
        repeats = None if self._is_only_engine else Repeats(m, self.i.p.symbol, current, position)

        with m.FSM():
            with m.State("Symbol"):
                self._take_symbol(m, repeats, after=position - 1, is_first=self._earlier == 0)
            with m.State("Look back"):
                with m.If(self._is_repeat):
                    m.d.sync += current.eq(repeats.token if repeats else current)
                    m.next = "Repeat"
                with m.Elif(self._has_neighbour):
                    m.d.comb += rounds.start.eq(1)
                    m.next = "Grow"
                with m.Else():
                    m.next = "Step"
            with m.State("Repeat"):
                m.next = "Step"
            with m.State("Grow"):
                self._await_round(m)
            with m.State("Step"):
                self._step(m, repeats)
        self._grow(m)
        return m

    def _take_symbol(
        self, m: Module, repeats: Repeats | None, *, after: Value, is_first: Value
    ) -> None:
        """Makes the next symbol the current token. It follows the position `after`."""
        symbol = self.i.p.symbol
        m.d.comb += self.i.ready.eq(1)
        m.d.sync += [
            self._current.eq(struct(self._layouts.token, code=symbol, birth=symbol, length=1)),
            self._depth.eq(0),
            self._is_last.eq(self.i.p.last),
            self._has_neighbour.eq(~is_first),
            self._rounds.row.eq(after),
        ]
        with m.If(self.i.valid):
            m.next = "Look back"
        if repeats:
            repeats.take()
            m.d.sync += self._is_repeat.eq(repeats.applies)

    def _await_round(self, m: Module) -> None:
        """The entry that it offers to the spine is stored only if the current token grows."""
        rounds, layouts = self._rounds, self._layouts
        outcome, entry = rounds.o.p, rounds.store.p.entry
        born = layouts.birth(outcome.token)
        m.d.comb += [
            entry.next_birth.eq(born),
            entry.limit.eq(Mux(born == layouts.birth(self._current), outcome.rank, born)),
        ]
        with m.If(rounds.o.valid & outcome.grows):
            m.next = "Look back"
            if self._is_only_engine:
                with m.If(exceeds(outcome.token.length, self._earlier)):
                    m.next = "Step"
        with m.Elif(rounds.o.valid):
            m.next = "Step"

    def _grow(self, m: Module) -> None:
        """If the current token grows, it goes on the spine as it was.

        An outcome comes only while it is awaited, so these many registers need not test the state.
        """
        rounds, outcome = self._rounds, self._rounds.o.p
        with m.If(rounds.o.valid & outcome.grows):
            m.d.comb += rounds.store.valid.eq(1)
            m.d.sync += [
                self._current.eq(outcome.token),
                self._has_neighbour.eq(~exceeds(outcome.token.length, self._earlier)),
                self._depth.eq(self._depth + 1),
                rounds.row.eq(self._position - outcome.token.length),
            ]

    def _step(self, m: Module, repeats: Repeats | None) -> None:
        """The current token ends the spine, and is sent. A repeat's spine is there already."""
        rounds, earlier = self._rounds, self._earlier
        m.d.comb += [
            rounds.store.valid.eq(~self._is_repeat),
            rounds.store.p.entry.next_birth.eq(-1),
            rounds.store.p.entry.limit.eq(-1),
            rounds.top.valid.eq(1),
            self.o.valid.eq(1),
        ]
        ends_fragment = self._is_last | self.cut
        with m.If(self.o.ready):
            m.d.sync += self._position.eq(self._position + 1)
            with m.If(ends_fragment):
                m.d.sync += earlier.eq(0)
            with m.Elif(earlier != self._layouts.longest - 1):
                m.d.sync += earlier.eq(earlier + 1)
            m.next = "Symbol"
            if repeats:
                repeats.step(ends=ends_fragment)
            else:
                self._take_symbol(m, None, after=self._position, is_first=ends_fragment)
