"""The splitter: marks the first character of every piece."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value

from .automaton import Automaton
from .fields import looked_up, registered
from .items import ITEM, is_text
from .paged import code_table
from .stage import Stage
from .streams import skid_into


class Splitter(Stage):
    """Sets `first` where `automaton` starts a piece, and leaves out what it drops.

    Text between ids is split on its own. So is each piece of the input, if it `refines` them.

    Timing
        One item a clock, whatever the text. An item waits for as many later ones as the pattern
        may need to place it: one, for GPT-2.
    """

    def __init__(self, name: str, automaton: Automaton, *, refines: bool = False) -> None:
        self._automaton = automaton
        self._refines = refines
        self._classes = code_table(f"{name}_classes", automaton.classes)
        super().__init__(self._classes)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        steps, held = self._automaton.steps, max(1, self._automaton.held)
        end_class = len(steps[0]) - 1
        i = registered(m, looked_up(m, self.i, "code_class", self._classes), "classified")
        o = skid_into(m, self.o)
        item = i.p.item
        class_ = Mux(is_text(item), i.p.code_class, end_class)

        state = Signal(range(len(steps)))
        after = Signal.like(state)
        starts, ending = Signal(held + 1), Signal(held + 1)
        restarts = item.first & self._refines
        with m.If(i.valid), m.Switch(Mux(restarts, 0, state)):
            for number, row in enumerate(steps):
                with m.Case(number), m.Switch(class_):
                    for step in dict.fromkeys(row):
                        with m.Case(*(n for n, other in enumerate(row) if other == step)):
                            m.d.comb += [after.eq(step.state), starts.eq(step.starts)]
        for number, row in enumerate(steps):
            with m.If(i.valid & restarts & (state == number)):
                m.d.comb += ending.eq(row[end_class].starts)

        # Once a text has ended, gaps may enter the line and push its last items out.
        ended = Signal(init=1)
        shift = o.ready & (i.valid | ended)
        line = [Signal(ITEM, name=f"held_{n}", reset_less=True) for n in range(held)]
        valid = Signal(held)
        marked = [Signal(ITEM, name=f"marked_{n}") for n in range(held + 1)]
        for new, old, start in zip(marked, [item, *line], Value.cast(starts | ending), strict=True):
            m.d.comb += [new.eq(old), new.first.eq(old.first | start)]
        with m.If(shift):
            m.d.sync += valid.eq(Cat(i.valid & ~class_.matches(*self._automaton.dropped), valid))
            m.d.sync += [place.eq(new) for place, new in zip(line, marked, strict=False)]
            with m.If(i.valid):
                m.d.sync += [state.eq(after), ended.eq(~is_text(item))]
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(shift & valid[-1]), o.p.eq(marked[-1])]
        return m
