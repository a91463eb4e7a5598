"""Tables that find every token that ends at a position, with one look-up for each length.

A hash of the last n symbols leads to a slot in the table for length n, which may or may not hold
that text. The slot does not spell its token out. It names the token's two *parts*, by their slots
in the tables of their own lengths. The token is there if both parts were found, in just those
slots. A single symbol is always found, and is its own slot.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from amaranth.lib import data
from numpy.typing import NDArray

from ...golden.errors import TokrtlError
from ..lib.structs import pack
from .placement import Placement
from .slots import pack_slots
from .store import Packer, Store
from .text_hash import TextHash, pack_text_hash
from .words import InLogic, Words, pack_words, sketched

MAX_SPLITS = 1024
"""The pairs of a length and a split, each of which costs multiplexers and comparators."""
MAX_HISTORY = 4096
"""The registers in which left parts wait, each for as long as its longest right part."""
EVERY_SPLIT = 16
"""A core that loads its tables has all splits of the lengths up to this, or to its longest."""
LOGIC_SLOTS = 16

Parts = Mapping[str, int]
"""For each token, the length of its right part: its *split*. Each part is a token or a symbol."""
Splits = dict[int, list[int]]
"""Those that occur at each length."""


@dataclass(frozen=True, kw_only=True)
class PackedLength:
    length: int
    splits: list[int]
    slots: Placement
    words: Words | InLogic
    word: data.StructLayout
    """A token's `split`, by its place in `splits`; the slots of its `parts`; and its `value`.

    The left part starts at the low end, and the right part at the high end, backward. So each bit
    has one place whatever the split, which spares wires.
    """


@dataclass(frozen=True, kw_only=True)
class PackedLengths:
    text_hash: TextHash
    symbol_bits: int
    lengths: list[PackedLength]
    """From the shortest. Single symbols need no table."""

    @property
    def longest(self) -> int:
        return max([1, *(one.length for one in self.lengths)])


def splits_of(parts: Parts) -> Splits:
    splits: Splits = defaultdict(list)
    for length, split in sorted({(len(text), split) for text, split in parts.items()}):
        splits[length].append(split)
    return dict(splits)


def longest_waits(splits: Splits) -> dict[int, int]:
    """For each length, the longest right part that follows a left part of that length."""
    waits = dict.fromkeys([1, *splits], 0)
    for length, own in splits.items():
        for split in own:
            waits[length - split] = max(waits[length - split], split)
    return waits


def excess_logic(splits: Splits) -> str | None:
    """What passes a limit, if anything does."""
    if (count := sum(map(len, splits.values()))) > MAX_SPLITS:
        return f"{count:,} pairs of a token's length and its split, over {MAX_SPLITS:,}"
    if (count := sum(longest_waits(splits).values())) > MAX_HISTORY:
        return f"{count:,} symbols of history for its long tokens, over {MAX_HISTORY:,}"
    return None


def _splits_1(store: Store, name: str, parts: Parts) -> Splits:
    own = splits_of(parts)
    longest = store.count(name, "symbols in a token", max(own, default=2))
    dense = range(2, store.allow_for(this=0, every=min(EVERY_SPLIT, longest)) + 1)
    wanted = dict(sorted((own | {length: list(range(1, length)) for length in dense}).items()))
    listed: list[Any] = [list(entry) for entry in wanted.items()]
    splits: Splits = dict(store.constant(name, "splits", listed))
    for length, split in ((n, split) for n in own for split in own[n]):
        if length not in splits:
            raise TokrtlError(f"it has a token of length {length}, which this core lacks")
        if split not in splits[length]:
            raise TokrtlError(
                f"it has a token of length {length} with the split {length - split} + {split}, "
                "which this core lacks"
            )
    if excess := excess_logic(splits):
        raise TokrtlError(f"--profile steady cannot take {excess}: use --profile fast")
    return splits


pack_splits = Packer("splits", _splits_1)
"""Those that logic is built for. They include all of `parts`."""


def _mirrored(number: int, width: int) -> int:
    return int(f"{number:0{width}b}"[::-1], 2)


class _Tokens(NamedTuple):
    """Those of one length."""

    texts: list[str]
    symbols: NDArray[np.int64]
    """A row for each."""


def _by_length(texts: Iterable[str], symbols: Mapping[str, int]) -> dict[int, _Tokens]:
    grouped: dict[int, list[str]] = defaultdict(list)
    for text in texts:
        grouped[len(text)].append(text)
    rows = (np.fromiter(map(symbols.get, "".join(own)), np.int64) for own in grouped.values())
    return {
        length: _Tokens(own, row.reshape(-1, length))
        for (length, own), row in zip(grouped.items(), rows, strict=True)
    }


def _by_length_1(
    store: Store,
    name: str,
    parts: Parts,
    splits: Splits,
    symbols: Mapping[str, int],
    *,
    symbol_bits: int,
    values: Mapping[str, int],
    value_bits: Mapping[int, int],
) -> tuple[PackedLengths, dict[str, int]]:
    by_length = store.noted((name, "by length"), lambda: _by_length(parts, symbols))
    tokens = {
        length: by_length.get(length, _Tokens([], np.zeros((0, length), np.int64)))
        for length in splits
    }
    rows = {length: own.symbols for length, own in tokens.items()}
    text_hash = pack_text_hash(store, f"{name}_hash", rows, symbol_bits)

    slot_of, slot_bits, lengths = dict(symbols), {1: symbol_bits}, []
    for length, (texts, _) in tokens.items():
        table, own = f"{name}{length}", splits[length]
        slots, _, places = pack_slots(store, table, text_hash.of(rows[length]), text_hash.bits)
        slot_of |= zip(texts, places.tolist(), strict=True)
        slot_bits[length] = slots.slot_bits
        word = store.fields(
            table,
            split=store.allow_for(this=len(own) - 1, every=len(own)).bit_length(),
            parts=max(slot_bits[length - split] + slot_bits[split] for split in own),
            value=value_bits[length],
        )
        if store.is_sketch:
            words = sketched(slots.count, word.size)
        else:
            filled, width = {}, word["parts"].width
            for text in texts:
                split = parts[text]
                named = slot_of[text[:-split]] | _mirrored(slot_of[text[-split:]], width)
                fields = {"split": own.index(split), "parts": named, "value": values[text]}
                filled[slot_of[text]] = pack(word, **fields)
            # An empty slot may hold a token of another slot, whose text never leads here. With no
            # such token, it has a split that does not exist.
            empty = next(iter(filled.values()), pack(word, split=len(own)))
            words = [filled.get(slot, empty) for slot in range(slots.count)]
        is_logic = store.allow_for(this=len(words) <= LOGIC_SLOTS, every=False)
        packed = (
            InLogic(word.size, words)
            if is_logic
            else pack_words(store, table, words, width=word.size)
        )
        lengths.append(
            PackedLength(length=length, splits=own, slots=slots, words=packed, word=word)
        )
    return PackedLengths(text_hash=text_hash, symbol_bits=symbol_bits, lengths=lengths), slot_of


pack_by_length = Packer("by length", _by_length_1)
"""The tables, and the slot of each token. `symbols` gives the number of each character."""
