"""Tables that stay in external memory. They exist only as Verilog."""

from amaranth import Cat, Module, Signal

from ..export.platform import Export
from ..lib.structs import struct
from ..packing.contents import contents_in
from ..packing.words import ExternalWords, FlashWords
from .table import Table


class ExternalTable(Table):
    """The word at an address, from external memory.

    Only a port that is `valid`, and not in `skip`, is read; the others give anything. The answer is
    always on time, because the whole core pauses for one that is late.
    """

    is_external = True

    def __init__(self, words: ExternalWords) -> None:
        self._words = words
        self.contents = contents_in(words)
        self.latency = words.columns[0].latency
        self.skip = Signal(words.ports)
        super().__init__(words.key_bits, words.width, words.ports)

    def elaborate(self, platform: Export) -> Module:
        m = Module()
        values = []
        for port, key in enumerate(self.request.p):
            asks = self.request.valid & ~self.skip[port] & (key < self._words.depth)
            reads = [platform.external_read(column, port) for column in self._words.columns]
            for question, _ in reads:
                m.d.comb += question.eq(struct(question.shape(), asks=asks, key=key))
            values.append(Cat(read.answer for read in reads))
        self.answer(m, values)
        return m


class FlashTable(Table):
    """The word at an address, a clock later. The whole core pauses while flash is read for it."""

    is_in_flash = True
    latency = 1

    def __init__(self, words: FlashWords) -> None:
        self.contents = [words.contents]
        self._table, self.skip = words.contents, Signal(words.ports)
        super().__init__(words.key_bits, words.width, words.ports)

    def elaborate(self, platform: Export) -> Module:
        m = Module()
        reads = [platform.external_read(self._table, port) for port in range(self.ports)]
        for (question, _), key, skips in zip(reads, self.request.p, self.skip, strict=True):
            m.d.comb += question.eq(struct(question.shape(), asks=~skips, key=key))
        self.answer(m, [read.answer for read in reads])
        return m
