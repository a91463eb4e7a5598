"""Cores with a cache of words."""

import json
import random
from itertools import product
from string import ascii_lowercase

import pytest

import soak
import tokrtl
from support import SMALL, added_token, exact, saved, tiny_wordpiece
from tokrtl import TokrtlError
from tokrtl.folder.image import image_of, other_vocabulary
from tokrtl.folder.manifest import Folder
from tokrtl.golden.document import Document
from tokrtl.run.inputs import design_of
from tokrtl.sim.backends.icarus import Icarus
from tokrtl.sim.backends.verilator import Verilator
from tokrtl.sim.backends.verilog import Load, Reset
from tokrtl.sim.design import Traffic
from tokrtl.sources.source import load_source

ICARUS = {"simulator": "icarus"}
IN_ONE_GROUP = pytest.mark.xdist_group("words")


@pytest.fixture(scope="module")
def two_lanes(core_of):
    """Its entries are so few that they are fought over."""
    return core_of("cached-lanes", SMALL, lanes=2, word_cache=16, out_ids=4, lane_buffer=512)


@pytest.fixture(scope="module")
def four_lanes(core_of):
    """Two fronts with two lanes each, and one unit for long fragments."""
    options = {"word_cache": 16, "out_ids": 4, "lane_buffer": 512, "fragment_length": 16}
    return core_of("paired-lanes", SMALL, lanes=4, **options)


