"""The cocotb benches. They run inside the simulator, on vectors that `runner` has written."""

import random
from typing import Any

import cocotb
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge, with_timeout
from cocotbext.axi.stream import define_stream

from ...golden.finish import BAD_ID, LIMIT_PASSED, MORE_WINDOWS
from ...hdl.packing.image import HEADER
from ...hdl.shell.flows import MOST_UNFINISHED
from ...hdl.shell.registers import COUNTS, IDENTITY, REGISTERS
from ..items import is_end, meaning
from .drivers import Bench, CoreBench, described, job
from .flows import Flowing, Turn, beats_in, check_flows, expect_flag, in_random_turns, short_vectors

FLASH_VECTORS = 8
"""So many in each test, since a byte takes a thousand clocks."""

ItemBus, Item, ItemSource, ItemSink, _ = define_stream(
    "Item", signals=["payload", "valid", "ready"]
)


@cocotb.test()
@cocotb.parametrize(gaps=[False, True], stalls=[False, True])
async def module_packets(dut: Any, gaps: bool, stalls: bool) -> None:
    bench = CoreBench(dut, gaps=gaps, stalls=stalls)
    await bench.start()
    vectors = job()["vectors"]
    count = min(len(vectors), FLASH_VECTORS) if bench.build.uses_flash else len(vectors)
    await bench.check(random.sample(vectors, count))
    await bench.expect_silence()


@cocotb.test()
async def module_reset(dut: Any) -> None:
    """A reset of one clock, at any depth into the work, leaves an empty core that works."""
    bench = CoreBench(dut, gaps=False, stalls=False)
    await bench.start()
    vectors = job()["vectors"]
    for least in (1, 8, 20, 40, 70, 110, 160, 300):
        for vector in vectors[:-5:-1]:
            bench.send(vector)
        await ClockCycles(bench.clock, random.randrange(least, 2 * least))
        await bench.reset()
        await bench.check(random.sample(vectors[:-3], 2))
    await bench.check(vectors[-1:])
    await bench.expect_silence()


def ends_text(item: int) -> bool:
    """It is an end, and no other window follows."""
    return is_end(item) and not meaning([item])[0].value & MORE_WINDOWS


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

    vectors = job()["vectors"]
    for vector in vectors:
        for payload in vector["inputs"]:
            source.send_nowait(Item(payload=payload))
    for vector in vectors:
        items: list[int] = []
        ends = sum(map(ends_text, vector["outputs"]))
        while ends:
            items.append(int((await bench.receive(len(vector["inputs"]))).payload))
            ends -= ends_text(items[-1])
        flagged = any(end.value & LIMIT_PASSED for end in meaning(filter(is_end, items)))
        if not (flagged and vector["past_limit"]):
            assert meaning(items) == meaning(vector["outputs"]), f"for {described(vector)}"
    await bench.expect_silence()


async def _started(dut: Any, *, rough: bool = False) -> tuple[CoreBench, list[dict[str, Any]]]:
    """A bench that is ready, and a few vectors that give output."""
    bench = CoreBench(dut, gaps=rough, stalls=rough)
    await bench.start()
    return bench, job()["vectors"][-6:]


