"""A board's top module in Verilator, behind a pseudo-terminal."""

import os
import subprocess
import tty
from contextlib import contextmanager
from pathlib import Path

from tokrtl.folder.manifest import Folder
from tokrtl.hdl.export.convert import to_verilog
from tokrtl.hdl.export.platform import Export
from tokrtl.synth.boards import bridge_of

DIVISOR = 25
"""As on the ULX3S."""


@contextmanager
def simulated_board(core, scratch):
    """Gives the name of the port."""
    folder = Folder.open(core)
    module = Export("none").elaborate(bridge_of(folder, DIVISOR), "board")
    (scratch / "board.v").write_text(to_verilog([module])["board"])
    options = ("--cc", "--exe", "--build", "-Wno-fatal", "-Wno-lint", "--top-module", "board")
    sources = (*folder.verilog, scratch / "board.v", Path(__file__).with_name("serial_line.cpp"))
    flags = ("--Mdir", scratch, "-CFLAGS", f"-DDIVISOR={DIVISOR}", "-MAKEFLAGS", "OPT_FAST=-O1")
    subprocess.run(
        ["verilator", *options, *flags, *sources], cwd=core, check=True, capture_output=True
    )
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    with subprocess.Popen([scratch / "Vboard"], cwd=core, stdin=ours, stdout=ours) as board:
        try:
            yield os.ttyname(theirs)
        finally:
            board.kill()
            os.close(ours)
            os.close(theirs)
