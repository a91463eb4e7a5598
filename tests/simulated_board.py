"""A board's top module in Verilator, behind a pseudo-terminal."""

import os
import subprocess
import tty
from contextlib import contextmanager
from pathlib import Path

from tokrtl.folder.manifest import Folder
from tokrtl.hdl.export.convert import to_verilog
from tokrtl.hdl.export.rendering import Templates
from tokrtl.hdl.lib.links import elaborate
from tokrtl.hdl.lib.platform import Platform
from tokrtl.sim import backends
from tokrtl.synth.boards import bridge_of

DIVISOR = 25
"""As on the ULX3S."""

ON_FLASH = """
module board (input wire clk, rx, output wire tx);
    wire cs_n, sck, mosi, miso;
    flash #("tokenizer.img", {}, {}) flash (clk, cs_n, sck, mosi, miso);
    bridge bridge (
        .clk(clk), .rst(1'b0), .rx(rx), .tx(tx),
        .flash_cs_n(cs_n), .flash_sck(sck), .flash_mosi(mosi), .flash_miso(miso)
    );
endmodule
"""


@contextmanager
def simulated_board(core, scratch):
    """Gives the name of the port."""
    folder = Folder.open(core)
    bridge = bridge_of(folder, DIVISOR, with_decoder=folder.has_module_for_both)
    name = "bridge" if folder.build.uses_flash else "board"
    verilog = to_verilog([elaborate(bridge, name, Platform(name="none"))])[name]
    if folder.build.uses_flash:
        verilog += Templates(backends.__name__).render("flash.v", memory={"module": "flash"})
        verilog += ON_FLASH.format(folder.image.stat().st_size, folder.build.flash_offset)
    (scratch / "board.v").write_text(verilog)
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
