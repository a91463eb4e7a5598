"""Runs the generated Verilog in a bench that moves beats between files and the core.

The bench, templates/bench.v.j2, is the same for Verilator and Icarus. It reads *records* from one
file: a byte that says what kind each is, and then that kind's fields, low byte first. It writes
each beat that comes out to another file, as a line of hexadecimal, and then prints its counts.
"""

import signal
import subprocess
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from amaranth.lib import data

from ...golden.errors import TokrtlError
from ...hdl.export.rendering import Templates
from ...hdl.shell.flash import verifying_clocks
from ...hdl.shell.loader import IMAGE_WORD
from ...hdl.shell.ports import added_ports, ports_of
from ...hdl.words.shape import EVENTS
from ..beats import CHUNK, Beats, Spool, as_rows, from_rows, new_beats, row_bytes
from ..defaults import MEMORY_LATENCY
from ..design import STEADY, Design, Traffic
from ..framing import Framing
from ..progress import bar
from .backend import Backend, Run
from .room import room_checked

BENCH = "tokrtl-bench.v"  # no core's file has a hyphen
PATIENCE = 200_000
"""The clocks with no beat in or out after which a core has hung."""
FLASH_PATIENCE = 100 * PATIENCE

BASE = 0x1234_5678_FFFF_FF80
"""Where the benches put an image in external memory. It then lies across a boundary of 4 GB."""

KINDS = {"beat": 0, "image": 1, "reset": 2}
LANE_WAITS = ("the output", "the dealer", "a bank", "the shared unit", "the cache")
"""What a lane may wait for, beside its own stages."""
RECORD_HEAD = data.StructLayout({"kind": 2, "ends_beat": 1})
RESET = data.StructLayout({"packets": 32, "delay": 16})

UNKNOWN_AS_ONES = bytes.maketrans(b"xXzZ", b"ffff")

_templates = Templates(__package__)


class Load(NamedTuple):
    """Sends an image. Unless it `ends`, its last word has no `tlast`."""

    image: bytes
    ends: bool = True


class Reset(NamedTuple):
    """One clock of reset, `delay` clocks after the beat before. `packets` have been sent so far."""

    packets: int
    delay: int


Event = Beats | Load | Reset


class _Amount(NamedTuple):
    records: int
    packets: int


