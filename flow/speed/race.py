"""`benchmark`: the same text through a core and through each software tokenizer."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ..defaults import TRIES
from ..folder.manifest import Folder
from ..golden.document import Document
from ..golden.errors import TokrtlError
from ..golden.model import Model
from ..hdl.config import limits_of
from ..paths import PathLike
from ..run.encode import encode
from ..sim.backends.choice import simulator_called
from ..sim.limits import TextLimits
from ..sim.packets import Packet
from ..sim.progress import log
from ..sources.source import own_vocabulary
from ..synth.routed import routed_mhz
from .peers import PEERS
from .search import counted_bytes
from .texts import ENOUGH_WARM_UP, Workload, workload_of
from .worst import slowest_for_core

RUNS = 3
SAMPLE = 60
PATIENCE_SECONDS = 300
ONE_THREAD = {"RAYON_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}

Timing = tuple[float, list[int] | None]
"""The seconds and ids of a text. A core that has flagged it, past a limit, has no ids."""
FALSELY_FLAGGED = [-1]
"""Stands for the ids of a text that is flagged within the limits. No reference gives them."""
Timings = list[list[Timing]]
"""Of the documents, the prompts and the hostile texts."""


class _Race(NamedTuple):
    work: Workload
    hostile_bytes: list[int]
    expected: list[list[int]]


@dataclass(frozen=True, kw_only=True)
class Speed:
    name: str
    version: str | None = None
    problem: str | None = None
    """Why there are no figures."""
    megabytes_per_second: float | None = None
    prompt_microseconds: float | None = None
    """The median, for 100 bytes."""
    worst_megabytes_per_second: float | None = None
    """Bytes that a normalizer adds count too."""
    worst_text: str | None = None
    """Its kind, or for whom the search found it."""
    worst_sample: str | None = None
    """How it starts."""
    different: int | None = None
    """The texts on which its ids are not the reference's."""
    call: str | None = None
    """For a peer, its fastest way to take the documents: "single", "batch" or "file"."""


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    documents: int
    bytes: int
    mhz: float
    """The core's figures are simulated clocks at this frequency."""
    mhz_is_routed: bool
    """Otherwise it was given."""
    bytes_per_clock: float
    core: Speed
    peers: list[Speed]
    warm_up_bytes: int = 0


def benchmark(
    directory: PathLike,
    text: str,
    *,
    mhz: float | None = None,
    seed: int = 1,
    simulator: str | None = None,
    tries: int = TRIES,
    warm_up: str = "",
) -> Benchmark:
    """Times each installed peer on one thread, and simulates the core in `directory`.

    `mhz` is by default what `synthesize` reached for it. At most the last megabyte of `text` is
    timed. Peers first get `warm_up` and the rest of `text`, which together should be 10 MB or more.
    The worst case is over kinds of text that are known to be slow, and over the slowest that a
    search of `tries` texts finds for each contender.
    """
    folder = Folder.open(directory)
    source = own_vocabulary(folder)
    if source.spec.truncation or source.spec.padding:
        raise TokrtlError("peers give every id: generate the core with --max-length 0 --no-pad")
    if mhz is not None and not 0 < mhz < 10_000:
        raise TokrtlError(f"--mhz must be above 0 and below 10,000, not {mhz}")
    if not (clock := mhz or routed_mhz(folder)):
        raise TokrtlError(f"{folder.path} has not been routed: run `tokrtl synth`, or give --mhz")
    if tries < 0:
        raise TokrtlError(f"--tries must be 0 or more, not {tries}")
    work, backend = workload_of(text, seed, warm_up), simulator_called(simulator)
    if (warm_up_bytes := _size(work.warm_up)) < ENOUGH_WARM_UP:
        log.warning("Peers that cache do better when warmed on 10 MB: give more with --warm-up.")
    simulator, search = backend.name, {"seed": seed, "tries": tries}
    if tries:
        log.info("Searching for the core's slowest text")
        work.hostile["a text found for the core"] = slowest_for_core(
            folder, source.spec, backend, **search
        )
    for name in filter(_version_of, PEERS) if tries else ():
        log.info("Searching for the slowest text of %s", name)
        if found := _ask(name, folder, {"search": search}).get("found"):
            work.hostile[f"a text found for {name}"] = found
    model = Model(source.spec)
    sizes = [counted_bytes(model, one) for one in work.hostile.values()]
    groups = [work.documents, work.prompts, list(work.hostile.values())]
    documents = (Document(one.encode(), template=False) for texts in groups for one in texts)
    expected = [
        [token.id for token in tokens or ()] for tokens in source.reference.encode_all(documents)
    ]

    limits = TextLimits(source.spec, limits_of(folder.options))

    def ids_of(text: str, packet: Packet) -> list[int] | None:
        if not packet.flagged:
            return packet.ids
        return (
            None if limits.passed_by(Document(text.encode(), template=False)) else FALSELY_FLAGGED
        )

    def simulated(texts: Sequence[str]) -> list[Timing]:
        """Texts that run together share their time."""
        run = encode(directory, texts, template=False, simulator=simulator)
        seconds = run.clocks / clock / 1e6 / len(texts)
        return [(seconds, ids_of(*one)) for one in zip(texts, run.documents, strict=True)]

    log.info("Simulating the core")
    own = [simulated(groups[0]), *([simulated([one])[0] for one in texts] for texts in groups[1:])]
    wanted = [[len(ids)] for ids in expected] if folder.build.count_only else expected
    core = _speed(Speed(name=folder.name), _Race(work, sizes, wanted), [own])
    return Benchmark(
        documents=len(work.documents),
        bytes=_size(work.documents),
        mhz=clock,
        mhz_is_routed=mhz is None,
        bytes_per_clock=(core.megabytes_per_second or 0) / clock,
        core=core,
        peers=[_peer(name, folder, _Race(work, sizes, expected)) for name in PEERS],
        warm_up_bytes=warm_up_bytes,
    )


