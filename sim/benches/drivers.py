"""What the cocotb benches put around a module. Their framing is their own, as a second opinion."""

import json
import os
import random
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiRamRead,
    AxiReadBus,
    AxiStreamBus,
    AxiStreamFrame,
    AxiStreamSink,
    AxiStreamSource,
)

from ...golden.finish import BAD_ID, LIMIT_PASSED, MORE_WINDOWS
from ...hdl.config import Build
from ...hdl.shell.flash import verifying_clocks
from ...hdl.shell.in_band import ID_FIELD_BITS
from ...hdl.shell.registers import REGISTERS
from ...hdl.tops import Bus
from ..backends.verilog import BASE

PERIOD_NS = 10
PADDING_BIT, TYPE_ID_BIT, WORD_BIT, START_BIT, END_BIT = 8, 9, 10, 16, 48
CLOCKS_A_BYTE = 1000
AFTERWARD = 200


@cache
def job() -> dict[str, Any]:
    """The `vectors`; and of a top module its `build`, its `ids`, and its buses `i` and `o`.

    A vector has the words and the options of each packet that is `sent`, the `packets` that must
    come back, and whether it may be `past_limit`.
    """
    return dict(json.loads(Path(os.environ["TOKRTL_JOB"]).read_text()))


def described(vector: dict[str, Any]) -> str:
    """For a message. Words that could be bytes are shown as those."""
    packets = (words for words, _ in vector["sent"])
    return " | ".join(repr(bytes(one) if max(one, default=0) < 256 else one) for one in packets)


def _pauses() -> Iterator[bool]:
    """Pauses in bursts of any length, so that buffers both fill and drain."""
    while True:
        yield from [False] * random.choice((1, 1, 2, 5, 30))
        yield from [True] * random.choice((1, 1, 2, 5, 30))


class Beat(NamedTuple):
    """On the way in. `keep` has a bit for each byte."""

    data: bytes
    keep: list[int]
    user: int
    tag: int
    last: bool


class Received(NamedTuple):
    """A packet: each beat's data, `tkeep` and `tuser`, as they are out of band; and the status."""

    words: list[int]
    keeps: list[int]
    users: list[int]
    status: int


class Bench:
    """A source and a sink around a module, and a check that its output keeps the stream rules."""

    def __init__(self, clock: Any, source: Any, sink: Any, *, gaps: bool, stalls: bool) -> None:
        self.clock, self.source, self.sink = clock, source, sink
        Clock(clock, PERIOD_NS, unit="ns").start(start_high=False)
        for end, pauses in ((source, gaps), (sink, stalls)):
            end.log.setLevel("WARNING")
            if pauses:
                end.set_pause_generator(_pauses())

    async def hold_steady(self, valid: Any, ready: Any, payload: list[Any], in_reset: Any) -> None:
        offered = None
        while True:
            if offered is None and not valid.value:  # so that a long wait costs no Python
                await valid.value_change
            await RisingEdge(self.clock)
            now = [int(signal.value) for signal in payload] if valid.value else None
            assert offered is None or now == offered or in_reset(), "a stalled beat changed"
            offered = None if ready.value or in_reset() else now

    async def receive(self, size: int, **options: Any) -> Any:
        patience = (size + 100) * CLOCKS_A_BYTE * PERIOD_NS
        return await with_timeout(self.sink.recv(**options), patience, "ns")

    async def expect_silence(self) -> None:
        self.sink.clear_pause_generator()
        self.sink.pause = False
        await ClockCycles(self.clock, AFTERWARD)
        assert self.sink.empty() and not self.sink.active, "more came out than went in"


class Memory(AxiRamRead):
    """It can be told to answer one read with an error."""

    _good_reads = -1

    def fail_after(self, reads: int) -> None:
        self._good_reads = reads

    async def _read(self, address: int, length: int) -> Any:
        self._good_reads -= 1
        if self._good_reads == -1:
            raise OSError("a fault, on purpose")
        return await super()._read(address, length)


