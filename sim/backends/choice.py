"""Chooses a simulator."""

import shutil
from collections.abc import Callable

from ...golden.errors import TokrtlError
from ..design import STEADY, Traffic
from ..progress import log
from .amaranth_sim import AmaranthSimulator
from .backend import Backend
from .icarus import Icarus
from .verilator import Verilator

SIMULATORS: dict[str, Callable[[Traffic], Backend]] = {
    "verilator": Verilator,
    "icarus": Icarus,
    "amaranth": AmaranthSimulator,
}


def simulator_called(wanted: str | None, traffic: Traffic = STEADY) -> Backend:
    """The simulator named, or else the fastest one installed."""
    if wanted is not None:
        if wanted not in SIMULATORS:
            raise TokrtlError(f"no simulator is called {wanted!r}: use {', '.join(SIMULATORS)}")
        return SIMULATORS[wanted](traffic)
    if shutil.which("verilator"):
        return Verilator(traffic)
    if shutil.which("iverilog"):
        log.warning("Verilator is not installed: using Icarus, which is much slower.")
        return Icarus(traffic)
    log.warning(
        "Neither Verilator nor Icarus is installed: using Amaranth's simulator. It is slow, and "
        "runs the core as rebuilt from its source, not the Verilog files."
    )
    return AmaranthSimulator(traffic)
