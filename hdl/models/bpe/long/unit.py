"""The long-piece unit: spines, and the traceback that follows their last tokens."""

from typing import Any

from amaranth import Module
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ....lib.streams import delay, skid_from
from ....lib.structs import struct
from ....lib.traceback import Traceback
from ....packing.merges import Sizes
from .layouts import merge_table_members
from .memo import Memo
from .spines import Spines


class Unit(wiring.Component):
    """Encodes one fragment after another.

    Parameters
        is_only_engine: see `Spines`.

    Members
        i: a `symbol`, and whether it is its fragment's `last`. o: a token's `code`, whether it is
        the `last`, and whether `Traceback` made a `cut` after it. It has the `sideband` of its last
        symbol. request, response: the merge table. idle: all is sent.
    """

    def __init__(
        self,
        sizes: Sizes,
        memo: Memo,
        sideband: data.Layout,
        *,
        lookahead: int,
        is_only_engine: bool = False,
    ) -> None:
        self.sizes, self.sideband, self._is_only_engine = sizes, sideband, is_only_engine
        self._spines = Spines(sizes, memo, is_only_engine=is_only_engine)
        symbol = data.StructLayout({"symbol": sizes.symbol_bits, "last": 1, "sideband": sideband})
        token = data.StructLayout(
            {"code": sizes.code_bits, "last": 1, "cut": 1, "sideband": sideband}
        )
        self._traceback = Traceback(
            token, longest=max(2, sizes.longest), lookahead=lookahead, is_early=not is_only_engine
        )
        super().__init__(
            {
                "i": In(stream.Signature(symbol)),
                "o": Out(stream.Signature(token)),
                "idle": Out(1),
                **merge_table_members(sizes),
            }
        )

    def symbol_of(self, token: Any) -> Any:
        """A raw token, as `i` takes it."""
        return struct(
            self.i.p.shape(), symbol=token.value, last=token.last, sideband=token.sideband
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.spines = spines = self._spines
        m.submodules.traceback = traceback = self._traceback
        wiring.connect(m, spines.request, wiring.flipped(self.request))
        wiring.connect(m, wiring.flipped(self.response), spines.response)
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
            self.idle.eq(~i.valid & i.ready & ~spines.o.valid & traceback.idle),
        ]
        return m
