"""The logic of tables over all code points."""

from collections.abc import Mapping

from amaranth import Cat, Module, Signal

from ...golden.spec import ID_BITS
from ..lib.bits import within
from ..lib.streams import delay
from ..packing.contents import contents_in
from ..packing.paged import CodeTable, PackedPages, PackedRuns, Values, pack_codes
from ..packing.store import Store
from ..packing.words import width_of
from .table import Table
from .words import word_table


class PagedTable(Table):
    """The value of a code point, through three tables of shared pages."""

    def __init__(self, packed: PackedPages) -> None:
        self._levels = [word_table(level) for level in (packed.top, packed.middle, packed.leaf)]
        self._page_bits = packed.middle_bits, packed.leaf_bits
        self.contents = contents_in(packed)
        self.latency = sum(level.latency for level in self._levels)
        super().__init__(ID_BITS, packed.leaf.width, 1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        top, middle, leaf = self._levels
        m.submodules.top, m.submodules.middle, m.submodules.leaf = self._levels
        middle_bits, leaf_bits = self._page_bits
        key = self.request.p[0]
        m.d.comb += top.request.p[0].eq(key[middle_bits + leaf_bits :])
        key = delay(m, key[: middle_bits + leaf_bits], top.latency, name="in_middle")
        m.d.comb += middle.request.p[0].eq(Cat(key[leaf_bits:], top.response.p[0]))
        key = delay(m, key[:leaf_bits], middle.latency, name="in_leaf")
        m.d.comb += leaf.request.p[0].eq(Cat(key, middle.response.p[0]))
        self.answer(m, [leaf.response.p[0]])
        return m


class RangeTable(Table):
    """The value of a code point in logic, for a few runs of equal values. Timing: one clock."""

    def __init__(self, packed: PackedRuns) -> None:
        self._runs = packed.runs
        self.contents = []
        self.latency = 1
        super().__init__(ID_BITS, width_of([0, *(value for *_, value in packed.runs)]), 1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        inside = Signal(len(self._runs))
        m.d.comb += inside.eq(Cat(within(self.request.p[0], a, b) for a, b, _ in self._runs))
        masks = (
            sum((value >> bit & 1) << n for n, (*_, value) in enumerate(self._runs))
            for bit in range(self.value_bits)
        )
        self.answer(m, [delay(m, Cat((inside & mask).any() for mask in masks), name="value")])
        return m


def code_table(packed: CodeTable) -> Table:
    return RangeTable(packed) if isinstance(packed, PackedRuns) else PagedTable(packed)


def code_rom(store: Store, name: str, values: Values | Mapping[int, int]) -> Table:
    """For a table that belongs to its stage and not to the vocabulary, and so is never loaded."""
    return code_table(pack_codes(store, name, values))
