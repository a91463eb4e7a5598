"""Runs a command, and turns each way in which it can fail into one message."""

import errno
import gc
import logging
import os
import sys
from typing import NoReturn

from ..golden.errors import TokrtlError
from .supervisor import Crashed, memory_limit, run_supervised

SIGNS_OF_NO_MEMORY = ("ImportError", "SystemError", "RuntimeError", "PanicException")
"""What is raised where a library or a thread cannot start for lack of address space."""
LEAST_ADDRESS_SPACE = 200 << 20
"""With less the libraries cannot load, and one of them may keep trying forever."""
OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""Vocabularies and netlists are millions of objects that stay. At Python's usual 700, the garbage
collector would go through them again and again."""


def main() -> None:
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")  # its retries would bury our one message
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")  # it would ask for PyTorch
    # We do no linear algebra, and under a memory limit its threads can wait forever to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.argv[1:2] != ["train"]:
        # No other command needs PyTorch, which `transformers` would import wherever it finds it.
        sys.modules["torch"] = None  # type: ignore[assignment]
    log = logging.getLogger("tokrtl")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    if (memory_limit(of_address_space=True) or LEAST_ADDRESS_SPACE) < LEAST_ADDRESS_SPACE:
        _fail(_out_of_memory())
    try:
        run_supervised(_run)
    except Crashed as crash:
        _fail(_out_of_memory() if memory_limit() else f"{crash}, perhaps for lack of memory")
    except OSError as error:
        _fail(f"cannot start a process: {error.strerror or error}")


def _run() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        try:
            from .commands import app  # even this can run out of memory

            app(prog_name="tokrtl")
        finally:
            gc.freeze()  # so that Python does not go through them once more as it exits
            sys.stdout.flush()
    except TokrtlError as error:
        _fail(str(error))
    except MemoryError:
        _fail(_out_of_memory())
    except OSError as error:
        # Python would try once more to write what is left, and complain at length.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno == errno.ENOMEM:
            _fail(_out_of_memory())
        what = f"use {error.filename}" if error.filename else "write the output"
        _fail(f"cannot {what}: {error.strerror or error}")
    except BaseException as error:  # a panic in Rust is no Exception
        if memory_limit() and type(error).__name__ in SIGNS_OF_NO_MEMORY:
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            _fail(f"{_out_of_memory()} ({cause:.200})")
        raise


def _out_of_memory() -> str:
    limit = memory_limit()
    if limit is None:
        return "out of memory"
    return (
        f"out of memory, under a limit of {limit >> 20:,} MiB: "
        "raise it with ulimit. Long documents take the most; --lines makes them shorter"
    )


def _fail(message: str) -> NoReturn:
    print(f"tokrtl: {message}", file=sys.stderr)
    sys.exit(2)
