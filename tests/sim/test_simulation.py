import dataclasses
import itertools
import json
import shutil

import pytest

import tokrtl
from support import SAMPLE, SMALL, exact, ids_of, resealed
from tokrtl.golden import segment
from tokrtl.sim import framing
from tokrtl.sim.backends import verilator, verilog

TEXTS = [b"the merge<|endoftext|>", b"", b"bad \xff", "žluť 水".encode()]


def spoil(core, table, change):
    for path in core.glob(f"tokenizer_{table}*.mem"):
        words = path.read_text().split()
        path.write_text("".join(f"{change(int(word, 16)):0{len(word)}x}\n" for word in words))
    resealed(core)


def test_all_simulators_agree(small):
    results = [
        tokrtl.encode(small, TEXTS, simulator=s) for s in ("verilator", "icarus", "amaranth")
    ]
    spec = tokrtl.load_spec(SMALL)
    for result in results:
        assert [packet.ids for packet in result.documents] == [ids_of(spec, t) for t in TEXTS]
        assert [packet.status for packet in result.documents] == [0, 0, 1, 0]
        assert result.clocks == results[0].clocks


@pytest.mark.slow
@pytest.mark.parametrize(
    ("programs", "simulator", "notice"),
    [((), "amaranth", "Amaranth's simulator"), (("iverilog", "vvp"), "icarus", "using Icarus")],
)
def test_falling_back_is_said(small, cli, tmp_path, programs, simulator, notice):
    for program in programs:
        (tmp_path / program).symlink_to(shutil.which(program))
    result = cli("compare", small, "--text", "the text", "--json", PATH=str(tmp_path))
    assert (result.returncode, json.loads(result.stdout)["simulator"]) == (0, simulator)
    assert notice in result.stderr


def test_the_harness_is_built_once(small, monkeypatch):
    def refuse(command, here):
        raise AssertionError(f"{command[0]} was run")

    tokrtl.encode(small, ["a"], simulator="verilator")
    monkeypatch.setattr(verilator, "run_compiler", refuse)
    [packet] = tokrtl.encode(small, ["b"], simulator="verilator").documents
    assert packet.ids == ids_of(tokrtl.load_spec(SMALL), "b")
    monkeypatch.setenv("TOKRTL_CACHE", str(small / "no such cache"))
    with pytest.raises(AssertionError, match="verilator was run"):
        tokrtl.encode(small, ["b"], simulator="verilator")


def test_gaps_and_stalls_cost_clocks_and_nothing_else(small):
    steady, gaps, stalls = (
        exact(small, [SAMPLE.read_bytes()], **traffic)
        for traffic in ({}, {"gaps": 0.95}, {"stalls": 0.98})
    )
    assert min(gaps.clocks, stalls.clocks) > 2 * steady.clocks


@pytest.mark.parametrize(("table", "stage"), [("split_classes_leaf", "split"), ("ids", "bpe")])
def test_a_difference_shows_its_place_and_first_stage(copy, cli, table, stage):
    words = itertools.count()
    spoil(copy, table, lambda word: next(words) % 13)
    result = cli("compare", copy, "--text", "", "--text", "the text.Q--- ")
    assert result.returncode == 1
    assert "text 2: differs" in result.stdout
    assert "'the text.Q--- '" in result.stdout
    assert f"first stage that differs: {stage}\n" in result.stdout


def test_a_wrong_golden_model_is_caught_by_the_reference(small, monkeypatch):
    monkeypatch.setattr(segment, "_join_one_by_one", lambda symbols, model: list(symbols))
    [difference] = tokrtl.compare(small, ["the"]).differences
    assert (difference.got.tokens, difference.expected.tokens) == (["t", "h", "e"], ["t", "he"])
    assert (difference.expected.name, difference.stage) == ("reference", "bpe")


@pytest.mark.slow
def test_a_core_that_hangs_is_a_difference(copy):
    top = copy / "tokenizer.v"
    top.write_text(top.read_text().replace("packets_ready = m_axis_tready", "packets_ready = 1'b1"))
    top.write_text(top.read_text().replace("packets_valid && running", "1'b0"))
    [difference] = tokrtl.compare(copy, ["the"]).differences
    assert (difference.got.status, difference.stage) == (None, "packets")


@pytest.mark.slow
def test_benches_fail_where_the_hardware_is_broken(copy, cli):
    spoil(copy, "merges_slots", lambda word: word ^ 1)
    result = cli("sim", copy, "--json", "--waves")
    tests = json.loads(result.stdout)["tests"]
    assert result.returncode == 1
    assert {test["module"] for test in tests if test["failure"]} == {"tokenizer_bpe", "tokenizer"}
    assert (copy / "tokenizer_waves" / "tokenizer_bpe.fst").stat().st_size > 1000


@pytest.mark.slow
def test_the_reset_bench_fails_without_a_reset(copy):
    top = copy / "tokenizer.v"
    top.write_text(top.read_text().replace("rst <= !aresetn", "rst <= 1'b0"))
    failed = [dataclasses.astuple(test)[:2] for test in tokrtl.simulate(copy) if test.failure]
    assert failed == [("tokenizer", "module_reset")]


@pytest.mark.parametrize("core", ["small", "wordpiece", "unigram"])
@pytest.mark.parametrize("simulator", ["verilator", "icarus"])
def test_each_kind_of_model_in_each_simulator(core, simulator, request):
    folder = request.getfixturevalue(core)
    exact(folder, [*TEXTS, "ab x cab " * 9, "a" * 70], gaps=0.2, stalls=0.3, simulator=simulator)


@pytest.mark.slow
def test_a_damaged_simulator_is_built_again_whatever_the_temporary_folder(wordpiece, tmp_path, cli):
    (tmp_path / "a b").mkdir()
    places = {"TMPDIR": str(tmp_path / "a b"), "TOKRTL_CACHE": str(tmp_path / "cache")}
    for _ in range(2):
        result = cli("encode", wordpiece, "--text", "ab x", "--simulator", "verilator", **places)
        assert result.stdout == "1 2 3\n"
        [program] = (tmp_path / "cache").glob("harness-*")
        program.write_bytes(program.read_bytes()[:1000])


def test_a_document_of_many_chunks(small, monkeypatch):
    for module in (framing, verilog):
        monkeypatch.setattr(module, "CHUNK", 7)
    assert exact(small, [SAMPLE.read_bytes(), *TEXTS]).documents == 5
