"""Lanes with one merge table in banks, and with ids in rows."""

import random
import shutil

import pytest
from amaranth.sim import Simulator

import soak
import tokrtl
from support import PROSE, SMALL, exact, resealed, saved, tiny_wordpiece
from tokrtl.folder.manifest import Folder
from tokrtl.hdl.models.bpe import engine
from tokrtl.hdl.packing.banks import pack_for_lanes
from tokrtl.hdl.packing.merges import number_merges
from tokrtl.hdl.packing.store import ROM
from tokrtl.hdl.tables.banks import Banks
from tokrtl.run.inputs import design_of
from tokrtl.sim.backends.verilator import Verilator
from tokrtl.sim.design import Traffic
from tokrtl.sources.source import load_source

ICARUS = {"simulator": "icarus"}
TEMPLATE = {"type": "BertProcessing", "cls": ["S", 7], "sep": ["E", 8]}


@pytest.mark.parametrize(("banks", "served"), [([1] * 6, 20), ([0, 0, 1, 1, 2, 2], 60)])
def test_readers_of_one_bank_take_turns_and_others_do_not_wait(banks, served):
    merges = number_merges(ROM, "merges", tokrtl.load_spec(SMALL).model)
    table = Banks(pack_for_lanes(ROM, "merges", merges, lanes=4), len(banks))
    counts = [0] * len(banks)

    async def bench(ctx):
        for request, bank in zip(table.requests, banks, strict=True):
            ctx.set(request.valid, 1)
            ctx.set(request.p.bank, bank)
        await ctx.tick().repeat(table.latency)
        for _ in range(60):
            counts[:] = (n + ctx.get(r.valid) for n, r in zip(counts, table.responses, strict=True))
            await ctx.tick()

    simulator = Simulator(table)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert counts == [served] * len(banks)


@pytest.fixture(scope="module")
def four(core_of):
    options = {"lane_buffer": 512, "out_ids": 4, "tables": "load", "headroom": 30, "in_band": True}
    return core_of("four-lanes", SMALL, lanes=4, **options)


