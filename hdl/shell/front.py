"""What lies between the buses of a top module and its stages."""

from typing import NamedTuple

from amaranth import Const, Module, Mux, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import Build
from ..lib.bits import count_set
from ..lib.structs import struct
from ..output.counts import COUNT_BITS
from ..stage import Stage
from ..tops import Packeting, TopModule
from .flows import FlowSeparator
from .guard import Guard, marked, tagged, with_tag, without_tag
from .in_band import OptionsInBand, StatusInBand
from .ports import own_ports
from .registers import STATUS_COUNTS, Registers
from .widths import Narrower, Widener


class Side(NamedTuple):
    """One of the top modules in a shell. `prefix` is what its ports start with."""

    prefix: str
    module: TopModule
    core: Stage
    packeting: Packeting


def stream_members(side: Side) -> dict[str, wiring.Member]:
    """i, o: the buses' beats. to_core, from_core: the stages'."""
    return {
        "i": In(stream.Signature(side.module.i.beat_in)),
        "to_core": Out(stream.Signature(side.core.i.p.shape())),
        "from_core": In(stream.Signature(side.core.o.p.shape())),
        "o": Out(stream.Signature(side.module.o.beat_out)),
    }


class Front(wiring.Component):
    """Framing in band, the widths of the buses, the guard and the registers.

    Members
        Those of `stream_members` and `own_ports`. usable, moving, closed, empty: the guard's.
        vocabulary_id: for the registers. load: the address of an image, from them.
    """

    def __init__(self, side: Side, build: Build, core_id: int) -> None:
        self._side, self._build, self._core_id = side, build, core_id
        super().__init__(
            {
                **stream_members(side),
                **own_ports(build),
                "usable": In(1, init=1),
                "moving": In(1, init=1),
                "closed": In(1),
                "empty": Out(1),
                "vocabulary_id": In(32),
                "load": Out(stream.Signature(64)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        build, core = self._build, self._side.core
        m.submodules.guard = guard = Guard(
            core.i.p.shape(),
            core.o.p.shape(),
            tag_bits=build.tag_bits,
            packeting=self._side.packeting,
        )
        wiring.connect(m, guard.to_core, wiring.flipped(self.to_core))
        wiring.connect(m, wiring.flipped(self.from_core), guard.from_core)
        m.d.comb += [
            guard.usable.eq(self.usable),
            guard.moving.eq(self.moving),
            guard.closed.eq(self.closed),
            self.empty.eq(guard.empty),
        ]
        i, o = self._way_in(m, guard.i), self._way_out(m, guard.o)
        beat = with_tag(self.i.p, self.s_axis_tid if build.tag_bits else Const(0, 0))
        m.d.comb += [i.valid.eq(self.i.valid), i.p.eq(beat), self.i.ready.eq(i.ready)]
        m.d.comb += [
            self.o.valid.eq(o.valid),
            self.o.p.eq(without_tag(o.p)),
            o.ready.eq(self.o.ready),
        ]
        if build.tag_bits:
            m.d.comb += self.m_axis_tid.eq(o.p.tag)
        if build.registers:
            self._add_registers(m, guard)
        return m

    def _way_in(self, m: Module, i: stream.Interface) -> stream.Interface:
        """A stream of the bus's beats, which leads to `i`."""
        build = self._build
        wide = marked(self.i.p.shape(), build.tag_bits)
        if wide != i.p.shape():
            m.submodules.narrower = narrower = Narrower(wide, i.p.shape())
            wiring.connect(m, narrower.o, i)
            i = narrower.i
        if build.in_band:
            m.submodules.options = options = OptionsInBand(wide)
            wiring.connect(m, options.o, i)
            i = options.i
        if build.tag_bits:
            m.submodules.flows = flows = FlowSeparator(
                self.i.p.shape(),
                tag_bits=build.tag_bits,
                packeting=self._side.packeting,
                in_band=build.in_band,
            )
            wiring.connect(m, flows.o, i)
            i = flows.i
        return i

    def _way_out(self, m: Module, o: stream.Interface) -> stream.Interface:
        if self._build.in_band:
            m.submodules.status = status = StatusInBand(o.p.shape())
            wiring.connect(m, o, status.i)
            o = status.o
        if (wide := tagged(self.o.p.shape(), self._build.tag_bits)) != o.p.shape():
            m.submodules.widener = widener = Widener(o.p.shape(), wide)
            wiring.connect(m, o, widener.i)
            o = widener.o
        return o

    def _add_registers(self, m: Module, guard: Guard) -> None:
        module, o = self._side.module, guard.o
        # If both buses have the same unit, it is the input that counts.
        words = {module.o.unit: _words_in(o), module.i.unit: _words_in(guard.i)}
        if module.o.is_count:
            words["ids"] = Mux(words["ids"], o.p.data[:COUNT_BITS], 0)
        steps: dict[str, int] = {unit: len(count) for unit, count in words.items()}
        registers = Registers(self._core_id, has_base=self._build.uses_axi, steps=steps)
        m.submodules.registers = registers
        wiring.connect(m, wiring.flipped(self.s_axil), registers.bus)
        wiring.connect(m, registers.load, wiring.flipped(self.load))
        ends = o.valid & o.ready & self._side.packeting.ends_answer(o.p)
        flags = {name: ends & o.p.user[bit] for bit, name in enumerate(STATUS_COUNTS)}
        events = struct(registers.events.shape(), documents=ends, **words, **flags)
        m.d.comb += [
            registers.events.eq(events),
            registers.vocabulary_id.eq(self.vocabulary_id),
            registers.state.tables_ready.eq(guard.usable),
            registers.state.loading.eq(guard.closed),
            registers.state.empty.eq(guard.empty),
        ]


def _words_in(beats: stream.Interface) -> Value:
    """How many pass in this clock."""
    count = count_set(beats.p.keep)[: len(beats.p.keep).bit_length()]
    return Mux(beats.valid & beats.ready, count, 0)
