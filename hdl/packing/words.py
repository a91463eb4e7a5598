"""Tables with a word at each address, and constants. All other tables are made of these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from .contents import Contents, ExternalContents, FlashContents, LoadedContents
from .shaping import bits_of_each, columns_of, cut_into_columns, strips_for
from .store import Packer, Store

BLOCK_WIDTHS = {9: 36, 10: 18, 11: 9, 12: 4, 13: 2, 14: 1}
"""The width of a block RAM, by its address bits. A bank of one such depth needs no multiplexer."""


BANK_BITS = (14, 13, 12, 11)


COLUMN_BITS = 8


URAM_DEPTH, URAM_WIDTH = 4096, 72
MOST_IN_A_ROW = 8
BUS_BITS = 64

FLASH_LOGIC_BITS = 1024
"""With `--tables flash`, a table of up to so many bits is logic: reading flash would take more."""

NEAR, FAR = 8, 52
"""The clocks that logic allows for an external read: where each costs registers, and where not."""


@dataclass(frozen=True, kw_only=True)
class Words:
    width: int
    depth: int
    ports: int
    """How many words can be read in one clock."""

    @property
    def key_bits(self) -> int:
        return max(1, (self.depth - 1).bit_length())


@dataclass(frozen=True, kw_only=True)
class RomWords(Words):
    banks: list[list[Contents]]
    """The columns of each bank."""
    bank_bits: int


@dataclass(frozen=True, kw_only=True)
class SideBySide(Words):
    """ROMs that each hold some bits of every word, the low ones first."""

    strips: list[RomWords]


@dataclass(frozen=True, kw_only=True)
class RamWords(Words):
    """An address is, from the low bits up, a place in a row, a row, and a bank."""

    banks: list[LoadedContents]
    place_bits: int
    row_bits: int


@dataclass(frozen=True, kw_only=True)
class ExternalWords(Words):
    columns: list[ExternalContents]


@dataclass(frozen=True, kw_only=True)
class FlashWords(Words):
    contents: FlashContents


def _in_rom(
    store: Store,
    name: str,
    words: Sequence[int],
    *,
    width: int,
    depth: int = 0,
    ports: int = 1,
    external_latency: int = 0,
) -> Words:
    if store.reads_are_dear and len(words) * width > FLASH_LOGIC_BITS:
        contents = FlashContents(name, width, list(words), ports, latency=1)
        return FlashWords(width=width, depth=len(words), ports=ports, contents=contents)
    if (blocks := store.blocks) is None:
        return _in_banks(name, words, width, ports, _bank_bits(len(words), width), _columns)
    strips = []
    for low, bits, bank_depth in strips_for(len(words), width, blocks):
        part = bits_of_each(words, low, bits)
        own_name, bank_bits = f"{name}_high" if low else name, bank_depth.bit_length() - 1
        cut = partial(columns_of, blocks=blocks)
        strips.append(_in_banks(own_name, part, bits, ports, bank_bits, cut))
    if len(strips) == 1:
        return strips[0]
    return SideBySide(width=width, depth=len(words), ports=ports, strips=strips)


def _in_banks(
    name: str,
    words: Sequence[int],
    width: int,
    ports: int,
    bank_bits: int,
    columns: Callable[[str, Sequence[int], int], list[Contents]],
) -> RomWords:
    size = 1 << bank_bits
    banks = []
    for start in range(0, len(words), size):
        bank_name = f"{name}_{start // size}" if len(words) > size else name
        banks.append(columns(bank_name, words[start : start + size], width))
    return RomWords(width=width, depth=len(words), ports=ports, banks=banks, bank_bits=bank_bits)


def _bank_bits(depth: int, width: int) -> int:
    """With no target: the depth that wastes the fewest blocks. A large ROM has the deepest."""

    def blocks(words: int) -> int:
        return words and -(-width // BLOCK_WIDTHS[max(9, (words - 1).bit_length())])

    def total(bits: int) -> int:
        return (depth >> bits) * blocks(1 << bits) + blocks(depth % (1 << bits))

    return BANK_BITS[0] if depth >= 1 << BANK_BITS[0] else min(BANK_BITS, key=total)


def _columns(name: str, words: Sequence[int], width: int) -> list[Contents]:
    """A deep bank, cut so narrow that synthesis will not use shallow blocks and a multiplexer."""
    return cut_into_columns(name, words, width, width if len(words) <= 1 << 11 else COLUMN_BITS)


def _in_image_1(
    store: Store,
    name: str,
    words: Sequence[int],
    *,
    width: int,
    depth: int = 0,
    ports: int = 1,
    external_latency: int = 0,
) -> Words:
    assert len(words) <= (depth or len(words)), name
    padded = [*words, *[0] * (depth - len(words))]
    if external_latency:
        return _external(name, padded, width, ports, external_latency)
    return _in_ram(store, name, padded, width, ports)


def _in_ram(store: Store, name: str, words: list[int], width: int, ports: int) -> RamWords:
    """A deep table is cut into banks of the shape of an UltraRAM, with several words in a row."""
    fitting = min(MOST_IN_A_ROW, max(1, URAM_WIDTH // width)) if len(words) > URAM_DEPTH else 1
    wanted = [fitting.bit_length() - 1, (URAM_DEPTH - 1).bit_length()]
    place_bits, row_bits = store.constant(name, "bits of place and row", wanted)
    places, size = 1 << place_bits, 1 << row_bits
    rows = [
        sum(word << n * width for n, word in enumerate(words[start : start + places]))
        for start in range(0, len(words), places)
    ]
    banks = []
    for start in range(0, len(rows), size):
        bank_name = f"{name}_{start // size}" if len(rows) > size else name
        banks.append(LoadedContents(bank_name, places * width, rows[start : start + size]))
    return RamWords(
        width=width,
        depth=len(words),
        ports=ports,
        banks=banks,
        place_bits=place_bits,
        row_bits=row_bits,
    )


def _external(name: str, words: list[int], width: int, ports: int, latency: int) -> ExternalWords:
    """A word that is wider than the bus is cut into columns."""
    columns = [
        ExternalContents(
            f"{name}_bit{low}" if width > BUS_BITS else name,
            min(BUS_BITS, width - low),
            bits_of_each(words, low, BUS_BITS),
            ports,
            latency,
        )
        for low in range(0, width, BUS_BITS)
    ]
    return ExternalWords(width=width, depth=len(words), ports=ports, columns=columns)


pack_words = Packer("words", _in_image_1, rom=_in_rom)
"""`depth` words, which start with `words`. With an `external_latency`, they stay off the chip."""


def sketched(count: int, width: int) -> list[int]:
    """Words for a sketch. As in a real table, no bit is the same in all words of any bank."""
    return ([(1 << width) - 1, 0] * (count // 2 + 1))[:count]


def width_of(words: Sequence[int]) -> int:
    return max(1, max(words).bit_length())


def external_latency(store: Store, name: str, bits: int, clocks: int, *, main: bool = False) -> int:
    """`clocks` if the table `name` is to be external, or else 0."""
    return clocks if store.is_external(name, bits, main=main) else 0


def is_large(contents: Contents) -> bool:
    """Whether it is loaded, and would fill a good part of an UltraRAM."""
    return isinstance(contents, LoadedContents) and 3 * contents.bits >= URAM_DEPTH * URAM_WIDTH


@dataclass(frozen=True)
class InLogic:
    """Constants that need no memory."""

    width: int
    words: list[int]


Constants = InLogic | LoadedContents


def _in_logic(store: Store, name: str, values: Sequence[int], width: int) -> Constants:
    return InLogic(width, [value % (1 << width) for value in values])


def _in_registers_1(store: Store, name: str, values: Sequence[int], width: int) -> Constants:
    return LoadedContents(name, width, [value % (1 << width) for value in values])


pack_constants = Packer("constants", _in_registers_1, rom=_in_logic)
"""A few numbers, all of which logic can read at once."""


def _never_cleared(store: Store, name: str, depth: int) -> LoadedContents | None:
    return None


def _cleared_1(store: Store, name: str, depth: int) -> LoadedContents | None:
    return LoadedContents(name, 1, [0] * store.constant(name, "rows", depth))


pack_clearing = Packer("clearing", _cleared_1, rom=_never_cleared)
"""The rows with which an image empties a cache of what was true of the last vocabulary."""
