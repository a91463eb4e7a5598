"""A command that is stopped, or runs out of room, names the cause and leaves nothing behind."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tokrtl
from tokrtl import TokrtlError
from tokrtl.sim.backends import room, verilog

PROGRAM = """
import os, signal, subprocess, sys, tempfile, types
from tokrtl.cli import main

def app(prog_name):
    tempfile.mkdtemp()
    {}

sys.modules["tokrtl.cli.commands"] = types.SimpleNamespace(app=app)
main()
"""
RUNS_A_TOOL = "subprocess.run(['sh', '-c', '(echo started; exec sleep 1000) & wait'])"
PATIENCE = 100


@pytest.fixture
def start(tmp_path):
    """Starts `main` with one line of Python in place of the commands."""

    def start(line, shell=""):
        script = f'{shell}\nexec "$@"'
        # Under nohup the tests themselves ignore a hangup, and would hand that on.
        command = ["env", "--default-signal=HUP", "sh", "-c", script, "sh", sys.executable, "-c"]
        return subprocess.Popen(
            [*command, PROGRAM.format(line)],
            env=os.environ | {"TMPDIR": str(tmp_path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_every_child_and_leaves_no_file(start, tmp_path, number):
    process = start(RUNS_A_TOOL)
    assert process.stdout.readline() == "started\n"
    assert len(list(tmp_path.rglob("*"))) == 2
    process.send_signal(number)
    # The pipes close only when the tool's own child has ended too.
    assert process.communicate(timeout=PATIENCE) == ("", "")
    assert (process.returncode, list(tmp_path.iterdir())) == (-number, [])


def test_the_worker_does_not_outlive_a_kill(start):
    process = start("print('started', flush=True); signal.pause()")
    assert process.stdout.readline() == "started\n"
    process.kill()
    assert process.communicate(timeout=PATIENCE) == ("", "")


def test_an_ignored_hangup_stays_ignored(start):
    process = start("print('started', flush=True); sys.exit(int(input()))", shell="trap '' HUP")
    assert process.stdout.readline() == "started\n"
    process.send_signal(signal.SIGHUP)
    process.communicate("7\n", timeout=PATIENCE)
    assert process.returncode == 7


@pytest.mark.parametrize(
    ("line", "shell", "message"),
    [
        ("os.abort()", "ulimit -v 2048000", "out of memory, under a limit of 2,000 MiB: raise it"),
        ("os._exit(1)", "ulimit -d 2048000", "out of memory, under a limit of 2,000 MiB"),
        ("pass", "ulimit -v 102400", "out of memory, under a limit of 100 MiB"),
        ("bytearray(1 << 32)", "ulimit -v 2048000", "out of memory"),
        ("raise ImportError('cannot map')", "ulimit -v 2048000", "out of memory"),
        ("os.kill(os.getpid(), 9)", "", "the command was ended by SIGKILL, perhaps for lack of"),
    ],
)
def test_no_memory_is_one_message(start, tmp_path, line, shell, message):
    process = start(line, shell=f"ulimit -c 0; {shell}")
    [said] = process.communicate(timeout=PATIENCE)[1].splitlines()
    assert said.startswith(f"tokrtl: {message}")
    assert (process.returncode, list(tmp_path.iterdir())) == (2, [])


@pytest.mark.parametrize("kept", [0, 1], ids=["no beats", "half a beat"])
def test_a_full_disk_is_not_blamed_on_the_core(wordpiece, monkeypatch, kept):
    simulate = verilog._simulate

    def fill_the_disk(command, here, records):
        counts = simulate(command, here, records)
        os.truncate(here / "beats.out", kept)
        monkeypatch.setattr(room, "TemporaryFile", lambda dir: Path("/dev/full").open("wb"))  # noqa: SIM115
        return counts

    monkeypatch.setattr(verilog, "_simulate", fill_the_disk)
    with pytest.raises(TokrtlError, match=r"temporary files: No space left on device.* TMPDIR"):
        tokrtl.encode(wordpiece, ["a"], simulator="icarus")
