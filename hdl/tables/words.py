"""The logic for words and constants, wherever their store has put them."""

from amaranth import Const, Module, Signal, Value

from ..lib.platform import Platform
from ..packing.words import (
    Constants,
    ExternalWords,
    FlashWords,
    InLogic,
    RamWords,
    RomWords,
    SideBySide,
    Words,
)
from .external import ExternalTable, FlashTable
from .ram import RamTable, written
from .rom import Rom, Strips
from .table import Table


def word_table(words: Words, *, key_is_register: bool = False) -> Table:
    match words:
        case RomWords():
            return Rom(words)
        case SideBySide():
            return Strips(words)
        case RamWords():
            return RamTable(words, key_is_register=key_is_register)
        case ExternalWords():
            return ExternalTable(words)
        case FlashWords():
            return FlashTable(words)
    raise TypeError(f"no logic reads {type(words).__name__}")


def read_constants(m: Module, platform: object, constants: Constants) -> list[Value]:
    """Those that are loaded are in registers, which no reset clears."""
    if isinstance(constants, InLogic):
        return [Const(value, constants.width) for value in constants.words]
    assert isinstance(platform, Platform), "tables that are loaded exist only as Verilog"
    writes, row, word = written(m, platform, constants)
    values = [Signal(len(word), name=constants.name, reset_less=True) for _ in constants.words]
    for number, value in enumerate(values):
        with m.If(writes & (row == number)):
            m.d.sync += value.eq(word)
    return values
