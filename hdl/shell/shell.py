"""Joins the parts that a core's options ask for."""

from collections.abc import Sequence
from typing import TypeVar

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from ..config import Build
from ..lib.bits import first_set
from ..lib.links import linked, new_link
from ..lib.structs import struct
from ..packing.contents import ExternalContents
from ..packing.image import ImageLayout
from ..tables.outside import external_read
from .flash import FlashClient, FlashReader
from .front import Front, Side, stream_members
from .loader import IMAGE_WORD, ImageLoader
from .ports import FLASH_PINS, added_ports, own_ports, pass_pins
from .reader import Client, Reader

AnyClient = TypeVar("AnyClient", Client, FlashClient)


class Shell(wiring.Component):
    """Lies between the ports of a top module and the stages of its `sides`, which share the tables.

    Members
        For each side, with its prefix: i, o: the buses' beats. to_core, from_core: the stages'.
        held: the stages are to be reset. The others are the buses and ports that options add.
    """

    def __init__(
        self, sides: Sequence[Side], build: Build, layout: ImageLayout, ids: tuple[int, int]
    ) -> None:
        """`ids` are the core's and the vocabulary's."""
        self._sides, self._build, self._layout = sides, build, layout
        self._core_id, self._vocabulary_id = ids
        streams = {
            side.prefix + name: member
            for side in sides
            for name, member in stream_members(side).items()
        }
        added = added_ports(build, [side.prefix for side in sides])
        super().__init__({**streams, "held": Out(1), **added.members})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        fronts = [self._add_front(m, side) for side in self._sides]
        if not self._build.has_image:
            return m
        held = Signal(init=1, reset_less=True)
        m.d.comb += [self.held.eq(held), self.tables_ready.eq(~held)]
        m.d.comb += [front.usable.eq(~held) for front in fronts]
        moving = new_link("moving", 1)
        if self._build.uses_flash:
            self._add_flash(m, fronts, held, moving)
        else:
            self._add_loader(m, fronts, held, moving)
        if self._build.pauses:
            linked(m, moving)
            m.d.comb += [front.moving.eq(moving) for front in fronts]
        return m

    def _add_front(self, m: Module, side: Side) -> Front:
        m.submodules[f"{side.prefix}front"] = front = Front(side, self._build, self._core_id)
        m.d.comb += front.vocabulary_id.eq(self._vocabulary_id)
        for name, member in (stream_members(side) | own_ports(self._build)).items():
            inner, outer = getattr(front, name), getattr(self, side.prefix + name)
            if member.is_signature:
                wiring.connect(m, wiring.flipped(outer), inner)
            else:
                m.d.comb += outer.eq(inner) if member.flow == Out else inner.eq(outer)
        return front

    def _clients(self, m: Module, kind: type[AnyClient]) -> list[AnyClient]:
        """One for each port of each table that is off the chip."""
        tables = (table for side in self._sides for table in side.core.contents)
        clients = []
        for table in (table for table in tables if isinstance(table, ExternalContents)):
            for port in range(table.ports):
                client, read = kind(table), external_read(m, table, port)
                m.d.comb += [client.question.eq(read.question), read.answer.eq(client.answer)]
                clients.append(client)
        return clients

    def _add_flash(self, m: Module, fronts: list[Front], held: Signal, moving: Signal) -> None:
        """Documents wait while the image is verified."""
        image = self._layout.image(self._core_id, self._vocabulary_id)
        clients = self._clients(m, FlashClient)
        reader = FlashReader(self._layout, clients, image, offset=self._build.flash_offset)
        m.submodules.flash = reader
        pass_pins(m, FLASH_PINS, inner=reader, outer=self)
        is_judged = Signal()
        m.d.sync += [held.eq(~reader.good), is_judged.eq(~reader.busy)]
        m.d.comb += moving.eq(reader.moving)
        m.d.comb += [front.closed.eq(~is_judged) for front in fronts]

    def _add_loader(self, m: Module, fronts: list[Front], held: Signal, moving: Signal) -> None:
        """An image waits for the documents inside to leave, and new ones wait for the image."""
        m.submodules.loader = loader = ImageLoader(self._layout, self._core_id)
        closed = Signal()
        m.d.sync += held.eq(~loader.good)
        m.d.comb += linked(m, new_link("write", loader.write.shape())).eq(loader.write)
        for front in fronts:
            m.d.comb += [front.closed.eq(closed), front.vocabulary_id.eq(loader.vocabulary_id)]
        may_load = closed & Cat(front.empty for front in fronts).all()
        image = self.s_axis_image.t
        if not self._build.uses_axi:
            m.d.sync += closed.eq(image.valid | loader.busy)
            m.d.comb += [
                image.ready.eq(may_load),
                loader.i.valid.eq(image.valid & may_load),
                loader.i.p.eq(struct(IMAGE_WORD, data=image.p.data, last=image.p.last)),
            ]
            return

        clients = self._clients(m, Client)
        m.submodules.reader = reader = Reader(self._layout, clients, self._build.memory_width)
        wiring.connect(m, reader.bus, wiring.flipped(self.m_axi))
        wiring.connect(m, reader.words, loader.i)
        # An address comes from the port, or else from one of the sets of registers.
        commands = [front.load for front in fronts if self._build.registers]
        offers = Cat(image.valid, *(command.valid for command in commands))
        m.d.sync += closed.eq(offers.any() | loader.busy | reader.busy)
        m.d.comb += [
            reader.load.valid.eq(offers.any() & may_load),
            reader.load.p.eq(first_set(list(offers), [image.p.data, *(c.p for c in commands)])),
            image.ready.eq(reader.load.ready & may_load),
            loader.spoil.eq(reader.spoil),
            reader.usable.eq(~held),
            moving.eq(reader.moving),
        ]
        for number, command in enumerate(commands, 1):
            m.d.comb += command.ready.eq(image.ready & ~offers[:number].any())