@cocotb.test()
async def image_faults(dut: Any) -> None:
    """After each bad image every packet says so, and then a good one brings the core back."""
    bench, vectors = await _started(dut)
    good, tables = bench.tables.image, bench.tables

    def changed(at: int) -> bytes:
        return good[:at] + bytes([good[at] ^ 1 << random.randrange(8)]) + good[at + 1 :]

    short = 4 * random.randrange(4, min(len(good) // 4, 400))
    damaged = changed(random.randrange(HEADER.size, len(good)))
    for image in (good[:short], changed(3)[:short], changed(5)[:short], damaged):
        await tables.load(image)
        await bench.refuses(vectors[:2])
    await tables.begin(good)
    await ClockCycles(bench.clock, 100)
    await bench.reset()
    await bench.refuses(vectors[:2])

    await tables.load(good)
    await bench.check(vectors)
    await bench.expect_silence()


@cocotb.test()
async def image_between_documents(dut: Any) -> None:
    """An image waits for the documents inside, which keep the old tables."""
    bench, vectors = await _started(dut, rough=True)
    for vector in vectors:
        bench.send(vector)
    await bench.source.wait()
    loading = cocotb.start_soon(bench.tables.load(bench.tables.image[:256]))
    for vector in vectors:
        await bench.expect(vector)
    await loading
    await bench.refuses(vectors[:1])


@cocotb.test()
async def memory_error(dut: Any) -> None:
    """Each packet is right or says that it is not, whether the error is in a look-up or a load."""
    bench, vectors = await _started(dut, rough=True)
    bench.tables.memory.fail_after(random.randrange(3))
    vectors = job()["vectors"]
    for vector in vectors:
        bench.send(vector)
    failed = [await bench.expect(vector, may_fail=True) for vector in vectors]
    await bench.refuses(vectors[:1])
    assert any(failed)
    bench.tables.memory.fail_after(random.randrange(8))
    await bench.tables.load(bench.tables.image)
    await bench.refuses(vectors[:1])
    await bench.tables.load(bench.tables.image)
    await bench.check(vectors[-6:])
    await bench.expect_silence()


@cocotb.test()
async def memory_waits_in_reset(dut: Any) -> None:
    """A read that waits for `arready` stays through a reset, and its answer is then dropped."""
    bench, vectors = await _started(dut)
    for _ in range(3):
        bench.tables.memory.ar_channel.pause = True
        await ClockCycles(bench.clock, 3)
        for vector in job()["vectors"]:
            bench.send(vector)
        await with_timeout(RisingEdge(dut.m_axi_arvalid), 1, "ms")
        await ClockCycles(bench.clock, random.randrange(1, 9))
        await bench.reset()
        await ClockCycles(bench.clock, random.randrange(1, 9))
        assert dut.m_axi_arvalid.value, "a read was withdrawn"
        bench.tables.memory.ar_channel.pause = False
        await bench.check(vectors[:3])


@cocotb.test()
async def flash_faults(dut: Any) -> None:
    """With no flash every packet says so. A reset brings the core back, even in a read."""
    bench, _ = await _started(dut)
    vectors = job()["vectors"][2:5]
    dut.unplugged.value = 1
    await bench.reset()
    await bench.refuses(vectors)

    dut.unplugged.value = 0
    await bench.reset()
    await with_timeout(FallingEdge(dut.flash_cs_n), 1, "ms")  # to wake it
    await with_timeout(FallingEdge(dut.flash_cs_n), 1, "ms")
    await ClockCycles(bench.clock, random.randrange(1, 200))
    await bench.reset()
    await bench.check(vectors)
    await bench.expect_silence()


@cocotb.test()
async def tags_that_change(dut: Any) -> None:
    """In a folder of format 3 or 4, a packet whose tag changes stays one, and is flagged."""
    bench, vectors = await _started(dut, rough=True)
    long = max(vectors, key=lambda vector: len(str(vector)))
    for _ in range(3):
        *beats, last = bench.beats_of(long, 0)
        bench.send_beats([*beats, last._replace(tag=1)], answered=[0])
        bench.send(vectors[0])
        status = (await bench.receive_answer(len(str(long))))[-1].status
        assert status & LIMIT_PASSED, "two flows were mixed with no flag"
        await bench.expect(vectors[0])


@cocotb.test()
async def flows_that_interleave(dut: Any) -> None:
    """Each document gets one answer. It is flagged if it was interrupted, or has interrupted."""
    bench, _ = await _started(dut, rough=True)
    count = FLASH_VECTORS // 2 if bench.build.uses_flash else 10
    tags = [random.getrandbits(bench.build.tag_bits) for _ in range(2)]
    tags.append(tags[0] ^ 1 << bench.build.tag_bits - 1)
    documents = [Flowing(bench, vector, random.choice(tags)) for vector in short_vectors(count)]
    await check_flows(bench, in_random_turns(documents))
    await bench.check(job()["vectors"][1:3])
    await bench.expect_silence()


@cocotb.test()
async def flows_past_their_limit_until_reset(dut: Any) -> None:
    """With one unfinished flow too many, the core flags every document."""
    bench, _ = await _started(dut)
    of_several_beats = (v for v in job()["vectors"] if len(bench.beats_of(v, 0)) > 1)
    vector = min(of_several_beats, key=lambda vector: len(str(vector)))

    def all_begun_at_once(flows: int) -> list[Turn]:
        documents = [Flowing(bench, vector, tag) for tag in range(flows)]
        return [(one, 1) for one in documents] + [(one, len(one.beats) - 1) for one in documents]

    await check_flows(bench, all_begun_at_once(min(MOST_UNFINISHED, 1 << bench.build.tag_bits)))
    await bench.check([vector])
    if 1 << bench.build.tag_bits > MOST_UNFINISHED:
        flows = MOST_UNFINISHED + 1
        # The core has no note of the last flow, so its rest is a document of its own.
        bench.send_beats(beats_in(all_begun_at_once(flows)), answered=[*range(flows), flows - 1])
        bench.send_beats(bench.beats_of(vector, 0), answered=[0])
        for _ in range(flows + 1):
            await expect_flag(bench)
        await bench.expect(vector, flags=LIMIT_PASSED)
        await bench.reset()
        await bench.check([vector])
    await bench.expect_silence()


@cocotb.test()
async def registers_count(dut: Any) -> None:
    bench, _ = await _started(dut, rough=True)
    registers = bench.registers
    if bench.build.uses_flash:  # it has had no reset since the last test
        await registers.write_dword(REGISTERS["command"].address, 1)
    await bench.check(job()["vectors"][: FLASH_VECTORS if bench.build.uses_flash else None])

    async def read(name: str) -> int:
        address, bits, _ = REGISTERS[name]
        return int.from_bytes(await registers.read(address, bits // 8), "little")

    assert [await read(name) for name in ("identity", "core_id", "vocabulary_id", "state")] == [
        IDENTITY,
        *job()["ids"],
        0b101,
    ]
    words = {bench.o.unit: bench.words_out, bench.i.unit: bench.words_in}
    text, ids = words.get("bytes", 0), words.get("ids", 0)
    flags = [
        sum(status >> bit & 1 for status in bench.statuses) for bit in range(BAD_ID.bit_length())
    ]
    assert [await read(name) for name in COUNTS] == [len(bench.statuses), text, ids, *flags]
    await registers.write_dword(REGISTERS["command"].address, 1)
    assert {await read(name) for name in COUNTS} == {0}
