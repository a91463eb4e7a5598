"""Runs a component in Amaranth's own simulator, which needs no other program."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from amaranth import Value
from amaranth.sim import Simulator

from ..hdl.core import stages_of
from .beats import Payloads
from .design import Design, Run, Traffic
from .progress import bar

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


def run_python(design: Design, beats: Payloads, packets: int, traffic: Traffic, trace: bool) -> Run:
    core = design.rebuild(design.decodes)
    tapped = design.stages if trace and design.build.lanes == 1 else []
    sent, clocks, items = stream_through(
        core,
        beats.tolist(),
        traffic,
        packets=packets,
        is_last=lambda beat: bool(core.o.p.shape().from_bits(beat).last),
        taps={name: stages_of(core)[name].o for name in tapped},
    )
    return Run(np.array(sent, dtype=np.int64), clocks, items)
