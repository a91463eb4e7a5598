"""Runs the cocotb benches on Icarus: each stage's module alone, then the whole core."""

import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any, NamedTuple
from xml.etree import ElementTree

from cocotb_tools.runner import get_runner

from ...golden.errors import TokrtlError
from ...hdl.export.rendering import Templates
from ...hdl.limits import lowest_lowered
from ...hdl.shell.ports import ports_of, top_ports
from ...hdl.tops import Vocabulary
from .. import backends
from ..backends.backend import require
from ..backends.room import room_checked
from ..design import Design
from ..progress import log

LARGE_IMAGE = 100_000
REWRITTEN = {"COCOTB_REWRITE_ASSERTION_FILES": "cases.py drivers.py flows.py"}
"""Otherwise cocotb rewrites the assertions of every module that is imported, at each start."""


@dataclass(frozen=True, kw_only=True)
class BenchTest:
    module: str
    test: str
    failure: str | None
    """None if the test passed."""


class _Job(NamedTuple):
    """A Verilog `module`, a pattern for its `tests`, and what those find in `drivers.job`."""

    module: str
    tests: str
    facts: dict[str, Any]


def run_benches(
    design: Design,
    vocabulary: Vocabulary,
    *,
    ids: tuple[int, int],
    seed: int,
    waves: Path | None,
) -> list[BenchTest]:
    """On each top module of the folder. `ids` are as in the registers."""
    require("iverilog", "iverilog")
    require("vvp", "iverilog")
    if len(design.image or b"") > LARGE_IMAGE:
        log.warning("The benches read the image several times, which takes long for one so large.")
    results = []
    with design.workspace() as here, room_checked(here):
        (here / "image").write_bytes(design.image or b"")
        for own in (design.of(module.name) for module in design.modules):
            for job in _jobs(own, vocabulary, ids, seed):
                log.info("Running the bench on %s", job.module)
                results += _run(own, here, job, seed=seed, waves=waves)
    return results


def _jobs(
    design: Design, vocabulary: Vocabulary, ids: tuple[int, int], seed: int
) -> Iterator[_Job]:
    """One for each stage that can run alone, and one for the top module."""
    module, build = design.module, design.build
    inputs = module.stimulus(vocabulary, seed)
    lowered = lowest_lowered(design.limits)
    vectors: list[dict[str, Any]] = [
        {
            "sent": module.framing.words_in(given),
            "packets": answer.as_fields(),
            "past_limit": module.framing.size_of(given) > lowered
            or module.may_differ(answer, vocabulary),
        }
        for given, answer in zip(inputs, map(module.golden(vocabulary), inputs), strict=True)
    ]
    if not build.has_image and not build.has_lanes:  # else a stage alone has no tables
        for stage, ins, outs in module.stage_vectors(vocabulary, inputs, design.stages):
            cases = zip(vectors, ins, outs, strict=True)
            own = [vector | {"inputs": i, "outputs": o} for vector, i, o in cases]
            yield _Job(f"{design.core}_{stage}", "stage_", {"vectors": own})
    facts = {
        "vectors": vectors,
        "build": vars(build),
        "ids": ids,
        "i": module.i,
        "o": module.o,
        "may_stop": module.packeting(vocabulary).may_stop,
    }
    yield _Job(design.name, _top_tests(design), facts)


def _top_tests(design: Design) -> str:
    build = design.build
    has = {
        "module": True,
        "image": build.loads,
        "memory": build.uses_axi,
        "flash": build.uses_flash,
        "registers": build.registers,
        # A folder of format 3 or 4 only flags a tag that changes, and an earlier one does neither.
        "flows": build.tag_bits and _shell_has(design, b"FlowSeparator"),
        "tags": build.tag_bits and _shell_has(design, b"has_changed"),
    }
    # With flash a reset takes long, so `flash_faults` has the only ones.
    no_resets = r"(?!\w+_reset)" if build.uses_flash else ""
    return f"{no_resets}({'|'.join(filter(has.get, has))})_"


def _shell_has(design: Design, name: bytes) -> bool:
    shells = (design.folder / file for file in design.verilog if file.endswith("_shell.v"))
    return any(name in shell.read_bytes() for shell in shells)


def _on_flash(design: Design) -> str:
    return Templates(__package__, backends.__name__).render(
        "on_flash.v",
        name=design.name,
        ports=ports_of(top_ports(design.module)),
        memory={"module": "TOKRTL_FLASH"},
        size=len(design.image or b""),
        offset=design.build.flash_offset,
    )


def _run(
    design: Design,
    here: Path,
    job: _Job,
    *,
    seed: int,
    waves: Path | None,
) -> list[BenchTest]:
    module, tests, facts = job
    build = here / f"build-{module}"
    build.mkdir()
    output, report = build / "output.log", build / "results.xml"
    (build / "job.json").write_text(json.dumps(facts))
    runner = get_runner("icarus")
    runner.log.setLevel("CRITICAL")
    sources, top = [here / file for file in design.verilog], module
    if design.build.uses_flash:
        (build / "on_flash.v").write_text(_on_flash(design))
        sources, top = [*sources, build / "on_flash.v"], f"{module}_on_flash"
    common: dict[str, Any] = {"hdl_toplevel": top, "build_dir": build, "log_file": output}
    # The runner raises, exits or returns by where it is called from; only its report is reliable.
    with suppress(SystemExit, RuntimeError, CalledProcessError):
        runner.build(
            sources=sources,
            timescale=("1ns", "1ps"),
            waves=waves is not None,
            **common,
        )
        runner.test(
            test_module=f"{__package__}.cases",
            test_filter=rf"\.{tests}",
            test_dir=here,
            results_xml=str(report),
            seed=seed,
            waves=waves is not None,
            extra_env={"TOKRTL_JOB": str(build / "job.json"), **REWRITTEN},
            **common,
        )
    cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    if not cases:
        said = output.read_text(errors="replace").strip().splitlines() if output.exists() else []
        raise TokrtlError(f"Icarus could not run the bench on {module}: {' '.join(said[-3:])}")
    if waves is not None:
        shutil.copy(build / f"{top}.fst", waves / f"{module}.fst")
    return [
        BenchTest(module=module, test=case.attrib["name"], failure=_failure(case)) for case in cases
    ]


def _failure(case: ElementTree.Element) -> str | None:
    for outcome in case:
        if outcome.tag in ("failure", "error", "skipped"):
            return outcome.get("message") or outcome.get("type") or outcome.tag
    return None
