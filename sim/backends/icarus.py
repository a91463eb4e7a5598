"""Icarus Verilog: it starts at once, and knows X, but is slow."""

from pathlib import Path

from .backend import require
from .verilog import VerilogSimulator, run_compiler


class Icarus(VerilogSimulator):
    name = "icarus"

    def compile(self, sources: list[str], here: Path) -> list[str]:
        require("iverilog", "iverilog")
        require("vvp", "iverilog")
        run_compiler(["iverilog", "-g2005", "-s", "TOKRTL_CLOCK", "-o", "a.vvp", *sources], here)
        return ["vvp", "-n", "a.vvp"]
