"""One lane."""

from amaranth import Cat, Module
from amaranth.lib import data, wiring

from ..items import NO_SIDEBAND
from ..lib.links import linked, new_link
from ..lib.platform import in_lane
from ..lib.registers import with_own_reset
from ..stage import Blueprints, Row, connect_in_a_row, stages_of


class Lane(Row):
    """One of several pipelines, between its two ends. Its tables lie outside it.

    `waits` is for simulation: whether it has no text, and which stages refuse an item.
    """

    def __init__(self, blueprints: Blueprints, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        super().__init__(blueprints, sideband=sideband)
        self.waits = new_link("waits", len(blueprints))

    def elaborate(self, platform: object) -> Module:
        m, stages = Module(), stages_of(self)
        inbox, *others = stages.values()
        for name in list(stages)[1:-1]:  # the two ends have the lane's own reset
            stages[name] = with_own_reset(m, platform, stages[name], name)
        o = connect_in_a_row(m, wiring.flipped(self.i), stages)
        wiring.connect(m, o, wiring.flipped(self.o))
        refusals = (stage.i.valid & ~stage.i.ready for stage in others)
        m.d.comb += self.waits.eq(Cat(~inbox.o.valid, *refusals))
        if in_lane(platform):
            linked(m, self.waits)
        return m
