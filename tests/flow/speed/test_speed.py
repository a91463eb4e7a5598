"""What `bench` and `stalls` report. No test here depends on how long a peer takes."""

import json
import re

import pytest

import tokrtl
from support import PROSE, SMALL
from tokrtl import TokrtlError
from tokrtl.cli.reports import benchmark_lines
from tokrtl.folder.manifest import Folder
from tokrtl.sim.packets import Packet
from tokrtl.sources.source import own_vocabulary
from tokrtl.speed import core, peers, race
from tokrtl.speed.hard_texts import HARD_BYTES, hard_texts
from tokrtl.speed.scores import Speed, race_of
from tokrtl.speed.search import slowest_text
from tokrtl.speed.texts import Workload, workload_of

TEXT = "".join(f"Line {number}, é水.\n" for number in range(1500))


def test_no_part_of_the_text_is_used_twice():
    work = workload_of(TEXT, 1)
    assert TEXT.startswith("".join([*work.warm_up, *work.prompts, *work.documents]))
    assert {len(prompt.encode()) for prompt in work.prompts} <= {98, 99, 100}
    assert work.warm_up and work.documents


def test_all_but_a_megabyte_warms_the_peers():
    work = workload_of("ab " * 1_000_000, 1, warm_with="c" * 5000)
    assert len("".join(work.documents)) == pytest.approx(1_000_000, abs=3000)
    assert re.fullmatch("c{4900,}(ab ){660000,}.*", "".join(work.warm_up))


@pytest.mark.slow
def test_the_core_and_each_peer_get_a_row(small, tokenizers_1, monkeypatch):
    monkeypatch.setattr(peers, "RUNS", 1)
    monkeypatch.setattr(race, "PEERS", ["tokenizers", "tiktoken", "tokenizers-1", "sentencepiece"])
    result = tokrtl.benchmark(small, TEXT, mhz=50, tries=4)
    assert (result.core.different, result.mhz_is_routed) == (0, False)
    assert 40 < result.core.megabytes_per_second == result.core.seen_megabytes_per_second <= 50
    assert result.core.worst_megabytes_per_second < 10 and result.core.worst_sample
    assert [(peer.different, peer.problem) for peer in result.peers] == [
        *[(0, None)] * 3,
        (None, "cannot load this vocabulary: it takes only its own models"),
    ]
    assert result.peers[2].version.startswith("1.")


def test_the_report_has_each_figure_under_its_head():
    own = {"prompt_microseconds": 5, "worst_megabytes_per_second": 6, "worst_text": "emoji"}
    own |= {"megabytes_per_second": 1, "seen_megabytes_per_second": 2}
    parallel = {"parallel_megabytes_per_second": 3, "parallel_seen_megabytes_per_second": 4}
    result = tokrtl.Benchmark(
        **{"documents": 1, "bytes": 1, "mhz": 50, "mhz_is_routed": False, "bytes_per_clock": 1},
        core=Speed(name="core", **own),
        peers=[Speed(name="a", different=7, **own, **parallel), Speed(name="b", problem="absent")],
    )
    *_, heads, core_line, peer_line, absent = benchmark_lines(result)
    ends = [
        heads.index(head) + len(head) for head in ("new", "seen", "new, all", "seen, all", "us")
    ]
    assert [core_line[end - 4 : end].strip() for end in ends] == ["1.0", "2.0", "", "", "5.00"]
    assert [peer_line[end - 4 : end].strip() for end in ends] == [
        "1.0",
        "2.0",
        "3.0",
        "4.0",
        "5.00",
    ]
    assert peer_line.endswith("7 texts differ") and absent.split() == ["b", "absent"]


def test_what_cannot_be_benched(small, in_band):
    for folder, text, mhz, cause in (
        (small, TEXT, None, "has not been routed"),
        (small, "short", 50, "needs 20,000"),
        (small, TEXT, float("nan"), "--mhz"),
        (in_band, TEXT, 50, "--max-length 0"),
    ):
        with pytest.raises(TokrtlError, match=cause):
            tokrtl.benchmark(folder, text, mhz=mhz)


def test_stalls_are_charged_to_the_stage_that_causes_them(small, cli):
    result = json.loads(
        cli("stalls", small, "--text", "-" * 3000 + PROSE.decode() * 9, "--json").stdout
    )
    assert result["stalls"]["bpe"] > 0.99 * sum(result["stalls"].values())
    assert 0 < result["clocks"] - result["bytes"] - sum(result["stalls"].values()) < 1500
    assert "--profile steady" in result["advice"]
    assert "--profile steady" in cli("compare", small, "--text", "-" * 3000).stdout
    assert tokrtl.compare(small, [PROSE]).advice is None


def test_the_search_is_seeded_and_climbs():
    def found(tries):
        return slowest_text(tokrtl.load_spec(SMALL), digits_in_long_lines, seed=1, tries=tries)

    def digits_in_long_lines(text):
        return sum(len(run) for run in re.findall("[0-9]{66,}", text))

    assert found(10) == found(10)
    assert digits_in_long_lines(found(60)) == HARD_BYTES
    assert {len(text.encode()) // 10 for text in hard_texts(1).values()} <= {1599, 1600}


def speed_with(encode, directory, work, monkeypatch):
    """That of a core at 1 MHz, with `encode` in place of its simulation."""
    monkeypatch.setattr(core, "encode", encode)
    folder = Folder.open(directory)
    source = own_vocabulary(folder)
    return core.core_speed(folder, source.spec, race_of(source, work), mhz=1)


def test_a_core_that_flags_everything_is_not_exact(small, monkeypatch):
    def flag_all(directory, texts, **_):
        packets = [Packet.of([], 2) for _ in texts]
        return tokrtl.Encoding(documents=packets, bytes=1, clocks=1, simulator="none")

    work = Workload(["warm"], ["one", "two"], ["prompt"], {"hard": "---"})
    assert speed_with(flag_all, small, work, monkeypatch).different == 4


@pytest.mark.parametrize("has_cache", [False, True])
def test_only_a_core_with_a_cache_is_warmed_like_the_peers(
    has_cache, tiny_of, wordpiece, monkeypatch
):
    simulations = []

    def encode(directory, texts, *, warm_up, **_):
        simulations.append((warm_up, texts))
        packets = [Packet.of([], 0) for _ in texts]
        clocks = 2 if texts[0] in warm_up else 6
        return tokrtl.Encoding(documents=packets, bytes=1, clocks=clocks, simulator="none")

    folder = tiny_of("to-warm", word_cache=4) if has_cache else wordpiece
    monkeypatch.setattr(core, "SHORT_WARM_UP", 5)
    work = Workload(["early", "late", "last"], ["one", "two"], ["prompt"], {"hard": "---"})
    speed = speed_with(encode, folder, work, monkeypatch)
    rates = speed.megabytes_per_second, speed.seen_megabytes_per_second
    if has_cache:
        assert rates == pytest.approx((1, 3))
        assert simulations == [
            (["early", "late", "last", "prompt"], ["one", "two"]),
            (["early", "late", "last", "prompt", "one", "two"], ["one", "two"]),
            (["late", "last"], ["prompt"]),
            (["late", "last"], ["---"]),
        ]
    else:
        assert rates == pytest.approx((1, 1))
        assert simulations == [([], ["one", "two"]), ([], ["prompt"]), ([], ["---"])]
