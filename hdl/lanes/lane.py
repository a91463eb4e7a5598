"""One lane."""

from amaranth import Cat, Module, Signal
from amaranth.lib import data, wiring

from ..items import NO_SIDEBAND
from ..lib.links import linked, new_link
from ..lib.platform import in_lane
from ..lib.registers import with_own_reset
from ..stage import Blueprints, Row, connect_in_a_row, stages_of
from ..words.shape import EVENTS, CacheShape
from .cached_ends import WordInbox, WordOutbox


class Lane(Row):
    """One of several pipelines, between two queues. Its tables lie outside it.

    `waits` is for simulation: whether it has no text, and which stages refuse an item.
    """

    def __init__(self, blueprints: Blueprints, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        super().__init__(blueprints, sideband=sideband)
        self.waits = new_link("waits", len(blueprints))
        self.links: list[Signal] = [self.waits]
        """Beside those of its stages."""

    def elaborate(self, platform: object) -> Module:
        m, stages = Module(), stages_of(self)
        inbox, *others = stages.values()
        for name in list(stages)[1:-1]:  # the two queues have the lane's own reset
            stages[name] = with_own_reset(m, platform, stages[name], name)
        o = connect_in_a_row(m, wiring.flipped(self.i), stages)
        wiring.connect(m, o, wiring.flipped(self.o))
        refusals = (stage.i.valid & ~stage.i.ready for stage in others)
        m.d.comb += self.waits.eq(Cat(~inbox.o.valid, *refusals))
        for link in self.links if in_lane(platform) else ():
            linked(m, link)
        return m


class CachedLane(Lane):
    """A lane whose stages get only the words that its cache lacks. The entries lie outside it.

    `events` is for simulation: a bit for each of `EVENTS`, and whether its queue is empty.
    """

    def __init__(self, blueprints: Blueprints, shape: CacheShape) -> None:
        super().__init__(blueprints)
        self.question = new_link("question", shape.question)
        self.answer = new_link("answer", shape.answer)
        self.offer = new_link("offer", shape.offer)
        self.events = new_link("events", len(EVENTS) + 1)
        self.links += [self.question, self.answer, self.offer, self.events]

    def elaborate(self, platform: object) -> Module:
        m = super().elaborate(platform)
        inbox, *_, outbox = stages_of(self).values()
        assert isinstance(inbox, WordInbox) and isinstance(outbox, WordOutbox)
        sorter, gatherer = inbox.sorter, outbox.gatherer
        wiring.connect(m, sorter.turns, gatherer.turns)
        wiring.connect(m, sorter.places, gatherer.places)
        events = (sorter.hit, sorter.absent, sorter.too_long, gatherer.offer.valid, gatherer.unfit)
        m.d.comb += [
            self.question.eq(sorter.question),
            sorter.answer.eq(self.answer),
            self.offer.eq(gatherer.offer),
            self.events.eq(Cat(*events, inbox.is_empty)),
        ]
        return m
