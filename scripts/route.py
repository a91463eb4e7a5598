"""`make route`: synthesizes and routes cores, and records each seed in docs/figures.json.

A seed that is recorded for the same Verilog is not routed again, so a run that was stopped can be
resumed. Several runs at once share the work: each leaves out a core that another is routing.
"""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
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


def lacking(route: Route, verilog: str, seeds: range) -> range:
    """From the first seed that is not recorded yet, to the last."""
    values = recorded(store.read(), route, verilog)
    if not route.has_clock:
        return range(0) if values else seeds[:1]
    missing = [seed for seed in seeds if str(seed) not in values.get("mhz_by_seed", {})]
    return range(missing[0], missing[-1] + 1) if missing else range(0)


def synthesized(folder: Path, route: Route, seeds: range) -> tokrtl.Synthesis:
    """All `seeds` share one run of Yosys."""
    if route.place in BOARDS:
        [seed] = seeds
        result = tokrtl.build_board(folder, route.place, seed=seed).synthesis
        return replace(result, fmax_by_seed={seed: result.fmax_mhz} if result.fmax_mhz else {})
    return tokrtl.synthesize(folder, route.place, seed=seeds[0], seeds=len(seeds))


def record(route: Route, verilog: str, result: tokrtl.Synthesis, sizes: tokrtl.Inspection) -> None:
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
        if result.fmax_by_seed:
            earlier = recorded(figures, route, verilog).get("mhz_by_seed", {})
            values["mhz_by_seed"] = earlier | {
                str(seed): mhz for seed, mhz in result.fmax_by_seed.items()
            }
        figures.setdefault("routes", {})[route.name] = store.row_of(route.core, verilog, values)


def run_one(route: Route, seeds: range) -> bool:
    """Whether the core fits. Its folder keeps the tools' logs."""
    folder = FOLDER / route.name
    shutil.rmtree(folder, ignore_errors=True)
    sizes = CORES[route.core].generate(folder)
    verilog = store.verilog_hash(folder)
    if not (seeds := lacking(route, verilog, seeds)):
        print(f"{route.name}: recorded already", flush=True)
        return True
    result = synthesized(folder, route, seeds)
    if not result.fits:
        print(f"{route.name} does not fit: it lacks {result.overflows}", flush=True)
        return False
    record(route, verilog, result, sizes)
    clock = f"MHz by seed {result.fmax_by_seed}" if result.fmax_by_seed else "not routed"
    print(f"{route.name}: {result.luts:,} LUTs, {result.brams} block RAMs, {clock}", flush=True)
    return True


def run(routes: Sequence[Route], seeds: range) -> list[str]:
    """The names of those that failed. One failure does not stop the others."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    failed = []
    for route in routes:
        try:
            with FileLock(FOLDER / f"{route.name}.lock", blocking=False):
                if not run_one(route, seeds):
                    failed.append(route.name)
        except Timeout:
            print(f"{route.name}: another process has it", flush=True)
        except tokrtl.TokrtlError as error:
            print(f"{route.name}: {error}", flush=True)
            failed.append(route.name)
    return failed


def main(
    parts: Annotated[
        list[str] | None, typer.Argument(help=f"{', '.join(ROUTES)}, or one CORE@PLACE.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Routes with seeds 1 to this.")] = SEEDS,
    seed: Annotated[int | None, typer.Option(min=1, help="Routes with this seed alone.")] = None,
) -> None:
    failed = run(
        chosen(parts or DEFAULT_PARTS), range(seed, seed + 1) if seed else range(1, seeds + 1)
    )
    sys.exit(f"These failed: {', '.join(failed)}" if failed else None)


if __name__ == "__main__":
    typer.run(main)
