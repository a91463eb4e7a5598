"""What a model's class does to the whole decoded text, with the stages of a normalizer."""

from collections.abc import Sequence

from amaranth import Module, Mux
from amaranth.lib import data

from ...golden.spec import NormalizerStep, Split
from ..config import Limits
from ..items import BYTE_BEAT_OUT, NO_SIDEBAND, STATUS_BITS, is_end
from ..lib.streams import Queue
from ..limits import with_defaults
from ..packing.store import Store
from ..stage import Blueprint, Blueprints, Row, Stage
from ..text.normalizer.folding import folded_rewriting
from ..text.splitter.automaton import compile_split
from ..text.splitter.stages import splitter
from ..text.symbols import ByteSymbols
from ..text.utf8 import Utf8Decoder

PACKETS_INSIDE = 16


class Rewriter(Stage):
    """Runs packets of valid UTF-8 through `steps`, as characters. Each status waits beside them.

    Timing
        One byte a clock, in or out. A character waits until no rule can reach it any more.
    """

    own_clocks = 0

    def __init__(self, steps: Blueprints, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        self._steps = Row(
            {"characters": Blueprint(Utf8Decoder), **steps, "bytes": Blueprint(ByteSymbols)}
        )
        super().__init__(self._steps, sideband=sideband, i=BYTE_BEAT_OUT, o=BYTE_BEAT_OUT)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.steps = steps = self._steps
        m.submodules.statuses = statuses = Queue(STATUS_BITS, PACKETS_INSIDE)
        i, o = self.i, self.o
        m.d.comb += [
            i.ready.eq(steps.i.ready & statuses.i.ready),
            steps.i.valid.eq(i.valid & statuses.i.ready),
            steps.i.p.data.eq(i.p.data),
            steps.i.p.keep.eq(i.p.keep),
            steps.i.p.last.eq(i.p.last),
            statuses.i.valid.eq(i.valid & i.p.last & steps.i.ready),
            statuses.i.p.eq(i.p.user),
        ]

        # A status is through its queue long before its packet's end is through the steps.
        item, ends = steps.o.p, is_end(steps.o.p)
        m.d.comb += [
            steps.o.ready.eq(o.ready),
            statuses.o.ready.eq(o.valid & o.ready & ends),
            o.valid.eq(steps.o.valid),
            o.p.data.eq(Mux(ends, 0, item.value)),
            o.p.keep.eq(~ends),
            o.p.last.eq(ends),
            o.p.user.eq(Mux(ends, statuses.o.p | item.value, 0)),
        ]
        return m


def rewriter(steps: Sequence[NormalizerStep | Split], limits: Limits, store: Store) -> Blueprint:
    """A `Split` takes its matches out of the text, and is the only step."""
    match steps:
        case [Split() as rule]:
            lookahead, machine = with_defaults(limits)["split_lookahead"], compile_split(rule)
            remover = splitter("remove", machine, store, refines=False, lookahead=lookahead)
            return Blueprint(Rewriter, {"remove": remover})
    rules = [step for step in steps if not isinstance(step, Split)]
    assert len(rules) == len(steps)
    return Blueprint(Rewriter, folded_rewriting(rules, limits, store))
