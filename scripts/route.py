"""`make route`: synthesizes and routes cores, and records each seed in docs/figures.json.

A seed that is recorded for the same Verilog is not routed again, so a run that was stopped can be
resumed. Several runs at once share the work: each leaves out a seed that another is routing.
"""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from filelock import FileLock, Timeout

import tokrtl
from tokrtl.constraints.boards import BOARDS

from .figures import store
from .figures.cores import CORES
from .figures.routes import ROUTES, SEEDS, Route

FOLDER = Path("build/routed")
DEFAULT_PARTS = ("headline", "area")


def chosen(names: Sequence[str]) -> list[Route]:
    every = [route for routes in ROUTES.values() for route in routes]
    known = {**ROUTES, **{route.name: (route,) for route in every}}
    if unknown := [name for name in names if name not in known]:
        raise typer.BadParameter(f"there is no {unknown[0]}: choose from {', '.join(known)}")
    return [route for name in names for route in known[name]]


def recorded(figures: store.Figures, route: Route, verilog: str) -> store.Values:
    """What is known of just this Verilog."""
    row = figures.get("routes", {}).get(route.name)
    return dict(row["values"]) if row and row["verilog"] == verilog else {}


def is_done(route: Route, verilog: str, seed: int) -> bool:
    values = recorded(store.read(), route, verilog)
    return str(seed) in values.get("mhz_by_seed", {}) if route.has_clock else bool(values)


def synthesized(folder: Path, route: Route, seed: int) -> tokrtl.Synthesis:
    if route.place in BOARDS:
        return tokrtl.build_board(folder, route.place, seed=seed).synthesis
    return tokrtl.synthesize(folder, route.place, seed=seed)


def record(
    route: Route, verilog: str, seed: int, result: tokrtl.Synthesis, sizes: tokrtl.Inspection
) -> None:
    values: store.Values = {
        "luts": result.luts,
        "ffs": result.ffs,
        "brams": result.brams,
        "urams": result.urams,
        "luts_available": result.available["luts"],
        "brams_available": result.available["brams"],
    }
    for fit in sizes.targets:
        if fit.target == route.place:  # on a board the UART counts too, and has no estimate
            values |= {"luts_estimated": fit.luts, "brams_estimated": fit.brams}
    with store.editing() as figures:
        if result.fmax_mhz:
            earlier = recorded(figures, route, verilog).get("mhz_by_seed", {})
            values["mhz_by_seed"] = earlier | {str(seed): result.fmax_mhz}
        figures.setdefault("routes", {})[route.name] = store.row_of(route.core, verilog, values)


def run_seed(route: Route, seed: int) -> bool:
    """Whether the core fits. Each seed has a folder of its own, which keeps the tools' logs."""
    folder = FOLDER / f"{route.name}.{seed}"
    shutil.rmtree(folder, ignore_errors=True)
    sizes = CORES[route.core].generate(folder)
    verilog = store.verilog_hash(folder)
    if is_done(route, verilog, seed):
        print(f"{route.name}, seed {seed}: recorded already", flush=True)
        return True
    result = synthesized(folder, route, seed)
    if not result.fits:
        print(f"{route.name} does not fit: it lacks {result.overflows}", flush=True)
        return False
    record(route, verilog, seed, result, sizes)
    clock = f"{result.fmax_mhz} MHz" if result.fmax_mhz else "not routed"
    print(
        f"{route.name}, seed {seed}: {result.luts:,} LUTs, {result.brams} block RAMs, {clock}",
        flush=True,
    )
    return True


def run(routes: Sequence[Route], seeds: Sequence[int]) -> list[str]:
    """The names of those that failed. One failure does not stop the others."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    failed = []
    for route in routes:
        for seed in seeds if route.has_clock else seeds[:1]:
            try:
                with FileLock(FOLDER / f"{route.name}.{seed}.lock", blocking=False):
                    fits = run_seed(route, seed)
            except Timeout:
                print(f"{route.name}, seed {seed}: another process has it", flush=True)
                continue
            except tokrtl.TokrtlError as error:
                print(f"{route.name}, seed {seed}: {error}", flush=True)
                fits = False
            if not fits:
                failed.append(route.name)
                break
    return failed


def main(
    parts: Annotated[
        list[str] | None, typer.Argument(help=f"{', '.join(ROUTES)}, or one CORE@PLACE.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Routes with seeds 1 to this.")] = SEEDS,
    seed: Annotated[int | None, typer.Option(min=1, help="Routes with this seed alone.")] = None,
) -> None:
    failed = run(chosen(parts or DEFAULT_PARTS), [seed] if seed else range(1, seeds + 1))
    sys.exit(f"These failed: {', '.join(failed)}" if failed else None)


if __name__ == "__main__":
    typer.run(main)
