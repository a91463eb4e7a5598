"""The long-fragment unit: spines, and the traceback that follows their last tokens."""

from amaranth import Module
from amaranth.lib import data, wiring

from ....lib.streams import delay, pulses, skid_from
from ....lib.structs import struct
from ....lib.traceback import Traceback
from ....packing.merges import Sizes
from .layouts import AnyUnit, connect_table
from .memo import Memo
from .rounds import IN_FLIGHT
from .spines import Spines


class Unit(AnyUnit):
    """Encodes one fragment after another.

    Parameters
        is_only_engine: see `Spines`.
        shows_steps: it gives each step to `steps` too, a clock late.
    """

    def __init__(
        self,
        sizes: Sizes,
        memo: Memo,
        sideband: data.Layout,
        *,
        lookahead: int,
        is_only_engine: bool = False,
        shows_steps: bool = False,
    ) -> None:
        super().__init__(sizes, sideband, in_flight=IN_FLIGHT)
        self._is_only_engine, self._shows_steps = is_only_engine, shows_steps
        self.lookahead = lookahead
        self._spines = Spines(sizes, memo, is_only_engine=is_only_engine)
        self.steps = pulses(self._spines.o.p.shape()).create(path=["steps"])
        self._traceback = Traceback(
            self.o.p.shape(),
            longest=max(2, sizes.longest),
            lookahead=lookahead,
            is_early=not is_only_engine,
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.spines = spines = self._spines
        m.submodules.traceback = traceback = self._traceback
        connect_table(m, self, spines)
        wiring.connect(m, traceback.o, wiring.flipped(self.o))

        i = self.i if self._is_only_engine else skid_from(m, self.i)
        m.d.comb += [
            spines.i.valid.eq(i.valid),
            spines.i.p.symbol.eq(i.p.symbol),
            spines.i.p.last.eq(i.p.last),
            i.ready.eq(spines.i.ready),
        ]
        with m.If(i.ready):  # a symbol's step leaves before the next symbol is taken
            sideband = delay(m, i.p.sideband, name="sideband")

        step = spines.o.p
        cut = traceback.cut & ~step.last
        token = struct(
            self.o.p.shape(), code=step.token, last=step.last, cut=cut, sideband=sideband
        )
        m.d.comb += [
            traceback.i.valid.eq(spines.o.valid),
            traceback.i.p.token.eq(token),
            traceback.i.p.length.eq(step.length),
            traceback.i.p.last.eq(step.last),
            spines.o.ready.eq(traceback.i.ready),
            spines.cut.eq(traceback.cut),
        ]
        if self._shows_steps:
            m.d.sync += self.steps.valid.eq(spines.o.valid & spines.o.ready)
            m.d.comb += self.steps.p.eq(delay(m, step, name="step"))
        return m
