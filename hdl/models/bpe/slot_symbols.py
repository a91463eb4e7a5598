"""Two memories for the symbols that the barrel's slots were loaded with, by slot and boundary."""

from amaranth import Cat, Module, Value

from ...lib.bits import select
from ...lib.memory import Ram
from ...lib.registers import own_register
from ...lib.streams import delay
from .layouts import POSITIONS, SLOTS

MOST_BITS_IN_LUTS = 4096
GROUP_BITS = 3
"""The address of a memory in LUTs has many loads, so each group of boundaries has its own."""


class SymbolsInBlockRam:
    """With `registers` behind the memory."""

    def __init__(self, m: Module, name: str, symbol_bits: int, registers: int) -> None:
        self._m, self._name, self._registers = m, name, registers
        self._memory = Ram(m, f"{name}_symbols", symbol_bits, SLOTS * POSITIONS)

    def write(self, slot: Value, boundary: Value, symbol: Value, enable: Value) -> None:
        self._memory.write(Cat(boundary, slot), symbol, enable)

    def read(self, slot: Value, boundary: Value) -> Value:
        """The symbol, a clock later and one more for each register."""
        symbol = self._memory.read(Cat(boundary, slot))
        return delay(self._m, symbol, self._registers, name=f"{self._name}_read")


class SymbolsInLuts:
    """For short slots, which would leave most of a block RAM empty.

    Each slot has `positions`. Other boundaries are not written.
    """

    def __init__(
        self, m: Module, platform: object, name: str, symbol_bits: int, positions: int
    ) -> None:
        self._m, self._platform, self._name = m, platform, f"{name}_symbols"
        size = 1 << GROUP_BITS
        self._groups = [
            Ram(m, f"{self._name}_{number}", symbol_bits, SLOTS * size, in_luts=True)
            for number in range(-(-positions // size))
        ]

    def write(self, slot: Value, boundary: Value, symbol: Value, enable: Value) -> None:
        for number, group in enumerate(self._groups):
            is_own = boundary[GROUP_BITS:] == number
            group.write(Cat(slot, boundary[:GROUP_BITS]), symbol, enable & is_own)

    def read(self, slot: Value, boundary: Value) -> Value:
        """The symbol, two clocks later."""
        m, name, address = self._m, self._name, Cat(slot, boundary[:GROUP_BITS])
        words = [
            group.read(own_register(m, self._platform, address, name=f"{name}_address_{number}"))
            for number, group in enumerate(self._groups)
        ]
        group_bits = (len(words) - 1).bit_length()
        return select(delay(m, boundary[GROUP_BITS:][:group_bits], 2, name=f"{name}_group"), words)
