"""Tables that stay in external memory. They exist only as Verilog."""

from amaranth import Cat, Module, Signal

from ..lib.structs import struct
from ..packing.contents import contents_in
from ..packing.words import ExternalWords, FlashWords
from .outside import external_read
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

    def elaborate(self, platform: object) -> Module:
        m = Module()
        values = []
        for port, key in enumerate(self.request.p):
            asks = self.request.valid & ~self.skip[port] & (key < self._words.depth)
            reads = [external_read(m, column, port) for column in self._words.columns]
            for read in reads:
                m.d.comb += read.question.eq(struct(read.question.shape(), asks=asks, key=key))
            values.append(Cat(read.answer for read in reads))
        self.answer(m, values)
        return m


class FlashTable(Table):
    """The word at an address, a clock later. The whole core pauses while flash is read for it."""

    reads_are_dear = True
    latency = 1

    def __init__(self, words: FlashWords) -> None:
        self.contents = [words.contents]
        self._table, self.skip = words.contents, Signal(words.ports)
        super().__init__(words.key_bits, words.width, words.ports)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        reads = [external_read(m, self._table, port) for port in range(self.ports)]
        for read, key, skips in zip(reads, self.request.p, self.skip, strict=True):
            m.d.comb += read.question.eq(struct(read.question.shape(), asks=~skips, key=key))
        self.answer(m, [read.answer for read in reads])
        return m
