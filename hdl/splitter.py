"""The splitter: marks the first character of every piece."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value

from .automaton import compile_pattern
from .items import ITEM, Kind
from .paged import PagedTable
from .stage import Stage
from .streams import Lookup, Skid, skid_into


class Splitter(Stage):
    """Sets `first` where a match of `pattern` starts. Text between ids is split on its own.

    Timing
        One item a clock, whatever the text. An item waits for as many later ones as the pattern
        may need to place it: one, for GPT-2.
    """

    def __init__(self, pattern: str) -> None:
        self._automaton = compile_pattern(pattern)
        self._classes = PagedTable("classes", self._automaton.classes)
        super().__init__(contents=self._classes.contents)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        steps, held = self._automaton.steps, max(1, self._automaton.held)
        end_class = len(steps[0]) - 1
        m.submodules.lookup = lookup = Lookup(ITEM, self._classes)
        m.submodules.classified = classified = Skid(ITEM.size + end_class.bit_length())
        i, o = classified.o, skid_into(m, self.o)
        found = lookup.o.p
        m.d.comb += [
            lookup.i.valid.eq(self.i.valid),
            lookup.i.p.item.eq(self.i.p),
            lookup.i.p.key.eq(self.i.p.value),
            self.i.ready.eq(lookup.i.ready),
            classified.i.valid.eq(lookup.o.valid),
            classified.i.p.eq(
                Cat(found.item, Mux(found.item.kind == Kind.TEXT, found.value, end_class))
            ),
            lookup.o.ready.eq(classified.i.ready),
        ]
        item, class_ = ITEM(i.p[: ITEM.size]), i.p[ITEM.size :]

        state = Signal(range(len(steps)))
        after = Signal.like(state)
        starts = Signal(held + 1)
        with m.If(i.valid), m.Switch(state):
            for number, row in enumerate(steps):
                with m.Case(number), m.Switch(class_):
                    for step in dict.fromkeys(row):
                        with m.Case(*(n for n, other in enumerate(row) if other == step)):
                            m.d.comb += [after.eq(step.state), starts.eq(step.starts)]

        # Once a text has ended, gaps may enter the line and push its last items out.
        ended = Signal(init=1)
        shift = o.ready & (i.valid | ended)
        line = [Signal(ITEM, name=f"held_{n}", reset_less=True) for n in range(held)]
        valid = Signal(held)
        marked = [Signal(ITEM, name=f"marked_{n}") for n in range(held + 1)]
        for new, old, start in zip(marked, [item, *line], Value.cast(starts), strict=True):
            m.d.comb += [new.eq(old), new.first.eq(old.first | start)]
        with m.If(shift):
            m.d.sync += valid.eq(Cat(i.valid, valid))
            m.d.sync += [place.eq(new) for place, new in zip(line, marked, strict=False)]
            with m.If(i.valid):
                m.d.sync += [state.eq(after), ended.eq(item.kind != Kind.TEXT)]
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(shift & valid[-1]), o.p.eq(marked[-1])]
        return m
