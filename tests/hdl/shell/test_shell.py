"""In-band framing, tags, registers and the loader, under the cocotb benches; and dumps."""

import struct

import pytest

import tokrtl
from soak import Interruption, judge
from support import PROSE, SMALL, exact
from tokrtl import TokrtlError
from tokrtl.folder.manifest import Folder
from tokrtl.golden.document import Document
from tokrtl.run.inputs import design_of
from tokrtl.sim.backends.icarus import Icarus
from tokrtl.sim.benches.runner import _top_tests
from tokrtl.sim.design import Traffic
from tokrtl.sources.source import load_source

PADDING, TYPE = 1 << 31, 1 << 30


def failures(core):
    return {test.test: test.failure for test in tokrtl.simulate(core)}


@pytest.mark.slow
def test_the_benches_pass_in_band(in_band):
    results = failures(in_band)
    assert {
        "image_faults",
        "registers_count",
        "module_reset",
        "flows_that_interleave",
        "flows_past_their_limit_until_reset",
    } <= results.keys()
    assert set(results.values()) == {None}


@pytest.mark.parametrize(("version", "kinds"), [(2, []), (3, ["tags"]), (4, ["tags"])])
def test_a_stored_folder_gets_the_bench_for_what_it_did_with_tags(released, version, kinds):
    core = released(f"format_{version}_cores") / "wordpiece-lanes" / "core"
    tests = _top_tests(design_of(Folder.open(core)))
    assert [kind for kind in ("tags", "flows") if kind in tests] == kinds


@pytest.mark.slow
def test_the_benches_pass_with_external_tables(external):
    results = failures(external)
    assert {"memory_error", "memory_waits_in_reset"} <= results.keys()
    assert set(results.values()) == {None}


@pytest.mark.parametrize("latency", [1, 90])
def test_reads_from_before_a_reset_are_not_taken_for_later_ones(external, latency):
    """With the short latency, some answer comes in each clock around the reset."""
    design, vocabulary = design_of(Folder.open(external)), load_source(external, {})
    events = []
    for delay in range(24, 36):
        events += [
            Document(b"x x x x"),
            Interruption(b"", delay),
            Document(b"ab a"),
            Interruption(b"", 400),
        ]
    traffic = Traffic(memory_latency=latency)
    counts, fault = judge(design, vocabulary, Icarus(traffic), [*events, Document(b"a")])
    assert (fault, counts["documents"] > 12) == (None, True)


@pytest.mark.slow
def test_the_small_profile(tmp_path):
    tokrtl.generate(SMALL, tmp_path, profile="small")
    documents = [PROSE[:300], b"", b"=" * 70 + b"<|endoftext|>\xff a"]
    exact(tmp_path, documents, stalls=0.3, simulator="icarus")


def test_amaranths_simulator_runs_a_core_with_options_as_a_plain_one(in_band):
    assert exact(in_band, ["ab x"], simulator="amaranth").ids == 6


DOCUMENTS = ["ab", ("x", "a"), "", b"\xff"]
PACKETS = [
    [1, 2, *[3 | PADDING] * 4, 0],
    [3, 1 | TYPE, *[3 | PADDING] * 4, 0],
    [*[3 | PADDING] * 6, 0],
    [0, *[3 | PADDING] * 5, 1],
]


def check_dump(core, packets, folder):
    words = [word for packet in packets for word in packet]
    (folder / "dump").write_bytes(struct.pack(f"<{len(words)}I", *words))
    result = tokrtl.compare(core, DOCUMENTS, captured=folder / "dump")
    return [difference.document for difference in result.differences], result.flagged


@pytest.mark.parametrize(
    ("packets", "different", "flagged"),
    [
        (PACKETS, [], 0),
        ([PACKETS[0], [3, 1, *PACKETS[1][2:]], *PACKETS[2:]], [1], 0),
        ([PACKETS[0][1:], *PACKETS[1:]], [0], 0),
        ([[1, 1, 2], *PACKETS[1:]], [0], 1),
        ([[8]] * 4, [0, 1, 2], 4),
        (PACKETS[:2], [2, 3], 0),
        ([*PACKETS, [0]], [3], 0),
    ],
    ids=["exact", "type id", "lost id", "false flag", "no tables", "short", "long"],
)
def test_a_captured_dump(packets, different, flagged, in_band, tmp_path):
    assert check_dump(in_band, packets, tmp_path) == (different, flagged)


def test_a_dump_of_the_decoder(in_band, tmp_path):
    for dump, different in ((b"a ##b x x x x\0", 0), (b"a ##b x x x y\0", 1)):
        (tmp_path / "dump").write_bytes(dump)
        result = tokrtl.compare(in_band, ["ab"], captured=tmp_path / "dump", decoder=True)
        assert result.different == different


def test_dumps_that_cannot_be_read(in_band, small, tmp_path):
    for core, dump, cause in (
        (in_band, bytes(5), "5 bytes"),
        (in_band, b"1 0\n", "looks like text"),
        (small, bytes(4), "--in-band"),
    ):
        (tmp_path / "dump").write_bytes(dump)
        with pytest.raises(TokrtlError, match=cause):
            tokrtl.compare(core, ["a"], captured=tmp_path / "dump")
