"""What simulation needs to know of a generated core, and what goes through one."""

import shutil
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..golden.errors import TokrtlError
from ..golden.finish import Token
from ..hdl.limits import Limits
from ..hdl.shell.options import Build

MEMORY_LATENCY, MAX_MEMORY_LATENCY = 40, 1000


@dataclass(frozen=True, kw_only=True)
class Design:
    """The encoder in a folder, or with `decodes` the decoder."""

    folder: Path
    name: str
    verilog: list[str]
    tables: list[str]
    stages: list[str]
    """The stages whose output is items, in order."""
    limits: Limits
    rebuild: Callable[[bool], Any]
    """Makes the decoder, or the encoder, again as a component, for Amaranth's simulator."""
    build: Build = field(default_factory=Build)
    image: bytes | None = None
    """What to load first, into a core that loads its tables."""
    port: str | None = None
    """The serial port of a board that has this core."""
    decodes: bool = False

    @property
    def decoder(self) -> Self:
        return replace(self, name=f"{self.name}_decoder", stages=[], decodes=True)

    def checksum(self) -> int:
        files = (*self.verilog, *self.tables)
        return zlib.crc32(b"".join((self.folder / file).read_bytes() for file in files))

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        """A scratch folder with the core's files, so that no tool ever sees the user's path."""
        with TemporaryDirectory(prefix="tokrtl-") as scratch:
            for file in (*self.verilog, *self.tables):
                shutil.copyfile(self.folder / file, Path(scratch, file))
            yield Path(scratch)


@dataclass(frozen=True)
class Packet:
    """What a core sent for one document."""

    ids: list[int]
    """From a core that only counts, one number: how many there are."""
    status: int
    """Bit 0: invalid UTF-8. Bit 1: a limit was passed, and the ids may differ. Bit 2: truncated.
    Bit 3: the core had no good tables."""
    type_ids: list[int]
    attention_mask: list[int]

    @classmethod
    def of(cls, tokens: Sequence[Token], status: int) -> Self:
        return cls(
            ids=[token.id for token in tokens],
            status=status,
            type_ids=[token.type_id for token in tokens],
            attention_mask=[int(not token.padding) for token in tokens],
        )

    def counted(self) -> Self:
        """What a core that only counts sends in its place."""
        return type(self).of([Token(sum(self.attention_mask))], self.status)

    @property
    def flagged(self) -> bool:
        """The core does not vouch for the ids."""
        return bool(self.status & 0b1010)


@dataclass(frozen=True, kw_only=True)
class Traffic:
    """The share of clocks on which the input is not offered, and the output not taken."""

    gaps: float = 0
    stalls: float = 0
    seed: int = 1
    memory_latency: int = MEMORY_LATENCY
    """The clocks from an address to its data, for external tables."""

    def __post_init__(self) -> None:
        if not 1 <= self.memory_latency <= MAX_MEMORY_LATENCY:
            raise TokrtlError(
                f"--memory-latency must be 1 to {MAX_MEMORY_LATENCY:,}, not {self.memory_latency}"
            )
        for name, share in (("gaps", self.gaps), ("stalls", self.stalls)):
            if not 0 <= share <= 0.99:
                raise TokrtlError(f"{name} must be a share of clocks from 0 to 0.99, not {share}")


@dataclass(frozen=True)
class Run:
    """One simulation. A broken core may send fewer packets than it was given, or more."""

    beats: NDArray[np.int64]
    clocks: int
    """From the first beat in to the last beat out."""
    items: dict[str, list[int]] = field(default_factory=dict)
    """In a traced run, the payloads that each stage sent."""
    latency: int = 0
    """In Verilog, from the first beat in to the first beat out."""
    stalls: dict[str, int] = field(default_factory=dict)
    """In Verilog, the clocks for which each stage held the input back."""


def require(program: str, package: str) -> None:
    if not shutil.which(program):
        raise TokrtlError(f"{program} is not installed (on Debian: apt-get install {package})")
