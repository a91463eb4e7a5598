"""Joins the parts that a core's options ask for."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..bits import count_set
from ..counts import COUNT_BITS
from ..image import Layout
from ..primitives import Export, ExternalContents
from ..stage import Stage
from .guard import Guard
from .in_band import OptionsInBand, StatusInBand
from .loader import ImageLoader
from .options import Build
from .ports import added_ports
from .reader import BEAT_BYTES, Client, Reader
from .registers import Registers

INCREMENTING, NORMAL_BUFFERABLE = 0b01, 0b0011


class Shell(wiring.Component):
    """Lies between the buses of a top module and the stages of `core`.

    Members
        i, o: the buses' beats. to_core, from_core: the stages'. held: the stages are to be reset.
        The others are the ports that options add, under their own names.
    """

    def __init__(
        self, core: Stage, build: Build, layout: Layout, ids: tuple[int, int], *, pairs: bool
    ) -> None:
        """`ids` are the core's and the vocabulary's."""
        self._core, self._build, self._layout, self._pairs = core, build, layout, pairs
        self._core_id, self._vocabulary_id = ids
        i, o = (stream.Signature(side.p.shape()) for side in (core.i, core.o))
        added = {p.name: (In if p.is_input else Out)(p.width) for p in added_ports(build)}
        super().__init__(
            {
                "i": In(i),
                "to_core": Out(i),
                "from_core": In(o),
                "o": Out(o),
                "held": Out(1),
                **added,
            }
        )

    def elaborate(self, platform: Export) -> Module:
        m = Module()
        build = self._build
        m.submodules.guard = guard = Guard(
            self.i.p.shape(), self.o.p.shape(), tag_bits=build.tag_bits, pairs=self._pairs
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
        m.d.comb += [i.valid.eq(self.i.valid), i.p.eq(self.i.p), self.i.ready.eq(i.ready)]
        m.d.comb += [self.o.valid.eq(o.valid), self.o.p.eq(o.p), o.ready.eq(self.o.ready)]
        if build.tag_bits:
            m.d.comb += [i.p.tag.eq(self.s_axis_tid), self.m_axis_tid.eq(o.p.tag)]

        registers = self._add_registers(m, guard) if build.registers else None
        if build.loads:
            self._add_loader(m, platform, guard, registers)
        return m

    def _bind(self, m: Module, channel: Any, prefix: str, *fields: str) -> None:
        """Connects a stream to the ports of an AXI channel, in whichever way they point."""
        valid, ready = (getattr(self, prefix + name) for name in ("valid", "ready"))
        payload = Cat(getattr(self, prefix + name) for name in fields)
        if self.signature.members[prefix + "valid"].flow == In:
            m.d.comb += [channel.valid.eq(valid), channel.p.eq(payload), ready.eq(channel.ready)]
        else:
            m.d.comb += [valid.eq(channel.valid), payload.eq(channel.p), channel.ready.eq(ready)]

    def _add_registers(self, m: Module, guard: Guard) -> Registers:
        encodes = len(self.o.p.data) > 8
        counts = encodes and self._build.count_only
        text_bits, id_bits = len(self.i.p.keep).bit_length(), COUNT_BITS if counts else 1
        registers = Registers(
            self._core_id, has_base=self._build.uses_axi, steps={"bytes": text_bits, "ids": id_bits}
        )
        m.submodules.registers = registers
        self._bind(m, registers.aw, "s_axil_aw", "addr")
        self._bind(m, registers.w, "s_axil_w", "data", "strb")
        self._bind(m, registers.b, "s_axil_b")
        self._bind(m, registers.ar, "s_axil_ar", "addr")
        self._bind(m, registers.r, "s_axil_r", "data")
        i, o = guard.i, guard.o
        words = [Mux(side.valid & side.ready, count_set(side.p.keep), 0) for side in (i, o)]
        text, ids = words if encodes else reversed(words)
        if counts:
            ids = Mux(ids, o.p.data[:COUNT_BITS], 0)
        ends = o.valid & o.ready & o.p.last
        flags = Mux(ends, o.p.user[:4], 0)
        m.d.comb += [
            registers.events.eq(Cat(ends, text[:text_bits], ids[:id_bits], flags)),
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
            platform.link("write", platform.write_layout).eq(loader.write),
            guard.usable.eq(~held),
            self.held.eq(held),
            self.tables_ready.eq(~held),
        ]
        if registers:
            m.d.comb += registers.vocabulary_id.eq(loader.vocabulary_id)
        may_load = guard.closed & guard.empty
        offered = self.s_axis_image_tvalid
        if not self._build.uses_axi:
            m.d.sync += guard.closed.eq(offered | loader.busy)
            m.d.comb += [
                self.s_axis_image_tready.eq(may_load),
                loader.i.valid.eq(offered & may_load),
                loader.i.p.eq(Cat(self.s_axis_image_tdata, self.s_axis_image_tlast)),
            ]
            return

        reader = self._add_reader(m, platform)
        wiring.connect(m, reader.words, loader.i)
        commanded = registers.load.valid if registers else 0
        m.d.sync += guard.closed.eq(offered | commanded | loader.busy | reader.busy)
        m.d.comb += [
            reader.load.valid.eq((offered | commanded) & may_load),
            reader.load.p.eq(
                Mux(offered, self.s_axis_image_tdata, registers.load.p if registers else 0)
            ),
            self.s_axis_image_tready.eq(reader.load.ready & may_load),
            loader.spoil.eq(reader.spoil),
            reader.usable.eq(~held),
            guard.moving.eq(reader.moving),
        ]
        if registers:
            m.d.comb += registers.load.ready.eq(self.s_axis_image_tready & ~offered)

    def _add_reader(self, m: Module, platform: Export) -> Reader:
        clients = []
        for table in self._core.contents:
            for lane in range(table.lanes if isinstance(table, ExternalContents) else 0):
                clients.append(client := Client(table))
                question, answer = platform.reading_links(table, lane)
                m.d.comb += [client.question.eq(question), answer.eq(client.answer)]
        m.submodules.reader = reader = Reader(self._layout, clients)
        self._bind(m, reader.ar, "m_axi_ar", "id", "addr", "len")
        m.d.comb += [
            self.m_axi_arsize.eq((BEAT_BYTES - 1).bit_length()),
            self.m_axi_arburst.eq(INCREMENTING),
            self.m_axi_arcache.eq(NORMAL_BUFFERABLE),
            reader.r.valid.eq(self.m_axi_rvalid),
            reader.r.p.eq(Cat(self.m_axi_rid, self.m_axi_rdata, self.m_axi_rresp[1])),
            self.m_axi_rready.eq(reader.r.ready),
            platform.link("moving", 1).eq(reader.moving),
        ]
        return reader