class Tables:
    """Gives images to a core: as words, or as an address in memory."""

    def __init__(self, dut: Any, reset: dict[str, Any], registers: Any, *, pauses: bool) -> None:
        self.image = Path("image").read_bytes()
        self._clock, self._registers = dut.aclk, registers
        self._source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis_image"), **reset)
        self._source.log.setLevel("ERROR")
        self.memory: Any = None
        if hasattr(dut, "m_axi_araddr"):
            self.memory = Memory(AxiReadBus.from_prefix(dut, "m_axi"), size=1 << 62, **reset)
            self.memory.log.setLevel("ERROR")
            self.memory.write(BASE, self.image)
            for channel in (self.memory.ar_channel, self.memory.r_channel) * pauses:
                channel.set_pause_generator(_pauses())

    async def begin(self, image: bytes) -> None:
        if not self.memory:
            self._source.send_nowait(image)
            return
        # A bad image lies elsewhere, as the core may still be reading the good one.
        base = BASE if image == self.image else BASE // 2 // 128 * 128
        self.memory.write(base, image.ljust(len(self.image), b"\0"))
        if self._registers and random.random() < 0.5:
            await self._registers.write_qword(REGISTERS["image_base"].address, base)
            await self._registers.write_dword(REGISTERS["command"].address, 0b10)
        else:
            self._source.send_nowait(base.to_bytes(8, "little"))

    async def load(self, image: bytes) -> None:
        """Returns once documents that are sent will come after the image."""
        await self.begin(image)
        await self._source.wait()


