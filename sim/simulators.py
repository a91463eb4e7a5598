"""Chooses a simulator, and runs documents through a core in it."""

import shutil
from collections.abc import Sequence
from dataclasses import replace

from ..golden.errors import TokrtlError
from ..golden.model import Document
from ..hdl.items import BYTE_BEAT, BYTE_BEAT_OUT, ID_BEAT, ID_BEAT_IN
from .beats import Payloads, input_beats, output_packets
from .design import Design, Packet, Run, Traffic
from .framing import framed, unframed
from .progress import log
from .python import run_python
from .serial_port import run_on_board
from .verilog import run_verilog

SIMULATORS = ("verilator", "icarus", "amaranth")
BOARD = "board"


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
    i, o = (ID_BEAT_IN, BYTE_BEAT_OUT) if design.decodes else (BYTE_BEAT, ID_BEAT)
    if design.build.in_band:
        beats = framed(beats, i)
    if design.port:
        done = run_on_board(design, design.port, beats, packets)
    else:
        icarus = simulator == "icarus"
        done = run_verilog(design, beats, packets, traffic, icarus=icarus, trace=trace)
    return replace(done, beats=unframed(done.beats, o)) if design.build.in_band else done
