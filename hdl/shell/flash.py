"""Tables in SPI flash: the image is verified after each reset, and then read a word at a time."""

import zlib
from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data, stream, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from ..lib.bits import any_below, any_of
from ..lib.streams import pulses
from ..lib.structs import struct
from ..packing.contents import ExternalContents
from ..packing.image import ImageLayout, entry_bytes
from ..tables.outside import question_layout
from .ports import FLASH_PINS, pass_pins

READ, WAKE = 0x03, 0xAB
"""The commands that every 25-series part has. The second ends deep power-down."""
WAKING_CLOCKS = 4096
"""41 microseconds at 100 MHz. Common parts need 3 to 35."""
CLOCKS_A_BYTE = 16

COMMAND = data.StructLayout({"address": 24, "code": 8})


def bytes_read(table: ExternalContents) -> int:
    """For one word. The image may have padding after them."""
    return -(-table.width // 8)


def verifying_clocks(image_bytes: int) -> int:
    """At most, from a reset until the tables are ready."""
    return 2 * WAKING_CLOCKS + CLOCKS_A_BYTE * (image_bytes + 8)


class Spi(wiring.Component):
    """Sends a command in mode 0, at half of the clock, and then reads bytes for as long as it may.

    Members
        command: its code, and its address if it is `READ`. o: the bytes that come back.
        stops: with a byte, that it is the last one. The others are the pins.
    """

    def __init__(self) -> None:
        streams = {"command": In(stream.Signature(COMMAND)), "o": Out(pulses(8))}
        super().__init__({**streams, "stops": In(1), **FLASH_PINS})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # Bits leave at the top and arrive at the bottom.
        bits = Signal(COMMAND.size, reset_less=True)
        count = Signal(range(COMMAND.size), reset_less=True)
        is_wake = Signal(reset_less=True)
        has_address = Signal(reset_less=True)
        m.d.comb += [self.flash_mosi.eq(bits[-1]), self.o.p.eq(bits)]
        m.d.comb += self.command.ready.eq(self.flash_cs_n)
        m.d.sync += self.o.valid.eq(0)
        with m.If(self.flash_cs_n):
            m.d.sync += [bits.eq(self.command.p), count.eq(0), has_address.eq(0)]
            m.d.sync += is_wake.eq(self.command.p.code == WAKE)
            m.d.sync += self.flash_cs_n.eq(~self.command.valid)
        with m.Elif(self.flash_sck):  # the flash has had both halves of the period to answer
            ends_byte = count[:3].all()
            m.d.sync += [self.flash_sck.eq(0), bits.eq(Cat(self.flash_miso, bits))]
            m.d.sync += [count.eq(count + 1), has_address.eq(has_address | count.all())]
            m.d.sync += self.o.valid.eq(ends_byte & (has_address | is_wake))
        with m.Elif(self.o.valid & self.stops):
            m.d.sync += self.flash_cs_n.eq(1)
        with m.Else():
            m.d.sync += self.flash_sck.eq(1)
        return m


class FlashClient(wiring.Component):
    """One port of a table: the latest key, and its word.

    Members
        question: whether the core `asks`, and a `key`. answer: its word, by the next clock of
        `moving`. key: the latest. is_stale: its word is still to be read, as it is after a reset.
        i: the bytes of that word, the lowest first. is_whole: this is the last.
    """

    def __init__(self, table: ExternalContents) -> None:
        self.table = table
        super().__init__(
            {
                "question": In(question_layout(table)),
                "answer": Out(table.width),
                "moving": In(1),
                "key": Out(table.key_bits),
                "is_stale": Out(1, init=1),
                "i": In(pulses(8)),
                "is_whole": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        key = Signal.like(self.key, reset_less=True)
        word = Signal(8 * bytes_read(self.table), reset_less=True)
        m.d.comb += [self.key.eq(key), self.answer.eq(word)]
        with m.If(self.moving & self.question.asks):
            m.d.sync += [key.eq(self.question.key), self.is_stale.eq(self.question.key != key)]
        with m.If(self.i.valid):
            m.d.sync += [word.eq(Cat(word[8:], self.i.p)), self.is_stale.eq(~self.is_whole)]
        return m


class FlashReader(wiring.Component):
    """Wakes the flash, verifies `image` at `offset`, and then serves `clients`.

    It never waits for the flash, so one that is absent or blank is only a bad image.

    Members
        busy: it is not yet known whether the image is `good`. moving: the core's clock enable.
        The others are the pins.

    Timing
        `CLOCKS_A_BYTE` for each byte of the image. A read then takes as many for each byte of its
        word and four more, and three clocks.
    """

    def __init__(
        self, layout: ImageLayout, clients: Sequence[FlashClient], image: bytes, *, offset: int
    ) -> None:
        self._layout, self._clients, self._offset = layout, clients, offset
        self._checksum = zlib.crc32(image)
        super().__init__({"busy": Out(1), "good": Out(1), "moving": Out(1), **FLASH_PINS})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.spi = spi = Spi()
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=8).create()
        pass_pins(m, FLASH_PINS, inner=spi, outer=self)
        count = Signal(range(max(self._layout.size, WAKING_CLOCKS)))
        address, is_whole = self._serve(m, spi, count)
        m.d.comb += [
            crc.data.eq(spi.o.p),
            spi.command.p.eq(struct(COMMAND, code=READ, address=address)),
        ]
        m.d.comb += [self.busy.eq(1), spi.command.valid.eq(1)]

        def counts(step: Value, *, until: ValueLike, then: str) -> None:
            m.d.comb += spi.stops.eq(until)
            with m.If(step):
                m.d.sync += count.eq(Mux(until, 0, count + 1))
                with m.If(until):
                    m.next = then

        has_waited = count[: (WAKING_CLOCKS - 1).bit_length()].all()
        with m.FSM():
            with m.State("Deselected"):  # a reset may have come while the flash was waking
                m.d.comb += spi.command.valid.eq(0)
                counts(1, until=has_waited, then="Wake")
            with m.State("Wake"):
                m.d.comb += spi.command.p.code.eq(WAKE)
                counts(spi.o.valid, until=Const(1), then="Waking")
            with m.State("Waking"):
                m.d.comb += spi.command.valid.eq(0)
                counts(1, until=has_waited, then="Verify")
            with m.State("Verify"):
                m.d.comb += crc.valid.eq(spi.o.valid)
                counts(spi.o.valid, until=count == self._layout.size - 1, then="Judge")
            with m.State("Judge"):
                m.d.comb += spi.command.valid.eq(0)
                m.d.sync += self.good.eq(crc.crc == self._checksum)
                m.next = "Choose"
            with m.State("Choose"):
                m.d.comb += [self.busy.eq(0), spi.command.valid.eq(0)]
                with m.If(self.good & ~self.moving):
                    m.next = "Read"
            with m.State("Read"):
                m.d.comb += self.busy.eq(0)
                counts(spi.o.valid, until=is_whole, then="Choose")
        return m

    def _serve(self, m: Module, spi: Spi, count: Signal) -> tuple[Value, Value]:
        """Chooses a stale client. Gives its word's address, and whether `count` is its last byte.

        Until the image is good it chooses none, and the address is the image's own.
        """
        clients = self._clients
        stale = Cat(client.is_stale for client in clients)
        chosen = Signal(len(clients))
        with m.If(spi.flash_cs_n & self.good):
            m.d.sync += chosen.eq(stale & ~any_below(stale))
        m.d.comb += self.moving.eq(~stale.any())

        def of_chosen(values: Sequence[Value]) -> Value:
            return any_of([Mux(bit, value, 0) for bit, value in zip(chosen, values, strict=True)])

        tables = [client.table for client in clients]
        starts = [self._offset + self._layout.offsets[table.name] for table in tables]
        places = [c.key << (entry_bytes(c.table) - 1).bit_length() for c in clients]
        last = of_chosen([bytes_read(table) - 1 for table in tables])
        is_whole = count[: max(1, len(last))] == last
        for number, client in enumerate(clients):
            m.submodules[f"{client.table.name}_{number}"] = client
            m.d.comb += [
                client.moving.eq(self.moving),
                client.i.valid.eq(spi.o.valid & chosen[number]),
                client.i.p.eq(spi.o.p),
                client.is_whole.eq(is_whole),
            ]
        start = Mux(self.good, of_chosen(starts), self._offset)
        return start + of_chosen(places), is_whole
