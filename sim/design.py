"""What simulation needs to know of a generated core, and how hard it is driven."""

import shutil
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from ..golden.document import Document
from ..golden.errors import TokrtlError
from ..hdl.config import Build, Limits
from ..hdl.stage import Row
from ..hdl.tops import TopModule
from .defaults import MAX_MEMORY_LATENCY, MEMORY_LATENCY
from .module import AnyModule


@dataclass(frozen=True, kw_only=True)
class Design:
    """One top `module` of a folder, among all of its `modules`."""

    folder: Path
    core: str
    """The core's name."""
    module: AnyModule
    modules: Sequence[AnyModule]
    verilog: list[str]
    tables: list[str]
    stages: list[str]
    """The stages whose output is items, in order."""
    limits: Limits
    rebuild: Callable[[TopModule], Row]
    """Makes a module's stages again as a component, for Amaranth's simulator."""
    image: bytes | None = None
    """What to load first, into a core that loads its tables; or what its flash holds."""
    image_bytes: int = 0
    """The size of the core's own image."""
    lane_stages: Sequence[str] = ()
    """Those of one lane, if its Verilog says what it waits for."""
    warm_up: Collection[Document] = ()
    """What a cache sees first. Its answers and its clocks do not count."""

    @property
    def name(self) -> str:
        """Of the Verilog module."""
        return self.core + self.module.suffix

    @property
    def build(self) -> Build:
        return self.module.build

    def of(self, name: str) -> Self:
        """The folder's module of that name. Only the first one's stages can be watched."""
        [module] = (module for module in self.modules if module.name == name)
        if module is self.module:
            return self
        return replace(self, module=module, stages=[], lane_stages=(), warm_up=())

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


STEADY = Traffic()
