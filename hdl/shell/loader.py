"""Writes an image into the tables, and verifies it."""

from amaranth import Const, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from ..lib.bits import select
from ..lib.streams import delay, pulses
from ..packing.image import HEADER, MAGIC, ImageLayout, entry_bytes
from ..tables.ram import write_layout

IMAGE_WORD = data.StructLayout({"data": 32, "last": 1})

PATIENCE = 1024
"""Documents wait for an image that has begun, unless it stops for this many clocks."""
SETTLING = 6


class ImageLoader(wiring.Component):
    """Any word ends the old image's life. The new one is `good` once its checksum is right.

    An image starts wherever the magic word and the core's id follow each other, so nothing that
    went before can spoil it. No reset clears `good`.

    Members
        i: words. spoil: the tables are no longer to be trusted. write: for the tables.
        busy: an image is on its way. vocabulary_id: that of the image.

    Timing
        One word a clock.
    """

    def __init__(self, layout: ImageLayout, core_id: int) -> None:
        self._layout, self._core_id = layout, core_id
        super().__init__(
            {
                "i": In(pulses(IMAGE_WORD)),
                "spoil": In(1),
                "write": Out(write_layout(layout.loaded)),
                "good": Out(1),
                "busy": Out(1),
                "vocabulary_id": Out(32),
            }
        )

    def _segments(self) -> list[tuple[int, int]]:
        """The words in a row, and the rows: of the vocabulary's id, each table, and the rest."""
        layout = self._layout
        start = layout.offsets[layout.loaded[0].name] if layout.loaded else layout.tables_end
        return [
            (1, 1),
            (1, (start - HEADER.size) // 4 + 1),
            *((entry_bytes(table) // 4, len(table.words)) for table in layout.loaded),
            (1, (layout.size - layout.tables_end) // 4),
        ]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=32).create()
        valid = delay(m, self.i.valid, name="valid", reset=True)
        after_magic = Signal()
        with m.If(self.i.valid):
            word = delay(m, self.i.p, name="word")
            m.d.sync += after_magic.eq((self.i.p.data == MAGIC) & ~self.i.p.last)
        is_start = self.i.valid & after_magic & (self.i.p.data == self._core_id)
        starts = delay(m, is_start, name="starts", reset=True)
        segments = self._segments()
        segment = Signal(range(len(segments)), reset_less=True)
        part = Signal(range(max(2, *(words for words, _ in segments))), reset_less=True)
        row = Signal(range(max(rows for _, rows in segments)), reset_less=True)
        receiving = Signal()

        goes_on = valid & receiving & ~starts
        ends_row = part == select(segment, [Const(words - 1) for words, _ in segments])
        ends_segment = ends_row & (row == select(segment, [Const(n - 1) for _, n in segments]))
        ends_image = goes_on & ends_segment & (segment == len(segments) - 1)
        m.d.comb += [crc.start.eq(starts), crc.valid.eq(goes_on), crc.data.eq(word.data)]
        with m.If(valid):
            m.d.sync += receiving.eq((starts | receiving) & ~word.last & ~ends_image)
        with m.If(starts):  # between images these counts mean nothing
            m.d.sync += [segment.eq(0), row.eq(0), part.eq(0)]
        with m.Elif(valid & ends_segment):
            m.d.sync += [segment.eq(segment + 1), row.eq(0), part.eq(0)]
        with m.Elif(valid & ends_row):
            m.d.sync += [row.eq(row + 1), part.eq(0)]
        with m.Elif(valid):
            m.d.sync += part.eq(part + 1)

        good = Signal(reset_less=True)
        vocabulary_id = Signal(32, reset_less=True)
        with m.If(goes_on & (segment == 0)):
            m.d.sync += vocabulary_id.eq(word.data)
        was_last = delay(m, ends_image, name="was_last")
        with m.If(valid | self.spoil):
            m.d.sync += good.eq(0)
        with m.Elif(was_last):
            m.d.sync += good.eq(crc.match_detected)

        patience = Signal(range(PATIENCE + 1))
        with m.If(self.spoil | valid & word.last):
            m.d.sync += patience.eq(SETTLING)
        with m.Elif(valid):
            m.d.sync += patience.eq(PATIENCE)
        with m.Elif(was_last):
            m.d.sync += patience.eq(SETTLING - 1)
        with m.Elif(patience != 0):
            m.d.sync += patience.eq(patience - 1)
        m.d.comb += [self.good.eq(good), self.busy.eq(valid | (patience != 0))]
        m.d.comb += self.vocabulary_id.eq(vocabulary_id)

        # Each table registers whether it is meant, so its number goes a clock ahead of the row.
        bits = Signal(len(self.write.data), reset_less=True)
        for number, low in enumerate(range(0, len(bits), 32)):
            with m.If(goes_on & (part == number)):
                m.d.sync += bits[low : low + 32].eq(word.data)
        is_table = (segment >= 2) & (segment != len(segments) - 1)
        m.d.comb += [
            self.write.valid.eq(delay(m, goes_on & ends_row & is_table, name="writes")),
            self.write.table.eq(delay(m, segment - 2, name="table")),
            self.write.row.eq(delay(m, row, 2, name="row")),
            self.write.data.eq(delay(m, bits, name="bits")),
        ]
        return m
