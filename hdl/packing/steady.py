"""The tables of the steady engine: every token by its length, with when it merges.

A token t forms from its left part p only if p has not grown by then, that is if the next entry s on
p's spine comes later than t. In a well-ordered vocabulary that is a comparison of their codes. In
others, a token may wait for an operand with a higher rank, or tie with its rival. So each token has
two *moments*: one at which it `grows` out of its right part, and one until which it `needs` its
left part. Then t forms if s grows after t needs. Both follow from the code, but for a few
*exceptions*, which a small table for each length lists.
"""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
from amaranth.lib import data

from ..lib.structs import Bits, field_of, pack
from .by_length import PackedLengths, pack_by_length, pack_splits
from .merges import Merges
from .store import Packer, Store
from .words import Words, pack_words

LEAST_LOADED_PLACES = 8


class Token(NamedTuple):
    code: int
    left: int
    right: int
    rank: int
    birth: int
    """The highest rank among the merges that build it."""


class Moments(NamedTuple):
    grows: int
    needs: int


@dataclass(frozen=True, kw_only=True)
class PackedSteady:
    tokens: PackedLengths
    values: dict[int, data.StructLayout]
    """For each length: a token's `code`, and its row in `exceptions`, or 0 if it is none."""
    exceptions: dict[int, Words]
    moments: data.StructLayout
    """A row of those."""
    code_bits: int
    place_bits: int
    """A moment is a code, and below that a place among the tokens that have that birth."""


def _tokens(merges: Merges) -> dict[str, Token]:
    """By their texts, the shortest first."""
    merged = np.fromiter(merges.pairs.values(), np.int64)
    ranks, ties = (field_of(merges.sizes.merge, name, merged).tolist() for name in ("rank", "tie"))
    each = zip(merges.pairs, ranks, ties, strict=True)
    made = {rank + tie: (left, right, rank) for (left, right), rank, tie in each}
    births = dict.fromkeys(range(len(merges.symbols)), 0)
    tokens = {}
    for code in sorted(made, key=lambda code: len(merges.texts[code])):
        left, right, rank = made[code]
        births[code] = max(rank, births[left], births[right])
        tokens[merges.texts[code]] = Token(code, left, right, rank, births[code])
    return tokens


def _late_tokens(tokens: list[Token]) -> list[list[Token]]:
    """Those that wait for an operand, grouped by birth, each group in order of rank."""
    late = sorted((t for t in tokens if t.birth != t.rank), key=lambda t: (t.birth, t.code))
    return [list(group) for _, group in groupby(late, lambda token: token.birth)]


def _moments(tokens: list[Token], place_bits: int) -> dict[int, Moments]:
    """By code. Moments follow birth, and within a birth rank."""
    grows = {token.code: usual_moment(token.code, place_bits) for token in tokens}
    for group in _late_tokens(tokens):
        grows |= {token.code: token.birth << place_bits | n for n, token in enumerate(group)}
    births = defaultdict(int, {token.code: token.birth for token in tokens})

    # Of two tokens with different births the earlier one wins, as their moments already say.
    rivals = defaultdict(list)
    for token in sorted(tokens, key=lambda token: grows[token.code]):
        rivals[token.right, token.birth].append(token)
    moments = {}
    for token in tokens:
        stronger = rivals.get((token.left, token.birth), [])
        if births[token.left] == token.birth > births[token.right]:
            # It is ready as soon as its left part is, and so wins if its own rank is lower.
            stronger = stronger[: bisect_right(stronger, token.rank, key=lambda rival: rival.rank)]
        needs = max(grows[one.code] for one in (token, *stronger[-1:]))
        moments[token.code] = Moments(grows[token.code], needs)
    return moments


def usual_moment(code: Bits, place_bits: int) -> Bits:
    """Of a token that is no exception: for a number in the packer, or a signal in the logic."""
    return code << place_bits | (1 << place_bits) - 1 if place_bits else code


def _exceptions(tokens: dict[str, Token], place_bits: int) -> dict[str, Moments]:
    """The tokens whose moments do not follow from their codes."""
    moments = _moments(list(tokens.values()), place_bits)
    return {
        text: moments[token.code]
        for text, token in tokens.items()
        if set(moments[token.code]) != {usual_moment(token.code, place_bits)}
    }


def _steady_1(store: Store, name: str, merges: Merges) -> PackedSteady:
    tokens = store.noted((name, "tokens"), lambda: _tokens(merges))
    code_bits = merges.sizes.code_bits
    parts = {text: len(merges.texts[token.right]) for text, token in tokens.items()}
    splits = pack_splits(store, name, parts)
    most_late = max(map(len, _late_tokens(list(tokens.values()))), default=0)
    least = LEAST_LOADED_PLACES if most_late else 0
    place_bits = store.highest(name, "tokens with one birth", most_late, least=least).bit_length()
    odd = store.noted((name, "exceptions"), lambda: _exceptions(tokens, place_bits))
    row = store.fields(
        f"{name}_moments", grows=code_bits + place_bits, needs=code_bits + place_bits
    )

    rows: dict[int, list[int]] = {length: [0] for length in splits}
    numbers = dict.fromkeys(tokens, 0)
    for text, own in odd.items():
        numbers[text] = len(rows[len(text)])
        rows[len(text)].append(pack(row, **own._asdict()))
    has_any = store.has(f"{name}_exceptions", any(numbers.values()))
    exceptions, values = {}, {}
    for length, words in rows.items():
        table, bits = f"{name}{length}_exceptions", 0
        if store.allow_for(this=len(words) > 1, every=has_any):
            depth = store.depth(table, len(words))
            exceptions[length] = pack_words(store, table, words, width=row.size, depth=depth)
            bits = exceptions[length].key_bits
        values[length] = store.fields(f"{name}{length}_value", code=code_bits, exception=bits)

    by_length, _ = pack_by_length(
        store,
        name,
        parts,
        splits,
        {symbol: number for number, symbol in enumerate(merges.symbols)},
        symbol_bits=merges.sizes.symbol_bits,
        values={
            text: pack(values[len(text)], code=token.code, exception=numbers[text])
            for text, token in tokens.items()
        },
        value_bits={length: layout.size for length, layout in values.items()},
    )
    return PackedSteady(
        tokens=by_length,
        values=values,
        exceptions=exceptions,
        moments=row,
        code_bits=code_bits,
        place_bits=place_bits,
    )


pack_steady = Packer("steady", _steady_1)
