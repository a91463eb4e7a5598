"""A cocotb bench for a block that moves in steps, and the call that runs it in Icarus."""

import json
import random
from contextlib import suppress
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge
from cocotb_tools.runner import get_results, get_runner

from tokrtl.hdl.export.convert import to_verilog
from tokrtl.hdl.export.top import primitives, rom_files
from tokrtl.hdl.lib.links import elaborate
from tokrtl.hdl.lib.platform import Platform


@cocotb.test()
async def steps_with_rests(dut):
    """Each step's `inputs` give its `outputs`, under their masks, so many `steps` later."""
    job = json.loads(Path("job.json").read_text())
    inputs, outputs = job["inputs"], job["outputs"]
    Clock(dut.clk, 10, unit="ns").start()
    for name in (job["step"], *inputs[0]):
        dut[name].value = 0
    if hasattr(dut, "rst"):
        dut.rst.value = 0

    # A block is told of a step in the clock of its inputs, or in the one before.
    early = job["step"] == "steps_next"
    schedule = [one for step in inputs for one in [None] * random.choice((0, 0, 0, 1, 4)) + [step]]
    schedule = [None, *schedule, *[None] * 40]
    passed, passes_now = [], False
    for now, following in zip(schedule, [*schedule[1:], None], strict=True):
        await FallingEdge(dut.clk)
        if passes_now:
            passed.append({name: int(dut[name].value) for name in outputs[0]})
        for name in inputs[0]:
            dut[name].value = now[name] if now else random.getrandbits(len(dut[name]))
        dut[job["step"]].value = (following if early else now) is not None
        passes_now = following is not None if early else bool(dut.steps_next.value)

    assert len(passed) == len(inputs)
    for number, (got, wanted) in enumerate(zip(passed[job["steps"] :], outputs, strict=False)):
        for name, (value, mask) in wanted.items():
            assert got[name] & mask == value, f"{name}, for step {number}"


def passes_its_bench(block, job, folder, change=lambda files: files):
    platform = Platform(name="block")
    module = elaborate(block, "block", platform)
    texts = {
        f"{name}.v": text for name, text in (to_verilog([module]) | primitives(platform)).items()
    }
    for name, text in change(texts | rom_files(module) | {"job.json": json.dumps(job)}).items():
        (folder / name).write_text(text)
    runner, common = get_runner("icarus"), {"hdl_toplevel": "block", "build_dir": folder}
    runner.build(
        sources=[folder / name for name in texts], timescale=("1ns", "1ps"), always=True, **common
    )
    # By default cocotb rewrites the assertions of every module that is imported, for seconds.
    only_ours = {"COCOTB_REWRITE_ASSERTION_FILES": Path(__file__).name}
    report = str(folder / "results.xml")
    with suppress(SystemExit):
        runner.test(test_module=__name__, seed=1, results_xml=report, extra_env=only_ours, **common)
    return get_results(folder / "results.xml") == (1, 0)