class VerilogSimulator(Backend):
    is_simulator = True

    def __init__(self, traffic: Traffic = STEADY) -> None:
        self._traffic = traffic

    @abstractmethod
    def compile(self, sources: list[str], here: Path) -> list[str]:
        """Builds the bench from `sources` in the folder `here`. Gives the command that runs it."""

    def run_beats(
        self, design: Design, beats: Iterable[Event], packets: int, *, trace: bool = False
    ) -> Run:
        """Among the `beats` there may be loads and resets."""
        framing = self.framing(design)
        memory = (design.image or b"") if design.build.pauses else b""
        first: Iterable[Event] = framing.beats_in(design.warm_up) if len(design.warm_up) else ()
        if design.image and design.build.loads:
            # With external tables, the one word that is sent is the image's offset in memory.
            first = chain([Load(bytes(4) if memory else design.image)], first)
        with design.workspace() as here, room_checked(here):
            (here / "memory.in").write_bytes(memory)
            (here / BENCH).write_text(_bench(design, framing, len(memory)))
            command = self.compile([BENCH, *design.verilog], here)
            with (here / "records.in").open("wb") as file:
                warm = _Amount(_write_records(file, first, framing.layout_in), len(design.warm_up))
                records = warm.records + _write_records(file, beats, framing.layout_in)
            whole = _Amount(records, warm.packets + packets)
            command += self._arguments(whole, warm, self._patience(design, len(memory)))
            counts = _simulate([*command, "+trace"] if trace else command, here, records)
            try:
                sent = Spool(_read_beats(here / "beats.out", framing.layout_out))
            except ValueError:
                raise TokrtlError(
                    "the core sent unknown (X) bits, or a beat with holes: its files are damaged"
                ) from None
            traced = design.stages if trace else []
            items = {stage: _read_items(here / f"{stage}.items") for stage in traced}
        [clocks], [latency] = counts["clocks"], counts["latency"]
        stalls = dict(zip([*design.stages, "packets"], counts["stalls"], strict=True))
        waits = zip([*design.lane_stages, *LANE_WAITS], counts["waited"], strict=False)
        in_lanes = {cause: total // design.build.lanes for cause, total in waits}
        if not design.build.word_cache:
            in_lanes.pop("the cache", None)
        words = dict(zip(EVENTS, counts["words"], strict=False))
        [ready] = counts["ready"]
        return Run(sent, clocks, items, latency, stalls, counts["reset"], ready, in_lanes, words)

    def _patience(self, design: Design, memory_bytes: int) -> int:
        if design.build.uses_flash:
            return FLASH_PATIENCE + verifying_clocks(max(memory_bytes, design.image_bytes))
        slowdown = 1 + self._traffic.memory_latency // MEMORY_LATENCY if memory_bytes else 1
        return (PATIENCE + memory_bytes) * slowdown

    def _arguments(self, whole: _Amount, warm: _Amount, patience: int) -> list[str]:
        traffic = self._traffic
        values = {
            "records": whole.records,
            "packets": whole.packets,
            "warm_records": warm.records,
            "warm_packets": warm.packets,
            "gaps": int(traffic.gaps * 65536),
            "stalls": int(traffic.stalls * 65536),
            "seed": traffic.seed * 2654435761 % 0x7FFFFFFF + 1,  # well mixed, and never 0
            "latency": traffic.memory_latency,
            "patience": patience,
        }
        return [f"+{name}={value}" for name, value in values.items()]


def _bench(design: Design, framing: Framing[Any, Any], memory_bytes: int) -> str:
    i, o = design.module.i, design.module.o
    layouts = {"beat": framing.layout_in, "image": IMAGE_WORD, "reset": RESET}
    return _templates.render(
        "bench.v",
        name=design.name,
        stages=design.stages,
        lane_stages=[*design.lane_stages, "outbox"] if design.lane_stages else [],
        model=design.lane_stages.index("bpe") if "bpe" in design.lane_stages else -1,
        build=design.build,
        added_ports=ports_of(added_ports(design.build)),
        memory={
            "module": "TOKRTL_MEMORY",
            "file": '"memory.in"',
            "size": memory_bytes,
            "base": BASE,
        },
        tag="0",
        bytes_in=i.bytes,
        has_user_for_each=o.has_user_for_each,
        ends_apart=o.ends_apart and not design.build.in_band,
        kinds=KINDS,
        events=EVENTS,
        head=RECORD_HEAD,
        layouts=layouts,
        sizes={kind: row_bytes(layout) for kind, layout in layouts.items()},
        beat_out=o.beat_out,
        row=o._replace(words=1).beat_out,
        has_windows=o.has_windows,
        row_bits=8 * row_bytes(framing.layout_out),
    )


def _write_records(file: BinaryIO, events: Iterable[Event], beat: data.StructLayout) -> int:
    """Gives their number."""
    count = 0
    for event in events:
        kind, layout, records = _records_of(event, beat)
        heads = new_beats(RECORD_HEAD, len(records), kind=KINDS[kind], ends_beat=1)
        if kind == "beat":
            heads["ends_beat"][:-1] = records["ends_beat"][:-1]
        file.write(np.hstack([as_rows(heads, RECORD_HEAD), as_rows(records, layout)]).tobytes())
        count += len(records)
    return count


def _records_of(event: Event, beat: data.StructLayout) -> tuple[str, data.StructLayout, Beats]:
    if isinstance(event, Reset):
        return "reset", RESET, new_beats(RESET, 1, **event._asdict())
    if isinstance(event, Load):
        words = np.frombuffer(event.image + bytes(-len(event.image) % 4), dtype="<u4")
        records = new_beats(IMAGE_WORD, len(words), data=words)
        records["last"][-1:] = event.ends
        return "image", IMAGE_WORD, records
    return "beat", beat, event


def _simulate(command: list[str], here: Path, records: int) -> dict[str, list[int]]:
    """The numbers that the bench printed, by the word before each."""
    counts: dict[str, list[int]] = defaultdict(list)
    said = []
    with (
        subprocess.Popen(
            command, cwd=here, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process,
        bar("simulating", records) as progress,
    ):
        for line in process.stdout or ():
            match line.split():
                case ["offered", count]:
                    progress.update(int(count) - progress.n)
                case [
                    "clocks"
                    | "latency"
                    | "stalls"
                    | "waited"
                    | "words"
                    | "reset"
                    | "ready" as name,
                    count,
                ]:
                    counts[name].append(int(count))
                case _:
                    said.append(line.strip())
    if "clocks" not in counts:
        cause = " ".join(said[:3]) or _cause_of(process.returncode)
        raise TokrtlError(f"the simulation stopped early: {cause}")
    return counts


def _read_beats(path: Path, layout: data.StructLayout) -> Iterator[Beats]:
    size = row_bytes(layout)
    with path.open() as file:
        while lines := file.read(CHUNK * (2 * size + 1)):
            rows = np.frombuffer(bytes.fromhex(lines), dtype=np.uint8).reshape(-1, size)
            yield from_rows(rows[:, ::-1], layout)


def _read_items(path: Path) -> Iterator[int]:
    """They are copied at once, since the file's folder goes, and parsed as they are read."""
    with path.open("rb") as file:
        lines = Spool(np.array(lines) for lines in iter(lambda: file.readlines(CHUNK), []))
    return (int(line.translate(UNKNOWN_AS_ONES), 16) for chunk in lines for line in chunk.tolist())


def _cause_of(status: int) -> str:
    """For a program that said nothing, as when it passes a limit on the size of files."""
    return (signal.strsignal(-status) if status < 0 else None) or f"exit status {status}"


def run_compiler(command: Sequence[str], here: Path) -> str:
    """Gives what it printed."""
    result = subprocess.run(command, cwd=here, capture_output=True, text=True, errors="replace")
    if result.returncode:
        lines = result.stderr.splitlines() or [_cause_of(result.returncode)]
        cause = next((line for line in lines if "error" in line.lower()), lines[0])
        raise TokrtlError(f"{command[0]} cannot build the core: {cause}")
    return result.stdout
