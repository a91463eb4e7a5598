"""Cuts a ROM into memories that fill the block RAMs of one family of FPGAs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .contents import Contents

MOST_BANKS = 16
"""One multiplexer chooses among them, in one clock."""
MUX_BITS_A_BLOCK = 1500
"""So many inputs of that multiplexer are taken to be as dear as one block."""
WIDEST_COLUMN = 9
LOGIC_COST = 1.2
"""The share of the smallest block that the largest ROM in LUTs is taken to be worth."""


class BlockShape(NamedTuple):
    depth: int
    width: int
    blocks: float = 1
    """Some families can use half of a block."""


@dataclass(frozen=True)
class Blocks:
    """A family's block RAM. A ROM of up to `logic_bits` goes into LUTs."""

    shapes: tuple[BlockShape, ...]
    logic_bits: int
    has_lut_ram: bool = True

    def shape_for(self, depth: int, width: int) -> BlockShape:
        """The cheapest that holds a bank with no multiplexer."""
        deep_enough = (shape for shape in self.shapes if shape.depth >= depth)
        return min(
            deep_enough, key=lambda shape: (-(-width // shape.width) * shape.blocks, -shape.width)
        )

    def cost(self, depth: int, width: int) -> float:
        """Of one bank, in blocks."""
        if depth * width <= self.logic_bits:
            smallest = min(shape.blocks for shape in self.shapes)
            return LOGIC_COST * smallest * depth * width / self.logic_bits
        shape = self.shape_for(depth, width)
        return -(-width // shape.width) * shape.blocks


class Strip(NamedTuple):
    """Some bits of every word, cut into banks of one depth. The last bank may be shallower."""

    low: int
    width: int
    bank_depth: int


def strips_for(depth: int, width: int, blocks: Blocks) -> list[Strip]:
    """One, or two if the bits that are left over from whole columns do better in another shape."""
    depths = sorted({shape.depth for shape in blocks.shapes})
    depths = [size for size in depths if size * MOST_BANKS >= depth] or depths[-1:]

    def cost(strip: Strip) -> float:
        full, rest = divmod(depth, strip.bank_depth)
        banks = [strip.bank_depth] * full + [rest] * (rest > 0)
        choosing = (len(banks) - 1) * strip.width / MUX_BITS_A_BLOCK
        return sum(blocks.cost(bank, strip.width) for bank in banks) + choosing

    def best(low: int, bits: int) -> Strip:
        return min((Strip(low, bits, size) for size in depths), key=cost)

    ways = [[best(0, width)]]
    if (whole := width - width % WIDEST_COLUMN) not in (0, width):
        ways.append([best(0, whole), best(whole, width - whole)])
    return min(ways, key=lambda strips: sum(map(cost, strips)) + len(strips) / 8)


def columns_of(name: str, words: Sequence[int], width: int, blocks: Blocks) -> list[Contents]:
    """One bank. If it is deep, it is cut so that synthesis will not use shallower blocks."""
    if len(words) * width <= blocks.logic_bits:
        return [Contents(name, width, list(words))]
    narrow = blocks.shape_for(len(words), width).width
    step = width if narrow > WIDEST_COLUMN else WIDEST_COLUMN // narrow * narrow
    return cut_into_columns(name, words, width, step)


def cut_into_columns(name: str, words: Sequence[int], width: int, step: int) -> list[Contents]:
    if width <= step:
        return [Contents(name, width, list(words))]
    columns = []
    for low in range(0, width, step):
        bits = min(step, width - low)
        columns.append(Contents(f"{name}_bit{low}", bits, bits_of_each(words, low, bits)))
    return columns


def bits_of_each(words: Sequence[int], low: int, count: int) -> list[int]:
    mask = (1 << count) - 1
    return [word >> low & mask for word in words]