@pytest.fixture(scope="module", params=["two_lanes", "four_lanes"])
def lanes(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def one_lane(core_of, tmp_path_factory):
    special = added_token("<a>", special=True)
    source = saved(tiny_wordpiece(added_tokens=[special]), tmp_path_factory.mktemp("words"))
    return core_of("cached", source, word_cache=8, tables="load", out_ids=2)


def words_of(core, documents, **options):
    return tokrtl.encode(core, documents, **options).words


@pytest.mark.slow
@IN_ONE_GROUP
def test_a_hit_takes_one_clock_of_its_lane(two_lanes):
    text = b" the there" * 6000
    assert exact(two_lanes, [text]).bytes_per_clock > 6
    assert words_of(two_lanes, [text])["hit"] > 11_500


@pytest.mark.slow
@IN_ONE_GROUP
def test_text_in_which_no_word_comes_twice_is_hardly_slowed(lanes):
    words = ["".join(letters) for letters in product(ascii_lowercase, repeat=3)]
    random.Random(1).shuffle(words)
    assert exact(lanes, [" ".join(words)]).bytes_per_clock > 0.95 * Folder.open(lanes).build.lanes


@pytest.mark.slow
@IN_ONE_GROUP
@pytest.mark.parametrize("stalls", [0, 0.8])
def test_words_that_are_nearly_equal_change_no_id(lanes, stalls):
    stems = [b" a", b" the", b" thethethet", b" thethethethe"]
    ends = [b"", b"t", b"d", b"\0", b"\0\0", b"\xff", b"\xfe", b"\xc3", b"\xc3\xa9"]
    rng, documents = random.Random(1), []
    for stem in stems * 20:
        near = [stem + end for end in rng.sample(ends, 3)] + [rng.choice(ends) + stem[1:]]
        documents += [b" a".join(rng.choices(near, k=rng.choice([1, 1, 60])))] * 2
    assert exact(lanes, documents, gaps=stalls / 2, stalls=stalls).invalid_utf8 > 0
    assert words_of(lanes, documents)["hit"] > 1000


@pytest.mark.slow
@IN_ONE_GROUP
def test_resets_options_and_bad_bytes_at_random(lanes):
    design, vocabulary = design_of(Folder.open(lanes)), load_source(lanes, {})
    special = ["<|endoftext|>"]
    events = soak.random_events(random.Random(2), special, 100_000, pairs=False, repeats=True)
    counts, fault = soak.judge(design, vocabulary, Verilator(Traffic(gaps=0.1, stalls=0.3)), events)
    assert (fault, counts["resets"] > 2, counts["hits"] > 1000) == (None, True, True)


@pytest.mark.slow
@IN_ONE_GROUP
@pytest.mark.parametrize("stalls", [0, 0.9])
def test_lanes_behind_fronts_share_the_unit_without_a_deadlock(four_lanes, stalls):
    """Some fragments have more tokens than all queues hold, so only the oldest lane may ask."""
    rng = random.Random(1)
    words = [" a", " the", " x", " a,", " " + "the" * 9, " " + "-" * 30, " " + "the" * 6000]
    weights = [40, 40, 40, 40, 4, 4, 0.1]
    documents = ["".join(rng.choices(words, weights, k=rng.choice([1, 9, 900]))) for _ in range(30)]
    exact(four_lanes, documents, stalls=stalls)
    assert tokrtl.encode(four_lanes, documents).lane_stalls["the shared unit"] > 0


def run_events(core, *events, simulator=Icarus):
    """The ids of the documents among the `events`, and the number of hits."""
    design, backend = design_of(Folder.open(core)), simulator()
    framing = backend.framing(design)
    beats = [
        one
        for event in events
        for one in (framing.beats_in([event]) if isinstance(event, Document) else [event])
    ]
    run = backend.run_beats(design, beats, sum(isinstance(event, Document) for event in events))
    return [(packet.ids, packet.status) for packet in framing.outputs(run.beats)], run.words["hit"]


@pytest.mark.slow
@IN_ONE_GROUP
def test_a_word_under_the_other_option_or_with_a_bad_byte_is_no_hit(one_lane):
    special, bad = b" x <a>" * 80, b" x \xff" * 80
    packets, hits = run_events(
        one_lane, Document(special), Document(special, True), Document(bad), Document(bad[:6])
    )
    assert packets == [([3, 4] * 80, 0), ([3, 0] * 80, 0), ([3, 0] * 80, 1), ([3, 0, 3], 1)]
    assert hits > 80


@pytest.mark.slow
@IN_ONE_GROUP
def test_a_new_image_empties_it(one_lane, tmp_path):
    swapped = tiny_wordpiece("x", "##b", "a", added_tokens=[added_token("<a>", special=True)])
    folder = Folder.open(one_lane)
    image = image_of(folder, other_vocabulary(folder, saved(swapped, tmp_path), {}))
    packets, hits = run_events(one_lane, Document(b" x" * 150), Load(image), Document(b" x" * 9))
    assert (packets, hits > 50) == ([([3] * 150, 0), ([1] * 9, 0)], True)


@pytest.mark.slow
@IN_ONE_GROUP
def test_a_reset_empties_it(two_lanes):
    def hits(*events):
        return run_events(two_lanes, Document(b" a" * 400), *events, simulator=Verilator)[1]

    later = [*[Document(b"")] * 40, Document(b" a" * 9)]  # by then the sweep is over
    assert hits(Reset(packets=1, delay=2000), *later) == hits() == hits(*later) - 9


@pytest.mark.slow
@IN_ONE_GROUP
def test_a_warm_up_is_neither_answered_nor_counted(one_lane, cli, tmp_path):
    (warm_up := tmp_path / "warm.txt").write_text(" ab" * 100)
    cold, warm = (
        tokrtl.encode(one_lane, [" ab ab"], warm_up=w, **ICARUS) for w in ([], [" ab" * 99])
    )
    assert (warm.documents, warm.bytes) == (cold.documents, 6)
    assert (cold.words["hit"], warm.words["hit"], warm.clocks < cold.clocks) == (0, 2, True)
    common = (one_lane, "--text", " ab ab", "--warm-up", warm_up, "--simulator", "icarus")
    assert json.loads(cli("compare", *common, "--json").stdout)["clocks"] == warm.clocks
    assert "were hits                        2  100.0%" in cli("stalls", *common).stdout
    with pytest.raises(TokrtlError, match="Verilator or Icarus"):
        tokrtl.encode(one_lane, ["a"], warm_up=["a"], simulator="amaranth")


@pytest.mark.slow
@IN_ONE_GROUP
def test_the_benches_pass_and_the_datasheet_warns(one_lane):
    assert {test.failure for test in tokrtl.simulate(one_lane)} == {None}
    assert "tells which of its words" in (one_lane / "tokenizer.md").read_text()


@pytest.mark.slow
def test_with_external_tables_and_only_a_count(tiny_of):
    core = tiny_of("cached-count", word_cache=4, tables="axi", count_only=True, pairs=True)
    documents = [" ab x" * 60, "", (" x" * 40, "ab ab")]
    assert exact(core, documents, stalls=0.3, **ICARUS).ids == 180 + 44
    assert words_of(core, documents, **ICARUS)["hit"] > 50


@pytest.mark.slow
def test_a_space_that_a_cut_drops_comes_back_between_misses(tmp_path):
    rng, merges = random.Random(1), [["▁", "a"], ["▁a", "b"], ["b", "a"]]
    vocab = {token: id_ for id_, token in enumerate(["?", "▁", "a", "b", "▁a", "▁ab", "ba"])}
    prefix = {"type": "Prepend", "prepend": "▁"}
    spaces = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Sequence", "normalizers": [prefix, spaces]},
        "model": {"type": "BPE", "vocab": vocab, "merges": merges, "unk_token": "?"},
    }
    tokrtl.generate(saved(tokenizer, tmp_path), tmp_path / "core", word_cache=4, fragment_length=16)
    assert "at a space between ASCII letters" in (tmp_path / "core" / "tokenizer.md").read_text()
    text = " ".join(rng.choices(["a", "a", "b", "ab", "ba", "abababababababab"], k=200))
    exact(tmp_path / "core", [text, f" {text[:30]}  a "], gaps=0.1, **ICARUS)
    assert words_of(tmp_path / "core", [text], **ICARUS)["hit"] > 10