@pytest.mark.slow
@pytest.mark.xdist_group("wide")
def test_more_than_an_id_a_clock_in_any_script(four):
    for text in (PROSE, "Все люди рождаются ".encode(), "人人生而自由，".encode()):
        result = exact(four, [text * (30_000 // len(text))])
        assert (result.bytes_per_clock > 3, result.ids > result.clocks) == (True, True)


@pytest.mark.slow
@pytest.mark.xdist_group("wide")
def test_stalls_say_what_the_lanes_wait_for(four):
    def worst(documents, **traffic):
        design = design_of(Folder.open(four))
        _, run = Verilator(Traffic(**traffic)).run(design, list(map(soak.Document, documents)))
        return max(run.lane_stalls, key=run.lane_stalls.get)

    assert worst([PROSE * 150], stalls=0.9) == "the output"
    assert worst([PROSE * 30], gaps=0.9) == "the dealer"
    assert worst([b"a " + b"the" * (30 + n % 7) for n in range(300)]) == "the shared unit"


@pytest.mark.slow
@pytest.mark.xdist_group("wide")
def test_a_long_fragment_that_comes_again_costs_little(four):
    again = exact(four, ["a " + "-" * 70 + "+"] * 300)
    new = exact(four, ["a " + "the" * (23 + n % 3) for n in range(300)])
    assert again.bytes_per_clock > 5 * new.bytes_per_clock


@pytest.mark.slow
@pytest.mark.xdist_group("wide")
def test_so_do_rulers_of_every_length(four):
    rng = random.Random(1)
    rulers = [rng.choice(["a", "a "]) + "-" * rng.randrange(65, 128) for _ in range(400)]
    new = exact(four, ["a " + "the" * (23 + n % 3) for n in range(300)])
    assert exact(four, rulers).bytes_per_clock > 3 * new.bytes_per_clock


@pytest.mark.slow
def test_a_lane_with_a_unit_of_its_own_also_replays(monkeypatch, tmp_path):
    monkeypatch.setattr(engine, "LANES_A_UNIT", 2)
    tokrtl.generate(SMALL, tmp_path, lanes=3, lane_buffer=256, fragment_length=16)
    again = exact(tmp_path, ["a " + "the" * 7] * 200)
    new = exact(tmp_path, ["a " + "the" * (7 + n % 7) for n in range(200)])
    assert again.bytes_per_clock > 3 * new.bytes_per_clock
    exact(tmp_path, [f"{'the' * n} {'-' * n}{'x' * n}" for n in range(0, 150, 7)], stalls=0.6)


@pytest.mark.slow
@pytest.mark.xdist_group("wide")
@pytest.mark.parametrize("stalls", [0, 0.9])
def test_resets_and_long_fragments_in_every_lane(four, stalls):
    design, vocabulary = design_of(Folder.open(four)), load_source(four, {})
    events = soak.random_events(random.Random(3), ["the" * 30, "水、"], 100_000, pairs=False)
    counts, fault = soak.judge(design, vocabulary, Verilator(Traffic(stalls=stalls)), events)
    assert (fault, counts["resets"] > 1, counts["bytes"] > 9000) == (None, True, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"out_ids": 3, "max_length": 9, "pad": True, "pad_id": 3, "registers": True},
        {
            "out_ids": 4,
            "max_length": 13,
            "pairs": True,
            "pad": True,
            "pad_id": 3,
            "pad_side": "left",
        },
        {"out_ids": 3, "max_length": 10, "pairs": True, "truncate_side": "left", "in_band": True},
        {"out_ids": 2, "max_length": 9, "count_only": True},
    ],
    ids=["right", "pairs", "left", "count"],
)
def test_rows_are_truncated_wrapped_and_padded(options, tmp_path):
    source = saved(tiny_wordpiece(post_processor=TEMPLATE), tmp_path)
    tokrtl.generate(source, tmp_path / "core", lanes=2, lane_buffer=256, **options)
    rng = random.Random(1)
    texts = [" ".join(rng.choices(["a", "ab", "x", "?"], k=n)) for n in (*range(14), 40, 90)]
    pairs = [tuple(rng.sample(texts, 2)) for _ in range(25 * options.get("pairs", 0))]
    exact(tmp_path / "core", [*texts, *pairs], stalls=0.3, **ICARUS)


@pytest.mark.slow
def test_padding_leaves_in_rows_and_a_broken_row_is_found(tmp_path):
    padding = {"strategy": "BatchLongest", "direction": "Right", "pad_to_multiple_of": 70}
    padding |= {"pad_id": 3, "pad_type_id": 0, "pad_token": "x"}
    source, core = saved(tiny_wordpiece(padding=padding), tmp_path), tmp_path / "core"
    tokrtl.generate(source, core, lanes=2, lane_buffer=256, out_ids=8)
    result = exact(core, ["a " * n for n in (*[1] * 30, 69, 70, 71, 77)], **ICARUS)
    assert result.ids > 4 * result.clocks

    broken = shutil.copytree(core, tmp_path / "broken")
    pad = broken / "tokenizer_pad.v"
    pad.write_text(pad.read_text().replace("7'h45", "7'h44"))
    assert tokrtl.compare(resealed(broken), ["a"], **ICARUS).different == 1


@pytest.mark.slow
def test_many_lanes_skip_one_that_is_busy(tmp_path):
    """Every eighth document has no cut. Dealt in turn, they would all go to the same lane."""
    source = saved(tiny_wordpiece(), tmp_path)
    tokrtl.generate(source, tmp_path / "core", lanes=8, out_ids=8, profile="steady")
    documents = ["?" * (600 if n % 8 else 24_000) for n in range(8 * 80)]
    assert exact(tmp_path / "core", documents).bytes_per_clock > 7
    exact(tmp_path / "core", [*documents[:30], "", "a ab " * 9000], stalls=0.9, gaps=0.3)


@pytest.mark.slow
def test_a_space_is_dropped_where_the_tokenizer_puts_one_back(tmp_path):
    vocab = {token: n for n, token in enumerate(["<unk>", "▁", "a", "д", "▁a", "▁д", "▁▁"])}
    model = {"type": "BPE", "vocab": vocab, "unk_token": "<unk>"}
    model["merges"] = [["▁", "a"], ["▁", "д"], ["▁", "▁"]]
    steps = [{"type": "Prepend", "prepend": "▁"}]
    steps.append({"type": "Replace", "pattern": {"String": " "}, "content": "▁"})
    normalizer = {"type": "Sequence", "normalizers": steps}
    tokenizer = {"version": "1.0", "added_tokens": [], "normalizer": normalizer, "model": model}
    tokrtl.generate(saved(tokenizer, tmp_path), tmp_path / "core", lanes=2, lane_buffer=256)
    texts = ["aa a  " * 200, "дд д  " * 120]
    assert exact(tmp_path / "core", texts, **ICARUS).bytes_per_clock > 1.4
