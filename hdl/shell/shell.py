"""Joins the parts that a core's options ask for."""

from typing import Any

from amaranth import Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import Build
from ..export.platform import Export
from ..lib.bits import count_set
from ..lib.structs import struct
from ..output.counts import COUNT_BITS
from ..packing.contents import ExternalContents
from ..packing.image import ImageLayout
from ..stage import Stage
from .guard import Guard, Packeting, with_tag, without_tag
from .in_band import OptionsInBand, StatusInBand
from .loader import IMAGE_WORD, ImageLoader
from .ports import added_ports
from .reader import Client, Reader
from .registers import STATUS_COUNTS, Registers


class Shell(wiring.Component):
    """Lies between the buses of a top module and the stages of `core`.

    Members
        i, o: the buses' beats. to_core, from_core: the stages'. held: the stages are to be reset.
        The others are the buses and ports that options add.
    """

    def __init__(
        self,
        core: Stage,
        build: Build,
        layout: ImageLayout,
        ids: tuple[int, int],
        *,
        packeting: Packeting,
    ) -> None:
        """`ids` are the core's and the vocabulary's."""
        self._core, self._build, self._layout, self._packeting = core, build, layout, packeting
        self._core_id, self._vocabulary_id = ids
        i, o = (stream.Signature(side.p.shape()) for side in (core.i, core.o))
        super().__init__(
            {
                "i": In(i),
                "to_core": Out(i),
                "from_core": In(o),
                "o": Out(o),
                "held": Out(1),
                **added_ports(build).members,
            }
        )

    def elaborate(self, platform: Export) -> Module:
        m = Module()
        build = self._build
        m.submodules.guard = guard = Guard(
            self.i.p.shape(), self.o.p.shape(), tag_bits=build.tag_bits, packeting=self._packeting
        )
        wiring.connect(m, guard.to_core, wiring.flipped(self.to_core))
        wiring.connect(m, wiring.flipped(self.from_core), guard.from_core)
        i, o = guard.i, guard.o
        if build.in_band:
            m.submodules.options = options = OptionsInBand(i.p.shape())
            m.submodules.status = status = StatusInBand(o.p.shape())
            wiring.connect(m, options.o, i)
            wiring.connect(m, o, status.i)
            i, o = options.i, status.o
        beat = with_tag(self.i.p, self.s_axis_tid if build.tag_bits else Const(0, 0))
        m.d.comb += [i.valid.eq(self.i.valid), i.p.eq(beat), self.i.ready.eq(i.ready)]
        m.d.comb += [
            self.o.valid.eq(o.valid),
            self.o.p.eq(without_tag(o.p)),
            o.ready.eq(self.o.ready),
        ]
        if build.tag_bits:
            m.d.comb += self.m_axis_tid.eq(o.p.tag)

        registers = self._add_registers(m, guard) if build.registers else None
        if build.loads:
            self._add_loader(m, platform, guard, registers)
        return m

    def _add_registers(self, m: Module, guard: Guard) -> Registers:
        encodes = len(self.o.p.data) > 8
        counts = encodes and self._build.count_only
        text_bits, id_bits = len(self.i.p.keep).bit_length(), COUNT_BITS if counts else 1
        registers = Registers(
            self._core_id, has_base=self._build.uses_axi, steps={"bytes": text_bits, "ids": id_bits}
        )
        m.submodules.registers = registers
        wiring.connect(m, wiring.flipped(self.s_axil), registers.bus)
        i, o = guard.i, guard.o
        words = [Mux(side.valid & side.ready, count_set(side.p.keep), 0) for side in (i, o)]
        text, ids = words if encodes else reversed(words)
        if counts:
            ids = Mux(ids, o.p.data[:COUNT_BITS], 0)
        ends = o.valid & o.ready & self._packeting.ends_answer(o.p)
        flags = {name: ends & o.p.user[bit] for bit, name in enumerate(STATUS_COUNTS)}
        events = struct(registers.events.shape(), documents=ends, bytes=text, ids=ids, **flags)
        m.d.comb += [
            registers.events.eq(events),
            registers.vocabulary_id.eq(self._vocabulary_id),
            registers.state.tables_ready.eq(guard.usable),
            registers.state.loading.eq(guard.closed),
            registers.state.empty.eq(guard.empty),
        ]
        return registers

    def _add_loader(self, m: Module, platform: Export, guard: Guard, registers: Any) -> None:
        """An image waits for the documents inside to leave, and new ones wait for the image."""
        m.submodules.loader = loader = ImageLoader(self._layout, self._core_id)
        held = Signal(init=1, reset_less=True)
        m.d.sync += held.eq(~loader.good)
        m.d.comb += [
            platform.write.eq(loader.write),
            guard.usable.eq(~held),
            self.held.eq(held),
            self.tables_ready.eq(~held),
        ]
        if registers:
            m.d.comb += registers.vocabulary_id.eq(loader.vocabulary_id)
        may_load = guard.closed & guard.empty
        image = self.s_axis_image.t
        offered = image.valid
        if not self._build.uses_axi:
            m.d.sync += guard.closed.eq(offered | loader.busy)
            m.d.comb += [
                image.ready.eq(may_load),
                loader.i.valid.eq(offered & may_load),
                loader.i.p.eq(struct(IMAGE_WORD, data=image.p.data, last=image.p.last)),
            ]
            return

        reader = self._add_reader(m, platform)
        wiring.connect(m, reader.words, loader.i)
        commanded = registers.load.valid if registers else 0
        m.d.sync += guard.closed.eq(offered | commanded | loader.busy | reader.busy)
        m.d.comb += [
            reader.load.valid.eq((offered | commanded) & may_load),
            reader.load.p.eq(Mux(offered, image.p.data, registers.load.p if registers else 0)),
            image.ready.eq(reader.load.ready & may_load),
            loader.spoil.eq(reader.spoil),
            reader.usable.eq(~held),
            guard.moving.eq(reader.moving),
        ]
        if registers:
            m.d.comb += registers.load.ready.eq(image.ready & ~offered)

    def _add_reader(self, m: Module, platform: Export) -> Reader:
        clients = []
        for table in self._core.contents:
            for port in range(table.ports if isinstance(table, ExternalContents) else 0):
                clients.append(client := Client(table))
                question, answer = platform.external_read(table, port)
                m.d.comb += [client.question.eq(question), answer.eq(client.answer)]
        m.submodules.reader = reader = Reader(self._layout, clients)
        wiring.connect(m, reader.bus, wiring.flipped(self.m_axi))
        m.d.comb += platform.moving.eq(reader.moving)
        return reader
