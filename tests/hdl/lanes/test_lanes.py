"""Cores with lanes, and cores that only count."""

import random

import pytest

import random_tokenizers as random_
import soak
import tokrtl
from support import PROSE, SMALL, added_token, exact, saved, tiny_wordpiece
from tokrtl import TokrtlError
from tokrtl.folder.manifest import Folder
from tokrtl.run.inputs import design_of
from tokrtl.sim.backends.verilator import Verilator
from tokrtl.sim.design import Traffic
from tokrtl.sources.source import load_source

ICARUS = {"simulator": "icarus"}


@pytest.fixture(scope="module")
def three(core_of):
    return core_of("three-lanes", SMALL, lanes=3, lane_buffer=1024)


@pytest.mark.slow
@pytest.mark.xdist_group("lanes")
def test_three_lanes_take_three_bytes_a_clock_from_one_document_or_many(three):
    text = b"the there " * 6000
    assert exact(three, [text]).bytes_per_clock > 2.5
    assert exact(three, [text[:200]] * 300).bytes_per_clock > 2.5


@pytest.mark.slow
@pytest.mark.xdist_group("lanes")
@pytest.mark.parametrize("stalls", [0, 0.9])
def test_huge_and_hostile_documents_among_small_ones_only_delay_them(three, stalls):
    small = [PROSE[n : n + n % 50] for n in range(200)]
    documents = [*small, b"-" * 9000, *small, b"\xff" * 3000, *[b""] * 400, PROSE * 20, *small]
    assert exact(three, documents, gaps=stalls / 3, stalls=stalls).invalid_utf8 > 0


@pytest.mark.slow
@pytest.mark.xdist_group("lanes")
def test_a_reset_empties_every_lane(three):
    design, vocabulary = design_of(Folder.open(three)), load_source(three, {})
    events = soak.random_events(random.Random(2), ["<|endoftext|>"], 60_000, pairs=False)
    counts, fault = soak.judge(design, vocabulary, Verilator(Traffic(gaps=0.1, stalls=0.3)), events)
    assert (fault, counts["resets"] > 2, counts["bytes"] > 5000) == (None, True, True)


@pytest.mark.slow
def test_the_benches_pass_with_every_option(counting):
    tests = {test.test: test.failure for test in tokrtl.simulate(counting)}
    assert {"image_faults", "registers_count", "module_reset"} <= tests.keys()
    assert set(tests.values()) == {None}


@pytest.mark.slow
def test_an_image_says_whether_its_documents_may_be_cut(tmp_path):
    def with_token(text):
        return saved(tiny_wordpiece(added_tokens=[added_token(text)]), tmp_path)

    options = {"tables": "load", "lanes": 2, "lane_buffer": 256}
    tokrtl.generate(with_token("a-x"), tmp_path / "core", **options)
    documents = ["a x " * 150]
    cut = exact(tmp_path / "core", documents, **ICARUS)
    whole = exact(tmp_path / "core", documents, source=with_token("a x"), **ICARUS)
    assert (cut.ids, whole.ids, cut.clocks < 600 < whole.clocks) == (300, 150, True)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "seed"), [("wordpiece", 1), ("unigram", 2)])
def test_random_tokenizers_in_lanes(kind, seed, tmp_path):
    rng = random.Random(seed)
    _, options, special = random_.generated(rng, kind, tmp_path, lanes=2, lane_buffer=256)
    documents = random_.documents(rng, 15, special, pairs=options["pairs"])
    assert exact(tmp_path / "core", documents, gaps=0.2, **ICARUS).ids > 0


@pytest.mark.parametrize("simulator", ["icarus", "amaranth"])
def test_a_count_is_after_truncation_and_without_padding(tiny_of, simulator):
    core = tiny_of("count", count_only=True, pairs=True, max_length=6, pad=True, pad_id=3)
    documents = ["ab x", "", "x " * 9, ("a", "ab"), b"\xff"]
    packets = tokrtl.encode(core, documents, simulator=simulator).documents
    assert [(*p.ids, p.status) for p in packets] == [(3, 0), (0, 0), (6, 4), (3, 0), (1, 1)]
    assert exact(core, documents, stalls=0.5, simulator=simulator).ids == 13


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"lanes": 0}, "1 to 32"),
        ({"lanes": 2, "tables": "axi"}, "cannot go with"),
        ({"lanes": 2, "profile": "small"}, "cannot go with"),
        ({"lanes": 2, "lane_buffer": 8}, "256 to"),
        ({"lane_buffer": 512}, "add --lanes"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(TokrtlError, match=cause):
        tokrtl.inspect(SMALL, **options)
