"""The AXI4-Lite registers. Programs are written against this map, so it may only grow."""

from typing import NamedTuple

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..lib.streams import delay
from .ports import ADDRESS_BITS, AXI_LITE

IDENTITY = int.from_bytes(b"TOKR", "big")
VERSION = 1

STATE = data.StructLayout({"tables_ready": 1, "loading": 1, "empty": 1})
COMMAND = data.StructLayout({"clear": 1, "load": 1})


class Register(NamedTuple):
    address: int
    bits: int
    meaning: str


REGISTERS = {
    "identity": Register(0x00, 32, f"0x{IDENTITY:08X}, which spells TOKR"),
    "version": Register(0x04, 32, f"of this map: {VERSION}"),
    "core_id": Register(0x08, 32, "of the logic; an image must have the same"),
    "vocabulary_id": Register(0x0C, 32, "of the tables in use, or 0 if there are none"),
    "state": Register(
        0x10, 32, "bit 0: tables ready; 1: an image is loading; 2: no document inside"
    ),
    "command": Register(0x14, 32, "write bit 0 to clear the counts, bit 1 to load from image_base"),
    "image_base": Register(0x18, 64, "the address of an image, for tables in external memory"),
    "documents": Register(0x20, 64, "packets sent"),
    "bytes": Register(0x28, 64, "bytes of text"),
    "ids": Register(0x30, 64, "token ids, with padding"),
    "invalid_utf8": Register(0x38, 64, "packets sent with status bit 0"),
    "limit_passed": Register(0x40, 64, "packets sent with status bit 1"),
    "truncated": Register(0x48, 64, "packets sent with status bit 2"),
    "bad_id_or_table": Register(0x50, 64, "packets sent with status bit 3"),
}
STATUS_COUNTS = ["invalid_utf8", "limit_passed", "truncated", "bad_id_or_table"]
"""By status bit."""
COUNTS = ["documents", "bytes", "ids", *STATUS_COUNTS]


class Registers(wiring.Component):
    """Reading the low word of 64 bits keeps the high word, for a read of it that comes next.

    Members
        bus: from the host. events: what to add to each of `COUNTS`, in one bit or as many
        as `steps` says. load: an image's address.
    """

    def __init__(self, core_id: int, *, has_base: bool, steps: dict[str, int]) -> None:
        self._core_id, self._has_base = core_id, has_base
        super().__init__(
            {
                "bus": In(AXI_LITE),
                "vocabulary_id": In(32),
                "state": In(STATE),
                "events": In(data.StructLayout(dict.fromkeys(COUNTS, 1) | steps)),
                "load": Out(stream.Signature(64)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        clears = self._write(m)
        values = {
            "identity": IDENTITY,
            "version": VERSION,
            "core_id": self._core_id,
            "vocabulary_id": Mux(self.state.tables_ready, self.vocabulary_id, 0),
            "state": self.state,
            "image_base": self.load.p,
        }
        events = delay(m, self.events, name="events", reset=True)
        for name in COUNTS:
            values[name] = count = Signal(64, name=name)
            with m.If(clears):
                m.d.sync += count.eq(0)
            with m.Else():
                m.d.sync += count.eq(count + events[name])

        ar, r = self.bus.ar, self.bus.r
        kept = Signal(32)
        kept_at = Signal(ADDRESS_BITS - 2)
        whole = Signal(64)
        word = Signal(32)
        with m.Switch(ar.p.addr[2:]):
            for name, value in values.items():
                address, bits, _ = REGISTERS[name]
                with m.Case(address >> 2):
                    m.d.comb += [whole.eq(value), word.eq(value)]
                if bits == 64:
                    with m.Case((address >> 2) + 1):
                        m.d.comb += word.eq(Mux(kept_at == ar.p.addr[2:], kept, value[32:]))
        m.d.comb += ar.ready.eq(~r.valid)
        with m.If(r.ready):
            m.d.sync += r.valid.eq(0)
        with m.If(ar.valid & ar.ready):
            m.d.sync += [
                r.valid.eq(1),
                r.p.data.eq(word),
                kept.eq(whole[32:]),
                kept_at.eq(ar.p.addr[2:] + 1),
            ]
        return m

    def _write(self, m: Module) -> Value:
        """Gives whether the counts are to be cleared."""
        aw, w, b = self.bus.aw, self.bus.w, self.bus.b
        writes = Signal()
        clears = Signal()
        m.d.sync += [writes.eq(aw.valid & w.valid & ~writes & ~b.valid), clears.eq(0)]
        m.d.comb += [aw.ready.eq(writes), w.ready.eq(writes)]
        m.d.sync += b.valid.eq(writes | b.valid & ~b.ready)
        with m.If(self.load.ready):
            m.d.sync += self.load.valid.eq(0)
        with m.If(writes & (aw.p.addr[2:] == REGISTERS["command"].address >> 2) & w.p.strb[0]):
            command = COMMAND(w.p.data[: COMMAND.size])
            m.d.sync += clears.eq(command.clear)
            with m.If(command.load & self._has_base):
                m.d.sync += self.load.valid.eq(1)
        for byte in range(8 * self._has_base):
            is_meant = aw.p.addr[2:] == (REGISTERS["image_base"].address + byte) >> 2
            with m.If(writes & is_meant & w.p.strb[byte % 4]):
                m.d.sync += self.load.p.word_select(byte, 8).eq(w.p.data.word_select(byte % 4, 8))
        return clears
