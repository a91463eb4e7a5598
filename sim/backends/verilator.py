"""Verilator: it builds a program for each core, which is then kept in a cache."""

import hashlib
import os
import re
import shutil
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from ..progress import log
from .backend import require
from .verilog import VerilogSimulator, run_compiler

HARNESS = "tokrtl-harness.cpp"
COMMAND = (
    *("verilator", "--cc", "--exe", "--build", "-j", "0", "-O3", "--prefix", "Vbench"),
    *("--top-module", "TOKRTL_BENCH", "--x-assign", "fast", "--x-initial", "fast"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style", "-MAKEFLAGS", "OPT_FAST=-O1 OPT_GLOBAL=-O1"),
)
OWN_COMMENTS = re.compile(rb"(?m)^// \|.*\n|  // \S+\.py:\d+$")
"""Headers and source locations, which change with no change to the logic."""


class Verilator(VerilogSimulator):
    name = "verilator"

    def compile(self, sources: list[str], here: Path) -> list[str]:
        """The program reads the tables when it runs, so they are no part of its key."""
        require("verilator", "verilator")
        (here / HARNESS).write_bytes(files(__package__).joinpath("harness.cpp").read_bytes())
        sources = [HARNESS, *sources]
        digest = hashlib.sha256(repr(COMMAND).encode())
        for source in sources:
            digest.update(OWN_COMMENTS.sub(b"", (here / source).read_bytes()))
        cache = Path(os.environ.get("TOKRTL_CACHE") or user_cache_path("tokrtl")).absolute()
        program = cache / f"harness-{digest.hexdigest()[:32]}"
        if not program.exists():
            require("make", "make")
            require("g++", "g++")
            log.info("Building this core with Verilator (once; later runs start at once)")
            run_compiler([*COMMAND, *sources], here)
            cache.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=cache) as staging:
                Path(shutil.copy(here / "obj_dir" / "Vbench", staging)).replace(program)
        return [str(program)]
