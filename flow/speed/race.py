"""`benchmark`: the same text through a core and through each software tokenizer."""

from dataclasses import dataclass

from ..defaults import TRIES
from ..folder.manifest import Folder
from ..golden.errors import TokrtlError
from ..paths import PathLike
from ..sim.backends.choice import simulator_called
from ..sim.progress import log
from ..sources.source import own_vocabulary
from ..synth.routed import routed_mhz
from .core import core_speed
from .peer import processors
from .peer_files import files_for_peers
from .peer_process import PEERS
from .peers import peer_speed, slowest_for_peer
from .scores import Speed, race_of
from .texts import ENOUGH_WARM_UP, size_of, workload_of
from .worst import slowest_for_core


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
    processors: int = 1
    """Those that the peers had for their parallel figures."""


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
    """Times each installed peer, and simulates the core in `directory`.

    `mhz` is by default what `synthesize` reached for it. At most the last megabyte of `text` is
    timed: once as new text, and then again. Every contender first gets `warm_up` and the rest of
    `text`, which together should be 10 MB or more. Peers run on one thread, and on all processors.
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
    if (warm_up_bytes := size_of(work.warm_up)) < ENOUGH_WARM_UP:
        log.warning("Peers that cache do better when warmed on 10 MB: give more with --warm-up.")
    with files_for_peers(source) as files:
        if tries:
            log.info("Searching for the core's slowest text")
            work.hostile["a text found for the core"] = slowest_for_core(
                folder, source.spec, backend, seed=seed, tries=tries
            )
            for name in PEERS:
                if found := slowest_for_peer(name, files, source.spec, seed=seed, tries=tries):
                    work.hostile[f"a text found for {name}"] = found
        race = race_of(source, work)
        core = core_speed(folder, source.spec, race, mhz=clock, simulator=backend.name)
        peers = [peer_speed(name, files, race) for name in PEERS]
    return Benchmark(
        documents=len(work.documents),
        bytes=size_of(work.documents),
        mhz=clock,
        mhz_is_routed=mhz is None,
        bytes_per_clock=(core.megabytes_per_second or 0) / clock,
        core=core,
        peers=peers,
        warm_up_bytes=warm_up_bytes,
        processors=processors(),
    )
