"""What every stage of a core has in common."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ParamSpec

from amaranth import Module
from amaranth.lib import data, stream, wiring

from .items import NO_SIDEBAND, item_layout, stage_members
from .packing.contents import Contents, contents_in
from .tables.table import Table

Arguments = ParamSpec("Arguments")


class Stage(wiring.Component):
    """A component with one stream in, `i`, and one out, `o`: by default, of items with `sideband`.

    `contents` lists the tables of its `parts`, and `limits` names its limits and theirs.
    """

    own_clocks = 3
    """About what it adds to the latency of a short word, beside the tables that it reads."""

    def __init__(
        self,
        *parts: Any,
        sideband: data.Layout,
        i: data.Layout | None = None,
        o: data.Layout | None = None,
        limits: Iterable[str] = (),
    ) -> None:
        self.contents = contents_in(*parts)
        self.limits = {*limits, *(name for part in parts for name in getattr(part, "limits", ()))}
        self._sideband, self._item = sideband, item_layout(sideband)
        super().__init__(stage_members(i or self._item, o or self._item))

    @property
    def latency(self) -> int:
        """An estimate for a short word: its own clocks, and those of its tables and stages."""
        parts = (
            part
            for held in vars(self).values()
            for part in (held.values() if isinstance(held, dict) else [held])
        )
        inner = (part for part in parts if isinstance(part, Stage | Table) and part is not self)
        return self.own_clocks + sum(part.latency for part in inner)


class Blueprint:
    """A stage that is not built yet: its class, and the arguments for it.

    The arguments are plain data and packed tables, never a vocabulary. So they are all that can
    shape the stage's logic, and `fingerprint` can tell two stages apart without it. A stage that
    has tables of its own, such as Unicode's classes, also gets the `store` for those.
    """

    def __init__(
        self, kind: Callable[Arguments, Stage], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> None:
        self.kind: Callable[..., Stage] = kind
        self.args: tuple[Any, ...] = args
        self.kwargs: dict[str, Any] = kwargs

    @property
    def contents(self) -> list[Contents]:
        """The tables that are packed already. Those that are loaded always are."""
        return contents_in(self.args, self.kwargs)

    def build(self, sideband: data.Layout = NO_SIDEBAND) -> Stage:
        return self.kind(*self.args, **self.kwargs, sideband=sideband)


Blueprints = dict[str, Blueprint]
"""Stages in a row, by name."""


def build_all(blueprints: Blueprints, sideband: data.Layout) -> dict[str, Stage]:
    return {name: blueprint.build(sideband) for name, blueprint in blueprints.items()}


def connect_in_a_row(
    m: Module, i: stream.Interface, stages: Mapping[str, Stage]
) -> stream.Interface:
    """Adds `stages`, feeds the first from the stream `i`, and gives the stream from the last."""
    for name, stage in stages.items():
        m.submodules[name] = stage
        wiring.connect(m, i, stage.i)
        i = stage.o
    return i


class Row(Stage):
    """Several stages as one."""

    own_clocks = 0

    def __init__(self, blueprints: Blueprints, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        self._stages = build_all(blueprints, sideband)
        stages = list(self._stages.values())
        ends = {"i": stages[0].i.p.shape(), "o": stages[-1].o.p.shape()} if stages else {}
        super().__init__(*stages, sideband=sideband, **ends)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        o = connect_in_a_row(m, wiring.flipped(self.i), self._stages)
        wiring.connect(m, o, wiring.flipped(self.o))
        return m


def stages_of(row: Row) -> dict[str, Stage]:
    """A row's stages by name, in order. They are no part of its public face."""
    return dict(row._stages)
