"""The splitter: marks the first character of every piece, and leaves out what is in none."""

from collections.abc import Callable, Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data, stream

from ...items import NO_SIDEBAND, is_text
from ...lib.annotate import looked_up
from ...lib.bits import select
from ...lib.rewind import Rewind
from ...lib.streams import Skid, skid_into
from ...lib.structs import pack, struct
from ...limits import flagged
from ...packing.paged import Values
from ...packing.store import ROM, Store
from ...stage import Blueprint, Stage
from ...tables.paged import code_rom
from ...tables.searched import SearchedTable
from ...tables.table import Table
from .automaton import Automaton, Lineage, Marks, Steps
from .nfa import DROP, START


def _run(
    m: Module,
    steps: Steps,
    column: Value,
    moves: Value,
    output: Signal,
    encode: Callable[[Any], ValueLike],
) -> None:
    """The machine of `steps`, whose outputs `encode` turns into the value of `output`."""
    state = Signal(range(len(steps)))
    with m.Switch(state):
        for number, row in enumerate(steps):
            with m.Case(number), m.Switch(column):
                for step in dict.fromkeys(row):
                    with m.Case(*(n for n, other in enumerate(row) if other == step)):
                        m.d.comb += output.eq(encode(step[1]))
                        with m.If(moves):
                            m.d.sync += state.eq(step[0])


def _class_table(store: Store, name: str, classes: Values) -> Table:
    """In the small profile, pages of Unicode's classes may outweigh the whole vocabulary."""
    paged = code_rom(store, name, classes)
    if not (store.is_small and paged.contents):
        return paged
    tables = (paged, SearchedTable(store, name, classes))
    return min(tables, key=lambda table: sum(contents.bits for contents in table.contents))


class _Classifying(Stage):
    def __init__(
        self,
        name: str,
        machine: Automaton | Lineage,
        refines: bool,
        store: Store,
        sideband: data.Layout,
        limits: Sequence[str] = (),
    ) -> None:
        self._steps, self._refines = machine.steps, refines
        if refines:
            rows = zip(machine.steps, machine.restarts(), strict=True)
            self._steps = [row + restarts for row, restarts in rows]
        self._classes = _class_table(store, f"{name}_classes", machine.classes)
        super().__init__(self._classes, sideband=sideband, limits=limits)

    def _columns(self, m: Module) -> stream.Interface:
        """The input, with each item's `column` in the table of steps."""
        found = looked_up(m, self.i, "code_class", self._classes)
        count, item = len(self._steps[0]) >> self._refines, found.p.item
        layout = data.StructLayout({"item": self._item, "column": range(count << self._refines)})
        m.submodules.classified = skid = Skid(layout)
        class_ = found.p.code_class + Mux(item.first & self._refines, count, 0)
        m.d.comb += [
            skid.i.valid.eq(found.valid),
            skid.i.p.item.eq(item),
            skid.i.p.column.eq(Mux(is_text(item), class_, count - 1)),
            found.ready.eq(skid.i.ready),
        ]
        return skid.o


