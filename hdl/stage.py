"""What every stage of a core has in common."""

from collections.abc import Iterable, Mapping
from typing import Any

from amaranth import Module
from amaranth.lib import data, wiring

from .items import ITEM, stage_members
from .primitives import contents_of


class Stage(wiring.Component):
    """A component with one stream in, `i`, and one out, `o`.

    `contents` lists the tables of its `parts`, and `limits` names its limits and theirs.
    """

    def __init__(
        self,
        *parts: Any,
        i: data.Layout = ITEM,
        o: data.Layout = ITEM,
        limits: Iterable[str] = (),
    ) -> None:
        self.contents = contents_of(*parts)
        self.limits = {*limits, *(name for part in parts for name in getattr(part, "limits", ()))}
        super().__init__(stage_members(i, o))


def connect_in_a_row(m: Module, i: Any, stages: Mapping[str, Stage]) -> Any:
    """Adds `stages`, feeds the first from the stream `i`, and gives the stream from the last."""
    for name, stage in stages.items():
        m.submodules[name] = stage
        wiring.connect(m, i, stage.i)
        i = stage.o
    return i


class Row(Stage):
    """Several stages as one."""

    def __init__(
        self, stages: Mapping[str, Stage], *, i: data.Layout = ITEM, o: data.Layout = ITEM
    ) -> None:
        self._stages = stages
        super().__init__(*stages.values(), i=i, o=o)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        o = connect_in_a_row(m, wiring.flipped(self.i), self._stages)
        wiring.connect(m, o, wiring.flipped(self.o))
        return m
