"""The cocotb benches. They run inside the simulator, on vectors that `runner` has written."""

import json
import os
import random
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource
from cocotbext.axi.stream import define_stream

from ..golden.finish import LIMIT_PASSED
from ..hdl.items import PADDING_BIT, TYPE_ID_BIT
from .beats import is_end, meaning

PERIOD_NS = 10
CLOCKS_A_BYTE = 400
AFTERWARD = 200

ItemBus, Item, ItemSource, ItemSink, _ = define_stream(
    "Item", signals=["payload", "valid", "ready"]
)


def _vectors() -> list[dict[str, Any]]:
    vectors: list[dict[str, Any]] = json.loads(Path(os.environ["TOKRTL_VECTORS"]).read_text())
    return vectors


def _text(vector: dict[str, Any]) -> bytes:
    return b" | ".join(map(bytes.fromhex, vector["halves"]))


def _pauses() -> Iterator[bool]:
    """Pauses in bursts of any length, so that buffers both fill and drain."""
    while True:
        yield from [False] * random.choice((1, 1, 2, 5, 30))
        yield from [True] * random.choice((1, 1, 2, 5, 30))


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


class CoreBench(Bench):
    def __init__(self, dut: Any, *, gaps: bool, stalls: bool) -> None:
        self.dut, self.gaps = dut, gaps
        dut.aresetn.value = 0
        reset = {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False}
        source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), **reset)
        sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), **reset)
        super().__init__(dut.aclk, source, sink, gaps=gaps, stalls=stalls)
        payload = [dut.m_axis_tdata, dut.m_axis_tkeep, dut.m_axis_tlast, dut.m_axis_tuser]
        cocotb.start_soon(
            self.hold_steady(
                dut.m_axis_tvalid, dut.m_axis_tready, payload, lambda: not dut.aresetn.value
            )
        )

    async def reset(self) -> None:
        self.source.clear()
        self.dut.aresetn.value = 0
        await RisingEdge(self.clock)
        self.dut.aresetn.value = 1
        self.sink.clear()

    def send(self, vector: dict[str, Any]) -> None:
        for half, options in zip(vector["halves"], vector["options"], strict=True):
            self.send_packet(bytes.fromhex(half), options)

    def send_packet(self, words: Iterable[int], options: int) -> None:
        size = self.source.byte_lanes
        beats = [(word, 1) for word in words]
        for _ in range(random.randrange(4) if self.gaps else 0):
            beats.insert(
                random.choice((0, len(beats) // 2, len(beats))), (random.randrange(256), 0)
            )
        data, keep = zip(*beats or [(0, 0)], strict=True)
        # Only the first beat's options count, so the others carry the opposite ones.
        user = [options] + [options ^ 0b111] * (len(data) - 1)
        lanes = {"tkeep": keep, "tuser": user}
        self.source.send_nowait(
            AxiStreamFrame(
                b"".join(word.to_bytes(size, "little") for word in data),
                **{
                    name: [v for v in values for _ in range(size)] for name, values in lanes.items()
                },
            )
        )

    async def expect(self, vector: dict[str, Any]) -> None:
        data, expected = _text(vector), vector["packet"]
        frame = await self.receive(len(data) + len(expected["ids"]), compact=False)
        users = frame.tuser[::4]
        *earlier, status = (user & ~(1 << PADDING_BIT | 1 << TYPE_ID_BIT) for user in users)
        assert not any(earlier), f"a status before the last beat, for {data!r}"
        if status & LIMIT_PASSED and vector["past_limit"]:
            return
        ids = [int.from_bytes(frame.tdata[n : n + 4], "little") for n in range(0, len(frame), 4)]
        if not all(frame.tkeep):
            assert list(frame.tkeep) == [0] * 4, f"an empty beat among ids, for {data!r}"
            ids = users = []
        packet = {
            "ids": ids,
            "status": status,
            "type_ids": [user >> TYPE_ID_BIT & 1 for user in users],
            "attention_mask": [~user >> PADDING_BIT & 1 for user in users],
        }
        assert packet == expected, f"for {data!r}"

    async def check(self, vectors: list[dict[str, Any]]) -> None:
        for vector in vectors:
            self.send(vector)
        for vector in vectors:
            await self.expect(vector)


class DecoderBench(CoreBench):
    def send(self, vector: dict[str, Any]) -> None:
        self.send_packet(vector["ids"], vector["keep_special"])

    async def expect(self, vector: dict[str, Any]) -> None:
        (text, status), about = vector["out"], f"for {vector['ids']}"
        frame = await self.receive(len(text) + len(vector["ids"]), compact=False)
        assert list(frame.tkeep) == [1] * (len(frame) - 1) + [0], f"a wrong tkeep, {about}"
        assert not any(frame.tuser[:-1]), f"a status before the last beat, {about}"
        if not (frame.tuser[-1] & LIMIT_PASSED and vector["past_limit"]):
            assert (bytes(frame.tdata[:-1]), frame.tuser[-1]) == (text.encode(), status), about


@cocotb.test()
@cocotb.parametrize(gaps=[False, True], stalls=[False, True])
async def core_documents(dut: Any, gaps: bool, stalls: bool) -> None:
    await _all_packets(CoreBench(dut, gaps=gaps, stalls=stalls))


@cocotb.test()
@cocotb.parametrize(gaps=[False, True], stalls=[False, True])
async def decoder_packets(dut: Any, gaps: bool, stalls: bool) -> None:
    await _all_packets(DecoderBench(dut, gaps=gaps, stalls=stalls))


@cocotb.test()
async def core_reset(dut: Any) -> None:
    await _resets(CoreBench(dut, gaps=False, stalls=False))


@cocotb.test()
async def decoder_reset(dut: Any) -> None:
    await _resets(DecoderBench(dut, gaps=False, stalls=False))


async def _all_packets(bench: CoreBench) -> None:
    await bench.reset()
    vectors = _vectors()
    await bench.check(random.sample(vectors, len(vectors)))
    await bench.expect_silence()


async def _resets(bench: CoreBench) -> None:
    """A reset of one clock, at any depth into the work, leaves an empty core that works."""
    await bench.reset()
    vectors = _vectors()
    for least in (1, 8, 20, 40, 70, 110, 160, 300):
        for vector in vectors[:-5:-1]:
            bench.send(vector)
        await ClockCycles(bench.clock, random.randrange(least, 2 * least))
        await bench.reset()
        await bench.check(random.sample(vectors[:-3], 2))
    await bench.check(vectors[-1:])
    await bench.expect_silence()


@cocotb.test()
@cocotb.parametrize(pauses=[False, True])
async def stage_items(dut: Any, pauses: bool) -> None:
    source = ItemSource(ItemBus.from_prefix(dut, "i_"), dut.clk, dut.rst)
    sink = ItemSink(ItemBus.from_prefix(dut, "o_"), dut.clk, dut.rst)
    bench = Bench(dut.clk, source, sink, gaps=pauses, stalls=pauses)
    dut.i__payload.value = 0
    dut.rst.value = 1
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0
    cocotb.start_soon(
        bench.hold_steady(dut.o__valid, dut.o__ready, [dut.o__payload], lambda: False)
    )

    vectors = _vectors()
    for vector in vectors:
        for payload in vector["inputs"]:
            source.send_nowait(Item(payload=payload))
    for vector in vectors:
        items: list[int] = []
        ends = sum(map(is_end, vector["outputs"]))
        while ends:
            items.append(int((await bench.receive(len(vector["inputs"]))).payload))
            ends -= is_end(items[-1])
        flagged = any(end.value & LIMIT_PASSED for end in meaning(filter(is_end, items)))
        if not (flagged and vector["past_limit"]):
            assert meaning(items) == meaning(vector["outputs"]), f"for {_text(vector)!r}"
    await bench.expect_silence()
