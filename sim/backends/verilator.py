"""Verilator: it builds a program for each core, which is then kept in a cache."""

import os
import re
import shutil
from importlib.resources import files
from pathlib import Path

from ..progress import log
from .backend import require
from .cache import cached, keep, key_of
from .verilog import VerilogSimulator, run_compiler

VERILATE = (
    *("verilator", "--cc", "--exe", "-O3", "--prefix", "Vbench", "--top-module", "TOKRTL_BENCH"),
    *("--x-assign", "fast", "--x-initial", "fast", "-Wno-fatal", "-Wno-lint", "-Wno-style"),
    *("--output-split-cfuncs", "300"),  # g++ takes far longer for one large function than for parts
)
MAKE = (
    *("make", "-f", "Vbench.mk", "OPT_FAST=-O1 -fno-exceptions", "OPT_GLOBAL=-O1", "OPT_SLOW=-O0"),
    "CURDIR=.",  # the makefile refuses a folder with a space in its path, but needs no such path
)
HARNESS = "harness.cpp"

UNIT_BYTES = 4 << 20
"""C++ files are compiled together, up to this size: each unit costs a second for its headers."""

OWN_COMMENTS = re.compile(rb"(?m)^// \|.*\n|  // \S+\.py:\d+$")
"""Headers and source locations, which change with no change to the logic."""


class Verilator(VerilogSimulator):
    name = "verilator"

    def compile(self, sources: list[str], here: Path) -> list[str]:
        """The program reads the tables when it runs, so they are no part of its key."""
        require("verilator", "verilator")
        harness = files(__package__).joinpath(HARNESS).read_bytes()
        texts = (OWN_COMMENTS.sub(b"", (here / source).read_bytes()) for source in sources)
        key = key_of([repr(VERILATE + MAKE).encode(), harness, *texts])
        if not (program := cached(f"harness-{key}")):
            log.info("Building this core with Verilator (once; later runs start at once)")
            program = keep(_build(sources, harness, here), f"harness-{key}")
        return [str(program)]


def _build(sources: list[str], harness: bytes, here: Path) -> Path:
    require("make", "make")
    require("g++", "g++")
    run_compiler([*VERILATE, *sources], here)
    objects = here / "obj_dir"
    (objects / HARNESS).write_bytes(harness)
    code = sorted(objects.glob("*.cpp"))
    # What is marked slow runs only once, and is not worth optimizing.
    slow = _units("slow", [file for file in code if file.stem.endswith("Slow")])
    fast = _units("fast", [file for file in code if not file.stem.endswith("Slow")])

    # Verilator's own library is the same for every core.
    versions = (run_compiler([tool, "--version"], here).encode() for tool in ("verilator", "g++"))
    library = key_of([repr(VERILATE + MAKE).encode(), *versions])
    classes = (objects / "Vbench_classes.mk").read_text()
    parts = [f"{name}.o" for name in re.findall(r"\t(verilated\w*)", classes)]
    for part in parts:
        if known := cached(f"{library}-{part}"):
            shutil.copyfile(known, objects / part)

    units = (f"VM_FAST={' '.join(fast)}", f"VM_SLOW={' '.join(slow)}", "VM_PARALLEL_BUILDS=1")
    run_compiler([*MAKE, *units, f"-j{os.cpu_count() or 1}"], objects)
    for part in parts:
        keep(objects / part, f"{library}-{part}")
    return objects / "Vbench"


def _units(kind: str, code: list[Path]) -> list[str]:
    """Writes files that include `code`, and gives their names."""
    names: list[str] = []
    size = UNIT_BYTES
    for file in code:
        if size >= UNIT_BYTES:
            names, size = [*names, f"{kind}{len(names)}"], 0
        with file.with_name(f"{names[-1]}.cpp").open("a") as unit:
            unit.write(f'#include "{file.name}"\n')
        size += file.stat().st_size
    return names
