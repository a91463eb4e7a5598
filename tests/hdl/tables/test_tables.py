import random

import numpy as np
import pytest
from amaranth.sim import Simulator

from tokrtl.constraints.families import ECP5, XILINX_7
from tokrtl.hdl.packing.contents import contents_in
from tokrtl.hdl.packing.paged import cheapest_pages, pack_codes
from tokrtl.hdl.packing.perfect_hash import pack_hash
from tokrtl.hdl.packing.sparse import pack_dense, pack_ranked
from tokrtl.hdl.packing.store import ROM, Store
from tokrtl.hdl.packing.words import pack_words
from tokrtl.hdl.tables.paged import PagedTable, RangeTable
from tokrtl.hdl.tables.perfect_hash import PerfectHash
from tokrtl.hdl.tables.searched import SearchedTable
from tokrtl.hdl.tables.sparse import RankedTable, sparse_table
from tokrtl.hdl.tables.words import word_table


def ask(table, keys):
    """The table's values, for a key a clock on each port. They must come after its latency."""
    values = []

    async def bench(context):
        for clock in range(len(keys) + table.latency):
            context.set(table.request.valid, clock < len(keys))
            context.set(table.request.p, [keys[clock % len(keys)]] * table.ports)
            *_, valid, ports = await context.tick().sample(table.response.valid, table.response.p)
            assert valid == (clock >= table.latency)
            if valid:
                [value] = set(ports)
                values.append(value)

    simulator = Simulator(table)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return values


@pytest.mark.parametrize(
    ("depth", "latency"), [(1, 2), (300, 2), (5000, 4), (16384, 2), (40000, 4)]
)
def test_rom(depth, latency):
    rng = random.Random(depth)
    words = [rng.getrandbits(19) for _ in range(depth)]
    keys = [0, depth - 1, *rng.choices(range(depth), k=100)]
    rom = word_table(pack_words(ROM, "rom", words, width=19, ports=2))
    assert ask(rom, keys) == [words[key] for key in keys]
    assert rom.latency == latency


@pytest.mark.parametrize("count", [0, 1, 2, 7, 125, 128, 700, 1023, 1024])
def test_perfect_hash_is_exact_for_every_key(count):
    rng = random.Random(count)
    entries = {key: rng.randrange(255) for key in rng.sample(range(1024), count)}
    table = PerfectHash(pack_hash(ROM, "hash", entries, key_bits=10, value_bits=8, miss=255))
    assert ask(table, range(1024)) == [entries.get(key, 255) for key in range(1024)]
    assert table.latency == 6


@pytest.mark.parametrize(("pack", "kind"), [(cheapest_pages, PagedTable), (pack_codes, RangeTable)])
def test_tables_over_code_points(pack, kind):
    values = np.zeros(0x110000, dtype=np.int64)
    values[65:91], values[0x4E00:0xA000], values[0x10FFFF] = 1, 2, 3
    keys = [0, 64, 65, 90, 91, 0x4DFF, 0x4E00, 0x9FFF, 0xA000, 0x10FFFE, 0x10FFFF, 0x1FFFFF]
    assert ask(kind(pack(ROM, "codes", values)), keys) == [0, 0, 1, 1, 0, 0, 2, 2, 0, 0, 3, 0]


def test_a_packed_rom_stores_each_distinct_bit_once():
    words = [bits | (bits & 1) * 0xF0 | 1 << 70 for bits in range(16)]
    rom = sparse_table(pack_dense(ROM, "packed", words, width=72))
    assert ask(rom, range(16)) == words
    assert rom.contents[0].width == 4


def test_a_ranked_rom():
    rng = random.Random(1)
    entries = {key: rng.getrandbits(20) for key in [*range(16), *rng.sample(range(3000), 400)]}
    table = RankedTable(pack_ranked(ROM, "ranked", entries, width=20, depth=max(entries) + 1))
    assert ask(table, list(entries)) == list(entries.values())


@pytest.mark.parametrize(("depth", "width"), [(100, 9), (2300, 28), (5000, 31), (40_000, 15)])
@pytest.mark.parametrize("family", [ECP5, XILINX_7])
def test_a_rom_that_is_shaped_for_a_part(depth, width, family):
    rng = random.Random(1)
    words = [rng.getrandbits(width) for _ in range(depth)]
    plain, shaped = (
        pack_words(store, "rom", words, width=width) for store in (ROM, Store(family.blocks))
    )

    def blocks(packed):
        return sum(family.blocks.cost(len(one.words), one.width) for one in contents_in(packed))

    assert blocks(shaped) <= blocks(plain)
    if depth == 2300:
        keys = [0, depth - 1, *rng.sample(range(depth), 50)]
        assert ask(word_table(shaped), keys) == [words[key] for key in keys]


@pytest.mark.parametrize("runs", [1, 127, 300])
def test_a_search_finds_both_ends_of_every_run(runs):
    rng = random.Random(runs)
    starts = sorted(rng.sample(range(1, 5000), runs))
    values = np.searchsorted(starts, np.arange(6000), side="right") % 7
    table = SearchedTable(ROM, "runs", values)

    async def bench(context):
        for key in (0, 127, 128, *starts, *(start - 1 for start in starts), 5999, 6000, 0x10FFFF):
            context.set(table.request.p, [key])
            context.set(table.request.valid, 1)
            await context.tick()
            context.set(table.request.valid, 0)
            [value] = await context.tick().sample(table.response.p[0]).until(table.response.valid)
            assert value == (values[key] if key < len(values) else 0), key

    simulator = Simulator(table)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
