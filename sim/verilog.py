"""Runs the generated Verilog in bench.v, under Verilator or Icarus."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from platformdirs import user_cache_path

from ..golden.errors import TokrtlError
from ..hdl.export import fill_in
from ..hdl.items import BYTE_BEAT
from .beats import Payloads, field_of
from .design import Design, Run, Traffic, require
from .progress import bar, log
from .surroundings import surroundings

BENCH, HARNESS = "tokrtl-bench.v", "tokrtl-harness.cpp"  # no core's file has a hyphen
PATIENCE = 200_000
IMAGE, RESET = 1 << 46, 2 << 46
"""The kinds of record that are no beats. bench.v has their fields."""
ENDS_BEAT = 1 << 45

TAP = """\
            if (core.{stage}_valid && core.{stage}_ready{moving})
                $fwrite(items_out, "{number} %0d\\n", core.{stage}_payload);"""
VERILATOR = (
    *("verilator", "--cc", "--exe", "--build", "-j", "0", "-O3", "--prefix", "Vbench"),
    *("--top-module", "TOKRTL_BENCH", "--x-assign", "fast", "--x-initial", "fast"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style", "-MAKEFLAGS", "OPT_FAST=-O1 OPT_GLOBAL=-O1"),
)


def image_records(image: bytes) -> Payloads:
    words = np.frombuffer(image + bytes(-len(image) % 4), dtype="<u4").astype(np.int64) | IMAGE
    words[-1:] |= 1 << 32
    return words


def reset_record(packets_so_far: int, delay: int) -> int:
    """One clock of reset, `delay` clocks after the beat before."""
    return RESET | delay << 32 | packets_so_far


def _with_beat_ends(records: Payloads, in_band: bool) -> Payloads:
    """Marks the bytes after which a wide beat can take no more."""
    is_byte = records < IMAGE
    ends_packet = ~is_byte | (field_of(BYTE_BEAT, "last", records) == 1)
    ends = ends_packet | ~np.append(is_byte[1:], False)
    if in_band:
        ends |= np.insert(ends_packet[:-1], 0, True)
    return np.where(ends & is_byte, records | ENDS_BEAT, records)


def run_verilog(
    design: Design, beats: Payloads, packets: int, traffic: Traffic, *, icarus: bool, trace: bool
) -> Run:
    """Loads the design's image first. `beats` may hold other records too."""
    memory = (design.image or b"") * design.build.uses_axi
    if design.image:
        loading = np.array([IMAGE]) if memory else image_records(design.image)
        beats = np.concatenate([loading, beats])
    bus, bytes_out = design.build.buses(decodes=design.decodes)
    bytes_in = 4 if design.decodes else 1
    if bus > bytes_in:
        beats = _with_beat_ends(beats, design.build.in_band)
    patience = (PATIENCE + len(memory)) * (1 + traffic.memory_latency // 40 * bool(memory))
    moving = " && core.link_moving" * design.build.uses_axi
    with design.workspace() as here:
        taps = (
            TAP.format(stage=stage, number=n, moving=moving)
            for n, stage in enumerate(design.stages)
        )
        bench = files(__package__).joinpath("bench.v").read_text()
        fields = {"NAME": design.name, "TAPS": "\n".join(taps), "IN": bytes_in, "OUT": bytes_out}
        refusals = [f"core.{stage}_valid && !core.{stage}_ready" for stage in design.stages]
        refusals.insert(0, "s_valid && !s_ready")
        fields["WORDS"] = bus // bytes_in
        fields |= {"STAGES": len(refusals), "REFUSED": ", ".join(reversed(refusals))}
        (here / "memory.in").write_bytes(memory)
        fields |= surroundings(
            design.build, module="TOKRTL_MEMORY", file='"memory.in"', size=len(memory), tag="0"
        )
        (here / BENCH).write_text(fill_in(bench, **fields))
        command = _icarus(design, here) if icarus else _verilator(design, here)
        rows = beats.astype(">u8").view(np.uint8).reshape(-1, 8)
        rows[:, 2:].copy().tofile(here / "beats.in")
        command += [
            f"+beats={len(beats)}",
            f"+packets={packets}",
            f"+gaps={int(traffic.gaps * 65536)}",
            f"+stalls={int(traffic.stalls * 65536)}",
            f"+seed={traffic.seed * 2654435761 % 0x7FFFFFFF + 1}",
            f"+latency={traffic.memory_latency}",
            f"+patience={patience}",
            *(["+trace"] if trace else []),
        ]
        clocks, latency, stalls = _simulate(command, here, len(beats))
        try:
            sent = np.fromiter(map(int, _words(here / "beats.out")), dtype=np.int64)
            tapped = np.fromiter(map(int, _words(here / "items.out")), dtype=np.int64)
        except ValueError:
            raise TokrtlError("the core sent unknown (X) bits: its files are damaged") from None
    stage_of, item = tapped.reshape(-1, 2).T
    items = {stage: item[stage_of == n].tolist() for n, stage in enumerate(design.stages)}
    return Run(
        sent, clocks, items, latency, dict(zip([*design.stages, "packets"], stalls, strict=True))
    )


def _words(path: Path) -> Iterator[bytes]:
    with path.open("rb") as lines:
        for line in lines:
            yield from line.split()


def _simulate(command: list[str], here: Path, beats: int) -> tuple[int, int, list[int]]:
    clocks = None
    stalls = []
    said = []
    with (
        subprocess.Popen(
            command, cwd=here, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process,
        bar("simulating", beats) as progress,
    ):
        for line in process.stdout or ():
            match line.split():
                case ["offered", count]:
                    progress.update(int(count) - progress.n)
                case ["clocks", count, latency]:
                    clocks = int(count), int(latency)
                case ["stalls", count]:
                    stalls.append(int(count))
                case _:
                    said.append(line.strip())
    if clocks is None:
        raise TokrtlError(f"the simulation stopped early: {' '.join(said[:3])}")
    return *clocks, stalls


def _build(command: Sequence[str], here: Path) -> None:
    result = subprocess.run(command, cwd=here, capture_output=True, text=True, errors="replace")
    if result.returncode:
        lines = result.stderr.splitlines() or [f"exit status {result.returncode}"]
        cause = next((line for line in lines if "error" in line.lower()), lines[0])
        raise TokrtlError(f"{command[0]} cannot build the core: {cause}")


def _icarus(design: Design, here: Path) -> list[str]:
    require("iverilog", "iverilog")
    require("vvp", "iverilog")
    _build(
        ["iverilog", "-g2005", "-s", "TOKRTL_CLOCK", "-o", "a.vvp", BENCH, *design.verilog], here
    )
    return ["vvp", "-n", "a.vvp"]


def _verilator(design: Design, here: Path) -> list[str]:
    """Builds the harness, or finds it in the cache. It reads the tables when it runs."""
    require("verilator", "verilator")
    (here / HARNESS).write_bytes(files(__package__).joinpath("harness.cpp").read_bytes())
    sources = [BENCH, HARNESS, *design.verilog]
    digest = hashlib.sha256(repr(VERILATOR).encode())
    for source in sources:
        digest.update((here / source).read_bytes())
    cache = Path(os.environ.get("TOKRTL_CACHE") or user_cache_path("tokrtl")).absolute()
    program = cache / f"harness-{digest.hexdigest()[:32]}"
    if not program.exists():
        require("make", "make")
        require("g++", "g++")
        log.info("Building this core with Verilator (once; later runs start at once)")
        _build([*VERILATOR, *sources], here)
        cache.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache) as staging:
            Path(shutil.copy(here / "obj_dir" / "Vbench", staging)).replace(program)
    return [str(program)]