class CoreBench(Bench):
    def __init__(self, dut: Any, *, gaps: bool, stalls: bool) -> None:
        options = {name: value for name, value in job()["build"].items() if value is not None}
        self.dut, self.gaps, self.build = dut, gaps, Build(**options)
        self.i, self.o = Bus(*job()["i"]), Bus(*job()["o"])
        # A core that has verified its flash is left running, from one test to the next.
        self._is_running = self.build.uses_flash and dut.tables_ready.value == 1
        dut.aresetn.value = int(self._is_running)
        if self.build.uses_flash:
            dut.unplugged.value = 0
        reset = {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False}
        source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), **reset)
        sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), **reset)
        super().__init__(dut.aclk, source, sink, gaps=gaps, stalls=stalls)
        self.registers: Any = None
        if self.build.registers:
            self.registers = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), **reset)
        if self.build.loads:
            self.tables = Tables(dut, reset, self.registers, pauses=stalls)
        if self.build.uses_axi:  # a memory that is not reset must see no read withdrawn
            read = [dut.m_axi_arid, dut.m_axi_araddr, dut.m_axi_arlen]
            steady = self.hold_steady(dut.m_axi_arvalid, dut.m_axi_arready, read, lambda: False)
            cocotb.start_soon(steady)
        self._tags: deque[int] = deque()
        self.words_in = self.words_out = 0
        self.statuses: list[int] = []
        image_bytes = Path("image").stat().st_size
        self._slack = image_bytes // 100
        if self.build.uses_flash:
            self._slack = verifying_clocks(image_bytes) // CLOCKS_A_BYTE + 10_000
        payload = [dut.m_axis_tdata, dut.m_axis_tkeep, dut.m_axis_tlast, dut.m_axis_tuser]
        cocotb.start_soon(
            self.hold_steady(
                dut.m_axis_tvalid, dut.m_axis_tready, payload, lambda: not dut.aresetn.value
            )
        )

    async def start(self) -> None:
        """Tables outlive a reset, and so a test, so most tests find them loaded."""
        if not self._is_running:
            await self.reset()
        if self.build.loads and not self.dut.tables_ready.value:
            await self.tables.load(self.tables.image)
            await with_timeout(RisingEdge(self.dut.tables_ready), 10**9, "ns")

    async def reset(self) -> None:
        self.source.clear()
        self.dut.aresetn.value = 0
        await RisingEdge(self.clock)
        self.dut.aresetn.value = 1
        self.sink.clear()
        self._tags.clear()

    def send(self, vector: dict[str, Any]) -> None:
        tag = random.getrandbits(self.build.tag_bits)
        self.send_beats(self.beats_of(vector, tag), answered=[tag])

    def beats_of(self, vector: dict[str, Any], tag: int) -> list[Beat]:
        return [beat for packet in vector["sent"] for beat in self._packet(*packet, tag=tag)]

    def _packet(self, words: Iterable[int], options: int, *, tag: int) -> list[Beat]:
        size = self.i.word_bytes
        if self.i.unit == "ids" and self.build.in_band:  # the bits of an id's flags do not count
            words = [word | random.randrange(4) << ID_FIELD_BITS for word in words]
        in_a_beat = self.source.byte_lanes // size
        sent = [(word, 1) for word in words]
        self.words_in += len(sent)
        for _ in range(random.randrange(4) if self.gaps else 0):
            sent.insert(random.choice((0, len(sent) // 2, len(sent))), (random.randrange(256), 0))
        if self.build.in_band:
            empty = [(random.randrange(256), 0)] * in_a_beat * random.randrange(1 + self.gaps)
            header = [(options, 1), *[(random.randrange(256), 1)] * (in_a_beat - 1)]
            sent, options = [*empty, *header, *sent], random.randrange(256)
        sent += [(0, 0)] * (-len(sent) % in_a_beat if sent else in_a_beat)
        return [
            Beat(
                data=b"".join(word.to_bytes(size, "little") for word, _ in sent[n : n + in_a_beat]),
                keep=[keep for _, keep in sent[n : n + in_a_beat] for _ in range(size)],
                user=options ^ 0x7F if n else options,  # only the first beat's options count
                tag=tag,
                last=n + in_a_beat == len(sent),
            )
            for n in range(0, len(sent), in_a_beat)
        ]

    def send_beats(self, beats: Iterable[Beat], *, answered: Iterable[int]) -> None:
        """They end with `tlast`. `answered` has the tag of each answer that is due, in order."""
        self._tags += answered
        frame: list[Beat] = []
        for beat in beats:
            frame.append(beat)
            if beat.last:
                self.source.send_nowait(
                    AxiStreamFrame(
                        b"".join(one.data for one in frame),
                        tkeep=[keep for one in frame for keep in one.keep],
                        tuser=[one.user for one in frame for _ in one.data],
                        tid=[one.tag for one in frame for _ in one.data],
                    )
                )
                frame = []

    async def receive_answer(self, size: int) -> list[Received]:
        """A document's packets: one, or one for each window."""
        more = MORE_WINDOWS if self.o.has_windows else 0
        packets = [await self._receive_packet(size)]
        while packets[-1].status & more:
            packets.append(await self._receive_packet(size))
        self._tags.popleft()
        self.statuses.append(packets[-1].status)
        return packets

    async def _receive_packet(self, size: int) -> Received:
        frame = await self.receive(size + self._slack, compact=False)
        words, keeps, users = self._words_of(frame)
        assert not self.build.tag_bits or set(frame.tid) == {self._tags[0]}, "a wrong tag"
        if self.build.in_band:
            assert all(keeps) and not any(users), "something is not in band"
            packet = self._out_of_band(words)
        else:
            *earlier, status = (user & 0xFF for user in users)
            assert not any(earlier), "a status before the last beat"
            unused = range(WORD_BIT + 1 if self.o.has_offsets else WORD_BIT, START_BIT)
            assert not any(user >> bit & 1 for user in users for bit in unused), "a stray bit"
            packet = Received(words, keeps, users, status)
        self.words_out += sum(packet.words if self.o.is_count else packet.keeps)
        return packet

    def _words_of(self, frame: Any) -> tuple[list[int], list[int], list[int]]:
        """The data, `tkeep` and `tuser` of each word, as a bus of one word would have them."""
        size = self.o.word_bytes
        places = range(0, len(frame), size)
        words = [int.from_bytes(frame.tdata[n : n + size], "little") for n in places]
        keeps, users = list(frame.tkeep[::size]), list(frame.tuser[::size])
        if (in_a_beat := self.sink.byte_lanes // size) == 1:
            return words, keeps, users

        count, status = sum(keeps), users[-1] & 0xFF
        assert all(keeps[:count]) and len(keeps) - count <= in_a_beat, "a beat that is not full"
        assert not any(user & 0xFF for user in users[:-in_a_beat]), "a status before the last beat"
        parts = in_a_beat if self.o.has_user_for_each else 1
        bits = len(self.dut.m_axis_tuser) // parts
        shifts = (n % parts * bits for n in range(count))
        users = [
            user >> shift & (1 << bits) - 256 for user, shift in zip(users, shifts, strict=False)
        ]
        words, keeps = words[:count], keeps[:count]
        if not count or (self.o.ends_apart and not self.build.in_band):
            return [*words, 0], [*keeps, 0], [*users, status]
        assert len(frame) // size - count < in_a_beat, "an empty beat among ids"
        return words, keeps, [*users[:-1], users[-1] | status]

    def _out_of_band(self, sent: list[int]) -> Received:
        *words, status = sent
        spans = [0] * len(words)
        if self.o.has_offsets:
            pairs = zip(words[1::3], words[2::3], strict=True)
            words, spans = words[::3], [start << START_BIT | end << END_BIT for start, end in pairs]
        users = [
            (word >> 31) << PADDING_BIT | (word >> ID_FIELD_BITS & 1) << TYPE_ID_BIT | span
            for word, span in zip(words, spans, strict=True)
        ]
        words, keeps = [word & (1 << ID_FIELD_BITS) - 1 for word in words], [1] * len(words)
        if self.o.ends_apart or not words:
            return Received([*words, 0], [*keeps, 0], [*users, 0], status)
        return Received(words, keeps, users, status)

    async def expect(
        self, vector: dict[str, Any], *, may_fail: bool = False, flags: int = 0
    ) -> bool:
        """The status must have `flags` too. Gives whether it says that the tables were bad."""
        *earlier, last = vector["packets"]
        expected = [*earlier, last | {"status": last["status"] | flags}]
        size = sum(len(words) for words, _ in vector["sent"]) + len(expected[0]["words"])
        answer = await self.receive_answer(size)
        packets, status = list(map(self._fields_of, answer)), answer[-1].status
        if may_fail and status == BAD_ID and packets != expected:
            return True
        is_excused = status & LIMIT_PASSED and vector["past_limit"]
        assert packets == expected or is_excused, f"for {described(vector)}"
        return False

    def _fields_of(self, packet: Received) -> dict[str, Any]:
        """As `as_fields` gives them."""
        ids, keeps, users, status = packet
        if self.o.ends_apart:
            assert keeps == [1] * (len(keeps) - 1) + [0], "a wrong tkeep"
            return {"words": ids[:-1], "status": status}
        if not all(keeps):
            assert keeps == [0], "an empty beat among ids"
            ids = users = []
        fields: dict[str, Any] = {
            "words": ids,
            "status": status,
            "type_ids": [user >> TYPE_ID_BIT & 1 for user in users],
            "attention_mask": [~user >> PADDING_BIT & 1 for user in users],
        }
        if self.o.has_offsets:
            fields["offsets"] = [[u >> START_BIT & 0xFFFF_FFFF, u >> END_BIT] for u in users]
        if self.o.has_offsets and not self.build.in_band:
            fields["word_starts"] = [bool(user >> WORD_BIT & 1) for user in users]
        return fields

    async def check(self, vectors: list[dict[str, Any]]) -> None:
        for vector in vectors:
            self.send(vector)
        for vector in vectors:
            await self.expect(vector)

    async def refuses(self, vectors: list[dict[str, Any]]) -> None:
        for vector in vectors:
            self.send(vector)
        for _ in vectors:
            [(_, keeps, _, status)] = await self.receive_answer(0)
            assert (keeps, status) == ([0], BAD_ID), "a packet from tables that are not good"
        assert not self.dut.tables_ready.value
