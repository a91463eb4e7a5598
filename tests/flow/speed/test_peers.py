"""How the software tokenizers are run and scored. No test here depends on how long one takes."""

import sys
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from support import SMALL
from tokrtl.sources.source import load_source
from tokrtl.speed import peer, peer_process, peers
from tokrtl.speed.peer_files import files_for_peers
from tokrtl.speed.scores import Race, race_of
from tokrtl.speed.texts import Workload

WORK = Workload(["warm"], ["Hello, world", "é水 again"], ["a prompt"], {"hard": "-" * 70})


def test_the_warm_up_comes_first_and_only_the_calls_are_timed(monkeypatch):
    """The clock counts the characters that have been encoded."""
    encoded = []

    def encode(text):
        encoded.append(text)
        return [len(text)]

    clock = SimpleNamespace(perf_counter=lambda: len("".join(encoded)))
    monkeypatch.setattr(peer_process, "time", clock)
    groups = {"new": ["a", "bb"], "seen": ["a", "bb"]}
    run = peer_process.timings(peer_process.Call(encode), ["warm"], groups)
    assert encoded[:5] == ["warm", "a", "bb", "a", "bb"]
    assert run == {group: [(1, [1]), (2, [2])] for group in groups}


def test_each_figure_is_of_the_fastest_call_that_gives_the_same_ids(monkeypatch):
    rates = {
        ("single", 1): {"new": 1, "seen": 30},
        ("batch", 1): {"new": 10, "seen": 20},
        ("batch", 4): {"new": 40, "seen": 25},
    }
    warm_ups = []

    def started(name, files, threads=1):
        def time(call, warm_up, groups):
            warm_ups.append(warm_up)
            if call == "file":
                return {group: [(1e-9, [2])] for group in groups}
            return {group: [(1e-6 / rates[call, threads].get(group, 1), [1])] for group in groups}

        return nullcontext(
            SimpleNamespace(version="1", calls=["single", "batch", "file"], time=time)
        )

    monkeypatch.setattr(peers, "started", started)
    monkeypatch.setattr(peers, "processors", lambda: 4)
    work = Workload(["warm"], ["a"], ["b"], {"hard": "c"})
    speed = peers.peer_speed("peer", None, Race(work, {"hard": 1}, {text: [1] for text in "abc"}))
    assert (speed.call, speed.different) == ("batch", 0)
    assert [
        speed.megabytes_per_second,
        speed.seen_megabytes_per_second,
        speed.parallel_megabytes_per_second,
        speed.parallel_seen_megabytes_per_second,
    ] == pytest.approx([10, 30, 40, 30])
    assert warm_ups == [["warm"]] * 5 * peers.RUNS


@pytest.fixture(scope="module")
def source():
    return load_source(SMALL, {})


@pytest.fixture(scope="module")
def files(source):
    with files_for_peers(source) as folder:
        yield folder


@pytest.mark.parametrize(
    "name", ["tokenizers", "tiktoken", pytest.param("tokenizers-1", marks=pytest.mark.slow)]
)
def test_every_call_gives_the_ids_of_the_reference(name, source, files, request):
    if name == "tokenizers-1":
        request.getfixturevalue("tokenizers_1")
    expected = race_of(source, WORK).expected
    first, second = (expected[text] for text in WORK.documents)
    with peer.started(name, files, threads=2) as library:
        runs = {call: library.time(call, WORK.warm_up, WORK.groups) for call in library.calls}
    found = {call: [ids for _, ids in run["seen"]] for call, run in runs.items()}
    assert found == {"single": [first, second], "batch": [first + second]}


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        (f'exec {sys.executable} "$@"', "that Python has tokenizers 0."),
        (f'exec {sys.executable} -S "$@"', "not installed"),
        ("echo first >&2; echo last >&2", "failed: last"),
        ("exit 3", "failed: status 3"),
    ],
)
def test_a_peer_that_cannot_run_says_why(script, problem, files, tmp_path, monkeypatch):
    assert problem in problem_with(script, files, tmp_path, monkeypatch)


def test_a_peer_that_hangs_is_stopped(files, tmp_path, monkeypatch):
    monkeypatch.setattr(peer, "PATIENCE_SECONDS", 0.1)
    assert problem_with("exec sleep 600", files, tmp_path, monkeypatch) == "not done after 0.1 s"


def problem_with(script, files, folder, monkeypatch):
    """That of `tokenizers` 1.0, with a shell script as its Python."""
    (python := folder / "python").write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    monkeypatch.setenv("TOKRTL_TOKENIZERS_1", str(python))
    return peers.peer_speed("tokenizers-1", files, Race(WORK, {}, {})).problem


def test_tokenizers_1_needs_its_python(source, files, monkeypatch):
    for python, problem in (("", "TOKRTL_TOKENIZERS_1 names no"), ("no-python", "cannot run no-")):
        monkeypatch.setenv("TOKRTL_TOKENIZERS_1", python)
        assert problem in peers.peer_speed("tokenizers-1", files, Race(WORK, {}, {})).problem
        assert peers.slowest_for_peer("tokenizers-1", files, source.spec, seed=1, tries=1) is None
