"""The software's side of the race: each peer by its fastest calls, on one thread and on all."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from ..golden.spec import Spec
from ..sim.progress import log
from .peer import PeerError, processors, started
from .scores import Race, Run, Speed, rate_of, scored
from .search import slowest_text
from .texts import Workload

RUNS = 3


def slowest_for_peer(name: str, files: Path, spec: Spec, *, seed: int, tries: int) -> str | None:
    """None if the peer has a problem."""
    with suppress(PeerError), started(name, files) as peer:
        log.info("Searching for the slowest text of %s", name)

        def seconds(text: str) -> float:
            [(taken, _)] = peer.time("single", [], {"tried": [text]})["tried"]
            return taken

        return slowest_text(spec, seconds, seed=seed, tries=tries)
    return None


def peer_speed(name: str, files: Path, race: Race) -> Speed:
    """`files` is the folder of `files_for_peers`."""
    work = race.work
    runs: list[Run] = []
    try:
        for _ in range(RUNS):
            with started(name, files) as peer:
                if not runs:
                    log.info("Timing %s", name)
                runs.append(peer.time("single", work.warm_up, work.groups))
    except PeerError as error:
        return Speed(name=name, version=error.version, problem=str(error))

    def bulk_runs(threads: int) -> Iterator[tuple[str, list[Run]]]:
        """A call for many documents counts only if it gives the ids that single calls gave."""
        for call in (call for call in peer.calls if call != "single"):
            with suppress(PeerError):
                own = [_bulk_run(name, files, work, call, threads) for _ in range(RUNS)]
                if _ids_of(own[0]) == _ids_of(runs[0]):
                    yield call, own

    serial = {"single": runs, **dict(bulk_runs(threads=1))}
    # A peer that is given all processors is free to use one.
    parallel = list(serial.values())
    if processors() > 1:
        parallel += dict(bulk_runs(threads=processors())).values()
    fastest = max(serial, key=lambda call: rate_of(work, serial[call], "new"))
    return replace(
        scored(Speed(name=name, version=peer.version, call=fastest), race, runs),
        megabytes_per_second=rate_of(work, serial[fastest], "new"),
        seen_megabytes_per_second=max(rate_of(work, own, "seen") for own in serial.values()),
        parallel_megabytes_per_second=max(rate_of(work, own, "new") for own in parallel),
        parallel_seen_megabytes_per_second=max(rate_of(work, own, "seen") for own in parallel),
    )


def _bulk_run(name: str, files: Path, work: Workload, call: str, threads: int) -> Run:
    groups = {group: work.groups[group] for group in ("prompts", "new", "seen")}
    with started(name, files, threads) as peer:
        return peer.time(call, work.warm_up, groups)


def _ids_of(run: Run) -> list[int]:
    """Those of all documents, in one sequence."""
    return list(chain.from_iterable(ids or () for _, ids in run["new"]))