def _size(texts: Sequence[str]) -> int:
    return sum(len(text.encode()) for text in texts)


def _version_of(name: str) -> str | None:
    try:
        return version(name)
    except PackageNotFoundError:
        return None


def _ask(name: str, folder: Folder, job: dict[str, Any]) -> dict[str, Any]:
    """Has a peer do `job` in a new process."""
    with TemporaryDirectory() as scratch:
        question, answer = Path(scratch, "job.json"), Path(scratch, "answer.json")
        question.write_text(json.dumps(job))
        command = [sys.executable, "-P", "-m", f"{__package__}.peers", name]
        try:
            subprocess.run(
                [*command, folder.path, question, answer],
                env=os.environ | ONE_THREAD,
                capture_output=True,
                check=True,
                timeout=PATIENCE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return {"problem": f"not done after {PATIENCE_SECONDS} s"}
        except subprocess.CalledProcessError as error:
            said = error.stderr.decode(errors="replace").splitlines() or [error.returncode]
            return {"problem": f"failed: {said[-1]!s:.100}"}
        return dict(json.loads(answer.read_text()))


def _peer(name: str, folder: Folder, race: _Race) -> Speed:
    if not (installed := _version_of(name)):
        return Speed(name=name, problem="not installed")
    log.info("Timing %s", name)
    work, runs = race.work, []
    groups = [work.documents, work.prompts, list(work.hostile.values())]
    for _ in range(RUNS):
        result = _ask(name, folder, {"warm_up": work.warm_up, "groups": groups})
        if "problem" in result:
            return Speed(name=name, version=installed, problem=result["problem"])
        runs.append(result["groups"])
    speed = _speed(Speed(name=name, version=installed, call="single"), race, runs)

    # A call for many documents counts if it is faster, and gives the ids that the others gave.
    ids = [id_ for _, own in runs[0][0] for id_ in own]
    for call in result["bulk"] * RUNS:
        job = {"bulk": call, "warm_up": work.warm_up, "groups": [work.documents]}
        for seconds, found in _ask(name, folder, job).get("groups", ()):
            rate = _size(work.documents) / seconds / 1e6
            if found == ids and rate > (speed.megabytes_per_second or 0):
                speed = replace(speed, megabytes_per_second=rate, call=call)
    return speed


def _speed(contender: Speed, race: _Race, runs: list[Timings]) -> Speed:
    """Each text counts with its best time."""
    work = race.work
    documents, prompts, hostile = (
        [min(seconds for seconds, _ in tries) for tries in zip(*group, strict=True)]
        for group in zip(*runs, strict=True)
    )
    rates = {
        about: size / seconds / 1e6
        for about, size, seconds in zip(work.hostile, race.hostile_bytes, hostile, strict=True)
    }
    worst = min(rates, key=rates.__getitem__)
    ids = (ids for group in runs[0] for _, ids in group)
    return replace(
        contender,
        megabytes_per_second=_size(work.documents) / sum(documents) / 1e6,
        prompt_microseconds=median(prompts) * 1e6,
        worst_megabytes_per_second=rates[worst],
        worst_text=worst,
        worst_sample=work.hostile[worst][:SAMPLE],
        different=sum(
            got not in (wanted, None) for got, wanted in zip(ids, race.expected, strict=True)
        ),
    )
