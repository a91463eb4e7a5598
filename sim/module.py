"""All that is known of one kind of top module: its hardware, and how to drive and judge it."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, NamedTuple

from ..hdl.config import Build
from ..hdl.export.rendering import Templates
from ..hdl.tops import TopModule, Vocabulary
from .framing import Framing, Given, Sent


class StageVectors(NamedTuple):
    """For each input of a module, the payloads that go into one `stage`, and those that leave."""

    stage: str
    inputs: list[list[int]]
    outputs: list[list[int]]


class Module(TopModule, Generic[Given, Sent]):
    """It is `Given` documents or the like, and has `Sent` an answer to each.

    A subclass stands in the `__init__.py` of its own package. The folder `templates` there has
    the comment of its Verilog, NAME.v.j2, and its part of the datasheet, NAME.md.j2.
    """

    @staticmethod
    @abstractmethod
    def is_in(build: Build) -> bool:
        """Whether a core with these options has it."""

    @property
    @abstractmethod
    def framing(self) -> Framing[Given, Sent]: ...

    @abstractmethod
    def golden(self, vocabulary: Vocabulary) -> Callable[[Given], Sent]:
        """What it must answer, by the golden model."""

    def may_differ(self, answer: Sent, vocabulary: Vocabulary) -> bool:
        """Whether it may send other words than the golden `answer`, as long as it flags them."""
        return False

    @abstractmethod
    def stimulus(self, vocabulary: Vocabulary, seed: int) -> list[Given]:
        """For the benches: nine or more, within the default limits. Long ones come last."""

    def more_stimulus(self, vocabulary: Vocabulary, seed: int) -> list[Given]:
        """For the Verilog bench alone, which is much quicker."""
        return []

    def stage_vectors(
        self, vocabulary: Vocabulary, inputs: Sequence[Given], stages: Sequence[str]
    ) -> Iterator[StageVectors]:
        """For those of `stages` that have a golden twin, and so a bench of their own."""
        return iter(())

    def heading(self, verilog_name: str, vocabulary: Vocabulary) -> str:
        fields = {"name": verilog_name, "build": self.build, "spec": vocabulary.spec}
        return Templates(type(self).__module__).render(f"{self.name}.v", **fields)


AnyModule = Module[Any, Any]
