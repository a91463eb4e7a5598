"""The logic of dense and sparse tables."""

from amaranth import Cat, Const, Module

from ..lib.bits import below, count_set
from ..lib.streams import delay
from ..packing.contents import contents_in
from ..packing.sparse import GROUP, GROUP_BITS, DistinctBits, RankedValues, SparseTable
from .table import Table
from .words import word_table


class DistinctBitsRom(Table):
    """The word at an address, put together from the few bits of it that are stored."""

    def __init__(self, packed: DistinctBits) -> None:
        self._packed, self._rom = packed, word_table(packed.words)
        self.contents = contents_in(packed)
        self.latency = self._rom.latency
        super().__init__(self._rom.key_bits, len(packed.sources), 1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.rom = rom = self._rom
        m.d.comb += rom.request.p.eq(self.request.p)
        stored, example = rom.response.p[0], self._packed.example
        bits = [
            Const(example >> bit & 1, 1) if source is None else stored[source]
            for bit, source in enumerate(self._packed.sources)
        ]
        self.answer(m, [Cat(bits)])
        return m


class RankedTable(Table):
    """Stores the values side by side, and finds one by counting the keys before it in a bitmap."""

    def __init__(self, packed: RankedValues) -> None:
        self._group = packed.group
        self._groups, self._values = word_table(packed.groups), sparse_table(packed.values)
        self.contents = contents_in(packed)
        self.latency = self._groups.latency + 2 + self._values.latency
        super().__init__(self._groups.key_bits + GROUP_BITS, self._values.value_bits, 1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.groups = groups = self._groups
        m.submodules.values = values = self._values
        key = self.request.p[0]
        m.d.comb += groups.request.p[0].eq(key[GROUP_BITS:])
        place = delay(m, key[:GROUP_BITS], groups.latency, name="place")
        group = self._group(groups.response.p[0])
        within = delay(m, count_set(group.present & below(place, GROUP)), name="within")
        rank = delay(m, delay(m, group.before, name="before") + within, name="rank")
        m.d.comb += values.request.p[0].eq(rank)
        self.answer(m, [values.response.p[0]])
        return m


def sparse_table(packed: SparseTable) -> Table:
    if isinstance(packed, RankedValues):
        return RankedTable(packed)
    return DistinctBitsRom(packed) if isinstance(packed, DistinctBits) else word_table(packed)
