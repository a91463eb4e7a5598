"""Runs a component in Amaranth's own simulator, which needs no other program."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from amaranth import Value
from amaranth.sim import Simulator

from ...hdl.config import Build
from ...hdl.lib.structs import field_of
from ...hdl.stage import stages_of
from ..beats import Beats, from_numbers
from ..design import STEADY, Design, Traffic
from ..framing import wide_beats
from ..module import AnyModule
from ..progress import bar
from .backend import Backend, Run

PATIENCE = 200_000


def stream_through(
    component: Any,
    payloads: Sequence[int],
    traffic: Traffic,
    *,
    packets: int,
    is_last: Callable[[int], bool],
    taps: Mapping[str, Any] = {},
) -> tuple[list[int], int, dict[str, list[int]]]:
    """What `component` sends for `payloads`, the clocks that takes, and what `taps` saw."""
    i, o = component.i, component.o
    watched = [
        (stream.valid & stream.ready, Value.cast(stream.p)) for stream in (o, *taps.values())
    ]
    seen: list[list[int]] = [[] for _ in watched]
    rng = random.Random(traffic.seed)
    clocks = 0

    async def bench(context: Any) -> None:
        nonlocal clocks
        taken = done = quiet = 0
        offering = False
        with bar("simulating", len(payloads)) as progress:
            while done < packets and quiet < PATIENCE:
                if not offering and taken < len(payloads) and rng.random() >= traffic.gaps:
                    context.set(Value.cast(i.p), payloads[taken])
                    offering = True
                context.set(i.valid, offering)
                context.set(o.ready, rng.random() >= traffic.stalls)
                sampled = await context.tick().sample(i.ready, *(v for w in watched for v in w))
                _, _, ready, *values = sampled
                quiet += 1
                if offering and ready:
                    offering, taken, quiet = False, taken + 1, 0
                    progress.update()
                for record, moved, payload in zip(seen, values[::2], values[1::2], strict=True):
                    if moved:
                        record.append(payload)
                if values[0]:
                    done, quiet = done + is_last(values[1]), 0
                clocks += taken > 0

    simulator = Simulator(component)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return seen[0], clocks, dict(zip(taps, seen[1:], strict=True))


class AmaranthSimulator(Backend):
    """Runs the core as rebuilt from its source: with ROMs, one lane, and no added ports."""

    name = "amaranth"
    is_simulator = True

    def __init__(self, traffic: Traffic = STEADY) -> None:
        self._traffic = traffic

    def module_of(self, design: Design) -> AnyModule:
        own = design.build
        plain = Build(count_only=own.count_only, offsets=own.offsets, windows=own.windows)
        return type(design.module)(plain)

    def run_beats(
        self, design: Design, beats: Iterable[Beats], packets: int, *, trace: bool = False
    ) -> Run:
        core, framing = design.rebuild(self.module_of(design)), self.framing(design)
        tapped = design.stages if trace and not design.build.has_lanes else []

        def ends_answer(beat: int) -> bool:
            is_last = field_of(framing.layout_out, "last", beat)
            return bool(
                is_last and framing.count_answers([from_numbers([beat], framing.layout_out)])
            )

        sent, clocks, items = stream_through(
            core,
            wide_beats(beats, framing.layout_in),
            self._traffic,
            packets=packets,
            is_last=ends_answer,
            taps={name: stages_of(core)[name].o for name in tapped},
        )
        return Run([from_numbers(sent, framing.layout_out)], clocks, items)
