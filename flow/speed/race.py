"""`benchmark`: the same text through a core and through each software tokenizer."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from ..folder.manifest import Folder
from ..golden.errors import TokrtlError
from ..golden.model import Document
from ..paths import PathLike
from ..run.encode import encode
from ..sim.backends.choice import simulator_called
from ..sim.progress import log
from ..sources.source import own_vocabulary
from ..synth.routed import routed_mhz
from .peers import PEERS
from .texts import Workload, workload_of

RUNS = 3
PATIENCE_SECONDS = 300
ONE_THREAD = {"RAYON_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}

Timings = list[list[tuple[float, list[int]]]]
"""The seconds and ids of each text: of the documents, the prompts and the hostile ones."""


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
    worst_text: str | None = None
    different: int | None = None
    """The texts on which its ids are not the reference's."""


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


def benchmark(
    directory: PathLike,
    text: str,
    *,
    mhz: float | None = None,
    seed: int = 1,
    simulator: str | None = None,
) -> Benchmark:
    """Times each installed peer on one thread, and simulates the core in `directory`.

    `mhz` is by default what `synthesize` reached for it. A megabyte of `text` is enough.
    """
    folder = Folder.open(directory)
    source = own_vocabulary(folder)
    if source.spec.truncation or source.spec.padding:
        raise TokrtlError("peers give every id: generate the core with --max-length 0 --no-pad")
    if mhz is not None and not 0 < mhz < 10_000:
        raise TokrtlError(f"--mhz must be above 0 and below 10,000, not {mhz}")
    if not (clock := mhz or routed_mhz(folder)):
        raise TokrtlError(f"{folder.path} has not been routed: run `tokrtl synth`, or give --mhz")
    work, simulator = workload_of(text, seed), simulator_called(simulator).name
    groups = [work.documents, work.prompts, list(work.hostile.values())]
    expected = [
        [
            token.id
            for token in source.reference.encode(Document(one.encode(), template=False)) or ()
        ]
        for texts in groups
        for one in texts
    ]

    def simulated(texts: Sequence[str]) -> list[tuple[float, list[int]]]:
        """Texts that run together share their time."""
        run = encode(directory, texts, template=False, simulator=simulator)
        return [(run.clocks / clock / 1e6 / len(texts), packet.ids) for packet in run.documents]

    log.info("Simulating the core")
    own = [simulated(groups[0]), *([simulated([one])[0] for one in texts] for texts in groups[1:])]
    wanted = [[len(ids)] for ids in expected] if folder.build.count_only else expected
    core = _speed(folder.name, None, work, [own], wanted)
    return Benchmark(
        documents=len(work.documents),
        bytes=_size(work.documents),
        mhz=clock,
        mhz_is_routed=mhz is None,
        bytes_per_clock=(core.megabytes_per_second or 0) / clock,
        core=core,
        peers=[_peer(name, folder, work, expected) for name in PEERS],
    )


def _size(texts: Sequence[str]) -> int:
    return sum(len(text.encode()) for text in texts)


def _peer(name: str, folder: Folder, work: Workload, expected: list[list[int]]) -> Speed:
    try:
        installed = version(name)
    except PackageNotFoundError:
        return Speed(name=name, problem="not installed")
    log.info("Timing %s", name)
    runs = []
    with TemporaryDirectory() as scratch:
        job, answer = Path(scratch, "job.json"), Path(scratch, "answer.json")
        job.write_text(json.dumps([*work[:3], list(work.hostile.values())]))
        command = [sys.executable, "-P", "-m", f"{__package__}.peers", name]
        for _ in range(RUNS):
            try:
                subprocess.run(
                    [*command, folder.path, job, answer],
                    env=os.environ | ONE_THREAD,
                    capture_output=True,
                    check=True,
                    timeout=PATIENCE_SECONDS,
                )
                result = json.loads(answer.read_text())
            except subprocess.TimeoutExpired:
                result = {"problem": f"not done after {PATIENCE_SECONDS} s"}
            except subprocess.CalledProcessError as error:
                said = error.stderr.decode(errors="replace").splitlines() or [error.returncode]
                result = {"problem": f"failed: {said[-1]!s:.100}"}
            if "problem" in result:
                return Speed(name=name, version=installed, problem=result["problem"])
            runs.append(result["groups"][1:])
    return _speed(name, installed, work, runs, expected)


def _speed(
    name: str, installed: str | None, work: Workload, runs: list[Timings], expected: list[list[int]]
) -> Speed:
    """Each text counts with its best time."""
    documents, prompts, hostile = (
        [min(seconds for seconds, _ in tries) for tries in zip(*group, strict=True)]
        for group in zip(*runs, strict=True)
    )
    rates = {
        about: _size([text]) / seconds / 1e6
        for (about, text), seconds in zip(work.hostile.items(), hostile, strict=True)
    }
    ids = (ids for group in runs[0] for _, ids in group)
    return Speed(
        name=name,
        version=installed,
        megabytes_per_second=_size(work.documents) / sum(documents) / 1e6,
        prompt_microseconds=median(prompts) * 1e6,
        worst_megabytes_per_second=min(rates.values()),
        worst_text=min(rates, key=rates.__getitem__),
        different=sum(got != wanted for got, wanted in zip(ids, expected, strict=True)),
    )
