"""A table over all code points that takes the least memory, and some tens of clocks a key."""

import numpy as np
from amaranth import Module, Mux, Signal
from amaranth.lib import data

from ...golden.spec import ID_BITS
from ..lib.structs import pack
from ..packing.contents import contents_in
from ..packing.paged import Values
from ..packing.store import Store
from ..packing.words import pack_words
from .table import Table
from .words import word_table

ASCII_BITS = 7


class SearchedTable(Table):
    """A binary search among the first code points of the runs of equal values.

    ASCII comes first in the same ROM, a word for each character, and needs no search.

    Timing
        One key at a time, which must stay until its response, as it does in the small profile.
    """

    def __init__(self, store: Store, name: str, values: Values) -> None:
        is_start = np.diff(values, append=0, prepend=-1) != 0
        is_start[: (1 << ASCII_BITS) + 1] = True
        starts, values = np.flatnonzero(is_start), np.append(values, 0)
        self._run = data.StructLayout(
            {"start": int(starts[-1]).bit_length(), "value": int(values.max()).bit_length()}
        )
        runs = pack(self._run, start=starts, value=values[starts]).tolist()
        packed = pack_words(store, f"{name}_runs", runs, width=self._run.size)
        self._runs, self._count = word_table(packed), len(runs)
        self.contents = contents_in(packed)
        self.latency = self._runs.latency + 2  # for ASCII
        super().__init__(ID_BITS, self._run["value"].width, 1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.runs = runs = self._runs
        key, run = self.request.p[0], self._run(runs.response.p[0])
        # `found` is the last run that is known to start at or before the key. Each step tries one
        # more `bit` of its number.
        found = Signal(runs.key_bits, reset_less=True)
        bit = Signal(runs.key_bits, reset_less=True)
        value = Signal(self.value_bits, reset_less=True)
        m.d.comb += [runs.request.p[0].eq(found | bit), self.response.p[0].eq(value)]
        m.d.sync += [runs.request.valid.eq(0), self.response.valid.eq(0)]
        with m.If(self.request.valid):
            is_ascii = key[ASCII_BITS:] == 0
            m.d.sync += found.eq(Mux(is_ascii, key, 0))
            m.d.sync += [bit.eq(Mux(is_ascii, 0, 1 << len(bit) - 1)), runs.request.valid.eq(1)]
        with m.If(runs.response.valid):
            with m.If(((found | bit) < self._count) & (run.start <= key)):
                m.d.sync += [found.eq(found | bit), value.eq(run.value)]
            is_last = bit[1:] == 0
            m.d.sync += [bit.eq(bit >> 1), runs.request.valid.eq(~is_last)]
            m.d.sync += self.response.valid.eq(is_last)
        return m
