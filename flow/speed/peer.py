"""Starts the process that times a software tokenizer, and talks to it."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryFile
from threading import Timer
from typing import IO, Any

from ..golden.tokenizers_1 import VARIABLE
from . import peer_process
from .scores import Run

PATIENCE_SECONDS = 300


class PeerError(Exception):
    """Why a peer has no figures, and its version if that is known."""

    def __init__(self, problem: str, version: str | None = None) -> None:
        super().__init__(problem)
        self.version = version


class Peer:
    """A library with the vocabulary loaded. It remembers text for as long as its process lives."""

    def __init__(self, process: "Popen[str]", errors: IO[bytes]) -> None:
        self._process, self._errors = process, errors
        self._is_late = False
        self.version: str | None = None
        greeting = self._ask(None)
        self.version = greeting.get("version")
        if "problem" in greeting:
            raise PeerError(greeting["problem"], self.version)
        self.calls: list[str] = greeting["calls"]

    def time(self, call: str, warm_up: list[str], groups: dict[str, list[str]]) -> Run:
        """The "single" call has a timing for each text, and the others have one for each group."""
        return self._ask({"call": call, "warm_up": warm_up, "groups": groups})

    def _ask(self, job: dict[str, Any] | None) -> dict[str, Any]:
        assert self._process.stdin and self._process.stdout
        (watchdog := Timer(PATIENCE_SECONDS, self._give_up)).start()
        try:
            if job:
                print(json.dumps(job), file=self._process.stdin, flush=True)
            return dict(json.loads(self._process.stdout.readline()))
        except (OSError, ValueError):
            raise PeerError(self._why_no_answer(), self.version) from None
        finally:
            watchdog.cancel()

    def _give_up(self) -> None:
        self._is_late = True
        self._process.kill()

    def _why_no_answer(self) -> str:
        status = self._process.wait()
        if self._is_late:
            return f"not done after {PATIENCE_SECONDS} s"
        self._errors.seek(0)
        said = self._errors.read().decode(errors="replace").splitlines() or [f"status {status}"]
        return f"failed: {said[-1]:.100}"


def processors() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _python_of(name: str) -> list[str]:
    if name != peer_process.TOKENIZERS_1:
        return [sys.executable, "-P"]
    if not (python := os.environ.get(VARIABLE)):
        raise PeerError(f"not installed: {VARIABLE} names no Python")
    return [python, "-I"]


@contextmanager
def started(name: str, files: Path, threads: int = 1) -> Iterator[Peer]:
    """In a new process. With one thread it also keeps to one processor."""
    command = [*_python_of(name), peer_process.__file__, name, str(files), str(threads)]
    environment = os.environ | {
        "RAYON_NUM_THREADS": str(threads),
        "OMP_NUM_THREADS": str(threads),
        "TOKENIZERS_PARALLELISM": "true" if threads > 1 else "false",
    }
    with TemporaryFile() as errors:
        try:
            process = Popen(
                command, env=environment, stdin=PIPE, stdout=PIPE, stderr=errors, text=True
            )
        except OSError as error:
            raise PeerError(f"cannot run {command[0]}: {error.strerror}") from None
        try:
            yield Peer(process, errors)
        finally:
            process.kill()
            with suppress(BrokenPipeError):
                process.communicate()
