"""What every way of running a core has in common."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...golden.errors import TokrtlError
from ..beats import Beats
from ..design import Design
from ..framing import Framing
from ..module import AnyModule


@dataclass(frozen=True)
class Run:
    """One run. A broken core may send fewer packets than it was given, or more."""

    beats: Iterable[Beats]
    """What came out, in chunks."""
    clocks: int = 0
    """From the first beat in to the last beat out."""
    items: Mapping[str, Iterable[int]] = field(default_factory=dict)
    """In a traced run, the payloads that each stage sent."""
    latency: int = 0
    """In Verilog, from the first beat in to the first beat out."""
    stalls: dict[str, int] = field(default_factory=dict)
    """In Verilog, the clocks for which each stage held the input back."""
    resets: list[int] = field(default_factory=list)
    """For each reset, how many beats had come out."""
    ready: int = 0
    """In Verilog, the clock at which a core with an image first had its tables."""
    lane_stalls: dict[str, int] = field(default_factory=dict)
    """In Verilog, the clocks for which the average lane took no byte, by their cause."""
    words: dict[str, int] = field(default_factory=dict)
    """In Verilog, what a cache made of the words."""


class Backend(ABC):
    name: str
    is_simulator = False
    """It can be run again, and show what each stage sent."""

    @abstractmethod
    def run_beats(
        self, design: Design, beats: Iterable[Beats], packets: int, *, trace: bool = False
    ) -> Run:
        """Loads the design's image, offers `beats`, and waits for `packets`."""

    def has_decoder(self, design: Design) -> bool:
        """Whether it can run the decoder of a design that has one."""
        return True

    def module_of(self, design: Design) -> AnyModule:
        """As it is run: its options shape the buses."""
        return design.module

    def framing(self, design: Design) -> Framing[Any, Any]:
        return self.module_of(design).framing

    def run(
        self,
        design: Design,
        inputs: Collection[Any],
        *,
        expected: Iterable[Any] = (),
        trace: bool = False,
    ) -> tuple[Iterator[Any], Run]:
        """What comes out for each document, or in a decoder for each packet of ids.

        Only a dump needs what is `expected`, to find where its packets end.
        """
        framing = self.framing(design)
        if not len(inputs):
            return iter(()), Run([])
        run = self.run_beats(design, framing.beats_in(inputs), len(inputs), trace=trace)
        return framing.outputs(run.beats), run


def require(program: str, package: str) -> None:
    if not shutil.which(program):
        raise TokrtlError(f"{program} is not installed (on Debian: apt-get install {package})")