class Splitter(_Classifying):
    """For a pattern that looks a few characters ahead.

    Text between ids is split on its own. So is each piece of the input, if it `refines` them.

    Timing
        One item a clock, whatever the text. An item waits for as many later ones as the pattern
        may need to place it: one, for GPT-2.
    """

    own_clocks = 5

    def __init__(
        self,
        name: str,
        automaton: Automaton,
        *,
        refines: bool = False,
        store: Store = ROM,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._held = max(1, automaton.held)
        super().__init__(name, automaton, refines, store, sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        held, steps = self._held, self._steps
        i, o = self._columns(m), skid_into(m, self.o)
        marks = Signal(data.StructLayout(dict.fromkeys(Marks._fields, held + 1)))
        _run(
            m,
            steps,
            i.p.column,
            i.valid & i.ready,
            marks,
            lambda n: pack(marks.shape(), **n._asdict()),
        )
        starts, drops = (Mux(i.valid, marks[name], 0) for name in Marks._fields)

        # Once a text has ended, gaps may enter the line and push its last items out.
        ended = Signal(init=1)
        shift = o.ready & (i.valid | ended)
        line = [Signal(self._item, name=f"held_{n}", reset_less=True) for n in range(held)]
        valid = Signal(held)
        kept = Cat(i.valid, valid) & ~drops
        marked = [Signal(self._item, name=f"marked_{n}") for n in range(held + 1)]
        for new, old, start in zip(marked, [i.p.item, *line], starts, strict=True):
            m.d.comb += [new.eq(old), new.first.eq(old.first | start)]
        with m.If(shift):
            m.d.sync += valid.eq(kept)
            m.d.sync += [place.eq(new) for place, new in zip(line, marked, strict=False)]
            with m.If(i.valid):
                m.d.sync += ended.eq(~is_text(i.p.item))
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(shift & kept[-1]), o.p.eq(marked[-1])]
        return m


class FarSplitter(_Classifying):
    """For a pattern that may look any distance ahead.

    Items wait with the descent of their groups. When all groups come from one, that one has won,
    and a backward pass reads its labels. In most text this happens at every character.

    Timing
        One item a clock. Unless it `keeps_rate`, text that is undecided for over half of the limit
        may take two.

    Limits
        The winner must be known within `split_lookahead` characters.
    """

    own_clocks = 14

    def __init__(
        self,
        name: str,
        lineage: Lineage,
        *,
        refines: bool,
        split_lookahead: int,
        keeps_rate: bool = False,
        store: Store = ROM,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._lookahead, self._keeps_rate = split_lookahead, keeps_rate
        super().__init__(name, lineage, refines, store, sideband, ["split_lookahead"])

    def elaborate(self, platform: object) -> Module:
        m = Module()
        steps = self._steps
        kinds = list(dict.fromkeys(descents for row in steps for _, descents in row))
        groups = max(2, *map(len, kinds))
        descent = data.StructLayout({"parent": range(groups), "label": 2})
        note = data.StructLayout({"kind": range(max(2, len(kinds))), "cut": 1})

        source = self._columns(m)
        m.submodules.stepped = stepped = Skid(data.StructLayout({"item": self._item, "note": note}))
        _run(
            m,
            steps,
            source.p.column,
            source.valid & source.ready,
            stepped.i.p.note.kind,
            kinds.index,
        )
        m.d.comb += [stepped.i.valid.eq(source.valid), stepped.i.p.item.eq(source.p.item)]
        m.d.comb += source.ready.eq(stepped.i.ready)

        i, o = stepped.o, skid_into(m, self.o)
        ring = Rewind(
            m, self._item, note, undecided=self._lookahead + 1, keeps_rate=self._keeps_rate
        )
        item, kind = i.p.item, i.p.note.kind
        moves = i.valid & ring.room
        undecided = Signal(range(self._lookahead + 2))
        winner = Signal(range(groups), reset_less=True)
        agreed = select(kind, [Const(len({d.parent for d in one}) == 1) for one in kinds])
        cut = ~agreed & (undecided > self._lookahead)
        m.d.comb += i.ready.eq(ring.room)
        ring.append(flagged(m, item, moves, cut), struct(note, kind=kind, cut=cut), moves)
        with m.If(moves & ~is_text(item)):
            m.d.sync += [ring.final.eq(ring.newest + 1), winner.eq(0), undecided.eq(0)]
        with m.Elif(moves & (agreed | cut)):
            parent = select(kind, [Const(one[0].parent) for one in kinds])
            m.d.sync += [
                ring.final.eq(ring.newest),
                winner.eq(Mux(cut, 0, parent)),
                undecided.eq(1),
            ]
        with m.Elif(moves):
            m.d.sync += undecided.eq(undecided + 1)

        scan = ring.scan_backward(winner)
        group = Signal.like(winner)
        now = Mux(scan.is_top, scan.seed, group)
        rows = [[descent.const(d._asdict()).as_value() for d in one] for one in kinds]
        found = descent(select(scan.note.kind, [select(now, row) for row in rows]))
        with m.If(scan.valid):
            m.d.sync += group.eq(Mux(scan.note.cut, 0, found.parent))

        valid, item, label = ring.read_forward(scan, found.label, o.ready)
        m.d.comb += [o.valid.eq(valid & (label != DROP)), o.p.eq(item)]
        m.d.comb += o.p.first.eq(item.first | (label == START))
        return m


def splitter(
    name: str,
    machine: Automaton | Lineage,
    store: Store = ROM,
    *,
    refines: bool,
    lookahead: int,
    keeps_rate: bool = False,
) -> Blueprint:
    if isinstance(machine, Automaton):
        return Blueprint(Splitter, name, machine, refines=refines, store=store.for_stages)
    return Blueprint(
        FarSplitter,
        name,
        machine,
        refines=refines,
        split_lookahead=lookahead,
        keeps_rate=keeps_rate,
        store=store.for_stages,
    )
