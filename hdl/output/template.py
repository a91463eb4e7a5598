"""The template: special ids around a document's own, and the type id of each."""

from amaranth import Cat, Const, Module, Signal
from amaranth.hdl import ValueLike
from amaranth.lib import data

from ...golden.spec import Spec
from ..items import NO_SIDEBAND, OPTIONS, Kind, is_end, output_layout
from ..lib.bits import select
from ..lib.streams import skid_into
from ..packing.store import ROM, Store
from ..packing.template import PASS_HALF, SEND_END, PackedTemplate, pack_template
from ..stage import Blueprint, Stage
from ..tables.words import read_constants


class TemplateFiller(Stage):
    """Runs one of four short programs, as a document's options choose. A pair leaves as one.

    Parameters
        late_types: as in the spec's `Alignment`, where that changes a type id.

    Timing
        One id a clock, and up to four clocks more for each document.
    """

    def __init__(
        self, template: PackedTemplate, *, late_types: str = "", sideband: data.Layout = NO_SIDEBAND
    ) -> None:
        self._template, self._late_types = template, late_types
        super().__init__(template, sideband=sideband, o=output_layout(sideband))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        words = read_constants(m, platform, self._template.program)
        running = Signal()
        in_second = Signal(reset_less=True)
        counter = Signal(range(len(words)), reset_less=True)
        now = Signal(self._template.instruction, reset_less=True)
        options = Signal(OPTIONS, reset_less=True)
        status = Signal(8, reset_less=True)

        def go_to(address: ValueLike) -> None:
            m.d.sync += [now.eq(select(address, words)), counter.eq(address + 1)]

        m.d.comb += [o.p.options.eq(options), o.p.type_id.eq(now.type_id), o.p.kind.eq(Kind.ID)]
        with m.If(~running):
            m.d.sync += [running.eq(i.valid), options.eq(i.p.options), status.eq(0)]
            m.d.sync += in_second.eq(0)
            starts = [Const(start, len(counter)) for start in self._template.starts]
            go_to(select(Cat(i.p.options.no_template, i.p.options.pair), starts))
        with m.Elif(now.action == PASS_HALF):
            m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid & ~is_end(i.p))]
            m.d.comb += [o.p.value.eq(i.p.value), o.p.sideband.eq(i.p.sideband)]
            with m.If(i.valid & i.ready & is_end(i.p)):
                m.d.sync += status.eq(status | i.p.value)
                go_to(counter)
            if self._late_types:
                with m.If(i.valid & i.ready & is_end(i.p)):
                    m.d.sync += in_second.eq(1)
                with m.If(i.p.origin & (options.no_template | (self._late_types == "always"))):
                    m.d.comb += o.p.type_id.eq(in_second)
        with m.Else():
            m.d.comb += [o.valid.eq(1), o.p.value.eq(now.id)]
            with m.If(now.action == SEND_END):
                m.d.comb += [o.p.kind.eq(Kind.END), o.p.value.eq(status)]
            with m.If(o.ready):
                m.d.sync += running.eq(now.action != SEND_END)
                go_to(counter)
        return m


def template_filler(spec: Spec, store: Store = ROM) -> Blueprint:
    late_types = spec.alignment.late_types
    programs = (spec.template.slots(pair=pair, with_ids=False) for pair in (False, spec.pairs))
    is_odd = any(slot.type_id != n for slots in programs for n, slot in enumerate(slots))
    matters = spec.stride is not None and late_types != "never" and is_odd
    return Blueprint(
        TemplateFiller,
        pack_template(store, "template", spec),
        late_types=late_types if matters else "",
    )
