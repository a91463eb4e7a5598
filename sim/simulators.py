"""Chooses a simulator, and runs documents through a core in it."""

import shutil
from collections.abc import Sequence

from ..golden.errors import TokrtlError
from ..golden.model import Document
from .beats import Payloads, input_beats, output_packets
from .design import Design, Packet, Run, Traffic
from .progress import log
from .python import run_python
from .verilog import run_verilog

SIMULATORS = ("verilator", "icarus", "amaranth")


def choose(wanted: str | None) -> str:
    """The simulator named, or else the fastest one installed."""
    if wanted is not None:
        if wanted not in SIMULATORS:
            raise TokrtlError(f"no simulator is called {wanted!r}: use {', '.join(SIMULATORS)}")
        return wanted
    if shutil.which("verilator"):
        return "verilator"
    if shutil.which("iverilog"):
        log.warning("Verilator is not installed: using Icarus, which is much slower.")
        return "icarus"
    log.warning(
        "Neither Verilator nor Icarus is installed: using Amaranth's simulator. It is slow, and "
        "runs the core as rebuilt from its source, not the Verilog files."
    )
    return "amaranth"


def run(
    design: Design,
    documents: Sequence[Document],
    simulator: str,
    traffic: Traffic = Traffic(),  # noqa: B008 (it is frozen)
    *,
    trace: bool = False,
) -> tuple[list[Packet], Run]:
    done = run_beats(
        design, input_beats(documents), len(documents), simulator, traffic, trace=trace
    )
    return output_packets(done.beats), done


def run_beats(
    design: Design,
    beats: Payloads,
    packets: int,
    simulator: str,
    traffic: Traffic,
    *,
    trace: bool = False,
) -> Run:
    """Offers `beats`, and waits for `packets`."""
    if not len(beats):
        return Run(beats, 0)
    if simulator == "amaranth":
        return run_python(design, beats, packets, traffic, trace)
    return run_verilog(design, beats, packets, traffic, icarus=simulator == "icarus", trace=trace)
