"""The template: special ids around a document's own, and the type id of each."""

from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import data

from ..golden.spec import ID_BITS, Spec
from .bits import select
from .items import OPTIONS, OUTPUT, Kind, is_end
from .stage import Stage
from .store import ROM, Store
from .streams import skid_into

SEND_ID, PASS_HALF, SEND_END = range(3)
INSTRUCTION = data.StructLayout({"id": ID_BITS, "type_id": 1, "action": 2})


class TemplateFiller(Stage):
    """Runs one of four short programs, as a document's options choose. A pair leaves as one.

    Timing
        One id a clock, and up to four clocks more for each document.
    """

    def __init__(self, spec: Spec, store: Store = ROM) -> None:
        program: list[dict[str, int]] = []
        self._starts = []
        for pair in (False, spec.pairs):
            for with_ids in (True, False):
                self._starts.append(Const(len(program)))
                for id_, type_id in spec.template.slots(pair=pair, with_ids=with_ids):
                    action = PASS_HALF if id_ is None else SEND_ID
                    program.append({"id": id_ or 0, "type_id": type_id, "action": action})
                program.append({"action": SEND_END})
        words = [INSTRUCTION.const(fields).as_bits() for fields in program]
        self._program = store.constants("template", words, INSTRUCTION.size)
        super().__init__(self._program, o=OUTPUT)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        words = self._program.read(m, platform, INSTRUCTION.size)
        running = Signal()
        counter = Signal(range(len(words)), reset_less=True)
        now, options = Signal(INSTRUCTION, reset_less=True), Signal(OPTIONS, reset_less=True)
        status = Signal(8, reset_less=True)

        def go_to(address: Any) -> None:
            m.d.sync += [now.eq(select(address, words)), counter.eq(address + 1)]

        m.d.comb += [o.p.options.eq(options), o.p.type_id.eq(now.type_id), o.p.kind.eq(Kind.ID)]
        with m.If(~running):
            m.d.sync += [running.eq(i.valid), options.eq(i.p.options), status.eq(0)]
            start = select(Cat(i.p.options.no_template, i.p.options.pair), self._starts)
            go_to(Cat(start, Const(0, len(counter)))[: len(counter)])
        with m.Elif(now.action == PASS_HALF):
            m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid & ~is_end(i.p))]
            m.d.comb += o.p.value.eq(i.p.value)
            with m.If(i.valid & i.ready & is_end(i.p)):
                m.d.sync += status.eq(status | i.p.value)
                go_to(counter)
        with m.Else():
            m.d.comb += [o.valid.eq(1), o.p.value.eq(now.id)]
            with m.If(now.action == SEND_END):
                m.d.comb += [o.p.kind.eq(Kind.END), o.p.value.eq(status)]
            with m.If(o.ready):
                m.d.sync += running.eq(now.action != SEND_END)
                go_to(counter)
        return m
