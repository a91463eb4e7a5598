"""The unit for fragments that no slot can hold."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...golden.finish import LIMIT_PASSED
from ..items import OPTIONS, Kind
from ..store import Store
from ..streams import pulses, skid_into
from ..traceback import Traceback
from .layouts import TOKEN
from .merges import Merges
from .spines import Spines


class LongPieces(wiring.Component):
    """Turns raw symbols into tokens, and passes everything else on in order.

    Members
        i, o: tokens; none that leaves is raw. request, response: the merge table.

    Timing
        One token a clock, and for raw symbols see `Spines`.

    Limits
        A fragment that `Traceback` cuts sets the limit bit of its document's status.
    """

    def __init__(
        self, merges: Merges, store: Store, *, lookahead: int, takes_all: bool = False
    ) -> None:
        bits = merges.sizes.code_bits
        self._spines = Spines(merges, store, takes_all=takes_all)
        self.contents = self._spines.contents
        self._takes_all = takes_all
        self._traceback = Traceback(bits, longest=max(2, merges.longest), lookahead=lookahead)
        super().__init__(
            {
                "i": In(stream.Signature(TOKEN)),
                "o": Out(stream.Signature(TOKEN)),
                "request": Out(stream.Signature(2 * bits)),
                "response": In(pulses(merges.sizes.merge)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.spines = spines = self._spines
        m.submodules.traceback = traceback = self._traceback
        i, o = self.i, skid_into(m, self.o)
        wiring.connect(m, spines.o, traceback.i)
        wiring.connect(m, spines.request, wiring.flipped(self.request))
        wiring.connect(m, wiring.flipped(self.response), spines.response)
        m.d.comb += [
            spines.cut.eq(traceback.cut),
            spines.i.valid.eq(i.valid & i.p.raw),
            spines.i.p.symbol.eq(i.p.value),
            spines.i.p.last.eq(i.p.last),
        ]

        options = Signal(OPTIONS, reset_less=True)
        with m.If(spines.i.valid):
            m.d.sync += options.eq(i.p.options)
        was_cut = Signal()
        with m.If(spines.o.valid & spines.o.ready & traceback.cut & ~spines.o.p.last):
            m.d.sync += was_cut.eq(1)
        working = Signal()
        busy = spines.i.valid | ~spines.i.ready | ~traceback.idle
        m.d.sync += working.eq(busy | spines.o.valid if self._takes_all else busy)
        with m.If(i.p.raw):
            m.d.comb += i.ready.eq(spines.i.ready)
        with m.If(working):
            m.d.comb += [o.valid.eq(traceback.o.valid), o.p.value.eq(traceback.o.p)]
            m.d.comb += [o.p.options.eq(options), traceback.o.ready.eq(o.ready)]
        with m.Elif(~i.p.raw):
            m.d.comb += [o.valid.eq(i.valid), o.p.eq(i.p), i.ready.eq(o.ready)]
            with m.If((i.p.kind == Kind.END) & was_cut):
                m.d.comb += o.p.value.eq(i.p.value | LIMIT_PASSED)
                with m.If(i.valid & i.ready):
                    m.d.sync += was_cut.eq(0)
        return m