def test_a_warm_up_needs_a_cache(wordpiece):
    with pytest.raises(TokrtlError, match="has no --word-cache"):
        tokrtl.compare(wordpiece, ["a"], warm_up=["a"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"word_cache": 100}, "a power of two"),
        ({"word_cache": 2}, "from 4 on"),
        ({"word_cache": 1 << 17}, "0 to 65,536"),
        ({"word_cache": 4, "profile": "small"}, "cannot go with --profile small"),
        ({"word_cache": 4, "tables": "flash"}, "cannot go with --tables flash"),
        ({"word_cache": 4, "offsets": True}, "cannot go with --offsets"),
        ({"word_cache": 4, "chat": True}, "cannot go with --chat"),
        ({"word_cache": 4, "decoder_only": True}, "cannot go with --decoder-only"),
        ({"word_cache": 4, "in_bytes": 12}, "at most 8 or a multiple"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(TokrtlError, match=cause):
        tokrtl.inspect(SMALL, **options)


def test_one_lane_with_a_cache_has_a_queue_that_can_be_sized(tmp_path):
    source, core = saved(tiny_wordpiece(), tmp_path), tmp_path / "core"
    tokrtl.generate(source, core, word_cache=4, lane_buffer=256)
    assert Folder.open(core).build.lane_bytes == 256
    assert load_source(core, {"lanes": 1}).options["lane_buffer"] == 256
    assert "lane_buffer" not in load_source(core, {"word_cache": 0}).options
    with pytest.raises(TokrtlError, match="no effect alone: add --lanes or --word-cache"):
        tokrtl.inspect(source, lane_buffer=256)


def test_a_spec_is_not_refused_for_the_hardware_of_its_folder(tiny_of):
    core = tiny_of("cached-count", word_cache=4, tables="axi", count_only=True, pairs=True)
    assert tokrtl.load_spec(core, offsets=True).offsets


@pytest.mark.parametrize(
    ("pre_tokenizer", "options", "rate"),
    [
        ({"type": "WhitespaceSplit"}, {}, "1.5 to 2 with thousands of entries"),
        ({"type": "WhitespaceSplit"}, {"in_bytes": 1}, "up to 1, which is all"),
        (None, {}, "up to 1. **The cache gains little**"),
    ],
)
def test_the_datasheet_promises_no_more_than_cuts_and_bus_allow(
    tmp_path, pre_tokenizer, options, rate
):
    source = saved(tiny_wordpiece(pre_tokenizer=pre_tokenizer), tmp_path)
    tokrtl.generate(source, tmp_path / "core", word_cache=4, **options)
    assert f"on English | {rate}" in (tmp_path / "core" / "tokenizer.md").read_text()


def test_bench_reads_every_warm_up(wordpiece, cli, tmp_path):
    (text := tmp_path / "text.txt").write_text("ab " * 5000)
    result = cli("bench", wordpiece, text, "--warm-up", tmp_path / "absent", "--warm-up", text)
    assert result.returncode and "absent" in result.stderr
