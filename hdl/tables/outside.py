"""How a stage reads a table that lies outside its Verilog module."""

from amaranth import Module, Signal, Value
from amaranth.lib import data

from ..lib.links import Links, new_link
from ..packing.contents import Contents, ExternalContents


def question_layout(table: ExternalContents) -> data.StructLayout:
    return data.StructLayout({"asks": 1, "key": table.key_bits})


class ExternalRead(Links):
    """One port of a table that is off the chip. The stage and the shell each have such a pair.

    The `question` is whether the stage `asks`, and a `key`. The `answer` is the word.
    """

    def __init__(self, table: ExternalContents, port: int) -> None:
        self.question = new_link(f"{table.name}_{port}_key", question_layout(table))
        self.answer = new_link(f"{table.name}_{port}_word", table.width)
        super().__init__(self.question, self.answer)


def external_read(m: Module, table: ExternalContents, port: int) -> ExternalRead:
    m.submodules += (read := ExternalRead(table, port))
    return read


class SharedRead(Links):
    """How a lane reads a `table` that it shares: the `word` comes a clock after the `address`."""

    def __init__(self, table: Contents) -> None:
        self.table = table
        self.address = new_link(f"{table.name}_address", table.key_bits)
        self.word = new_link(f"{table.name}_word", table.width)
        super().__init__(self.address, self.word)


def shared_read(m: Module, table: Contents, address: Value) -> Signal:
    m.submodules += (read := SharedRead(table))
    m.d.comb += read.address.eq(address)
    return read.word
