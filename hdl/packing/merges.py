"""The merges as the hardware numbers them.

Inside the engine a token is a *code*. The symbols come first, then the merged tokens in order of
rank, so one number is both a pair's rank and the token that it makes. Tokens whose ranks tie have
the first of their codes as their rank, and a small number, `tie`, tells them apart.
"""

from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from amaranth import Value
from amaranth.lib import data
from numpy.typing import NDArray

from ...golden.spec import Bpe
from ..lib.structs import pack
from .kept_merges import kept_merges
from .store import Packer, Store

BYTES = 256
LEAST_LOADED = 16
"""A core that loads its tables takes tokens this long, even if its own are all shorter."""


@dataclass(frozen=True, kw_only=True)
class Sizes:
    """All that the logic of an engine knows of a vocabulary."""

    symbol_bits: int
    code_bits: int
    pair: data.StructLayout
    """A key of the merge table: the codes `left` and `right`."""
    merge: data.StructLayout
    """What a table says of a pair: its `rank` and `tie`. With all bits set, it does not merge."""
    longest: int
    """The symbols of the longest token."""
    spine_depth: int
    """The most tokens that end at one position, each the right operand of the next."""
    well_ordered: bool
    """No ranks tie, and every merge ranks after those that make its operands."""

    @property
    def tie_bits(self) -> int:
        return int(self.merge["tie"].width)

    @property
    def no_merge(self) -> int:
        return int((1 << self.merge.size) - 1)

    def code(self, merge: data.View) -> Value:
        return (merge.rank + merge.tie)[: self.code_bits] if self.tie_bits else merge.rank


@dataclass(frozen=True, kw_only=True)
class Merges:
    sizes: Sizes
    symbols: list[str]
    """Every byte; or no character, for those that are dropped, and then the known characters."""
    texts: list[str]
    """Of each code. A gap among the codes has none."""
    pairs: dict[tuple[int, int], int]
    """The merge of each pair of codes, as bits."""
    by_key: dict[int, int]
    """The same, with each pair as the merge table's key."""
    joinable: set[tuple[int, int]]
    """The neighbouring symbols that some merge joins. Between any others, a cut is safe."""
    ids: list[int | None]
    """The id of each code; None for a symbol that is dropped."""
    missed: dict[str, int]
    """The tokens that merging their own symbols does not give, and their ids."""


class _Numbered(NamedTuple):
    """What the codes are, whatever the widths of the logic."""

    symbols: list[str]
    texts: list[str]
    pairs: list[tuple[int, int]]
    """The operands of each merge that is kept. The three arrays are in the same order."""
    operands: NDArray[np.int64]
    """Two rows: the left ones of `pairs`, and the right ones."""
    ranks: NDArray[np.int64]
    ties: NDArray[np.int64]
    joinable: set[tuple[int, int]]
    ids: list[int | None]
    missed: dict[str, int]
    longest: int
    spine_depth: int


def _numbered(model: Bpe) -> _Numbered:
    if model.of_bytes:
        symbols = list(map(chr, range(BYTES)))
    else:
        symbols = ["", *sorted(token for token in model.ids if len(token) == 1)]
    kept = kept_merges(model)
    merged = [left + right for left, right in kept]
    texts = symbols + _in_code_order(model, merged)
    codes = {text: code for code, text in enumerate(texts)}
    made, firsts = [codes[text] for text in merged], dict[Any, int]()
    ranks = np.fromiter(map(firsts.setdefault, kept.values(), made), np.int64)
    depths = dict.fromkeys(symbols, 1)
    for text, (_, right) in sorted(zip(merged, kept, strict=True), key=lambda one: len(one[0])):
        depths[text] = depths[right] + 1
    pairs = [(codes[left], codes[right]) for left, right in kept]
    return _Numbered(
        symbols=symbols,
        texts=texts,
        pairs=pairs,
        operands=np.fromiter(chain.from_iterable(pairs), np.int64).reshape(-1, 2).T,
        ranks=ranks,
        ties=np.array(made, np.int64) - ranks,
        joinable={(codes[left[-1]], codes[right[0]]) for left, right in kept},
        ids=[model.ids.get(text) if text else None for text in texts],
        missed={text: id_ for text, id_ in model.ids.items() if text and text not in depths},
        longest=max(map(len, depths)),
        spine_depth=max(depths.values()),
    )


def _as_bits(codes: _Numbered, sizes: Sizes) -> tuple[dict[tuple[int, int], int], dict[int, int]]:
    merges = pack(sizes.merge, tie=codes.ties, rank=codes.ranks).tolist()
    keys = pack(sizes.pair, left=codes.operands[0], right=codes.operands[1]).tolist()
    return dict(zip(codes.pairs, merges, strict=True)), dict(zip(keys, merges, strict=True))


def _by_rank_1(store: Store, name: str, model: Bpe) -> Merges:
    codes = store.noted((name, "codes"), lambda: _numbered(model))
    symbols, texts = codes.symbols, codes.texts
    tie_bits = store.bits(name, "tie", int(codes.ties.max(initial=0)))
    last_symbol = codes.longest - 1
    last_symbol = store.highest(name, "token length", last_symbol, least=LEAST_LOADED - 1)
    last_entry = codes.spine_depth - 1
    last_entry = store.highest(name, "spine depth", last_entry, least=LEAST_LOADED // 2 - 1)
    symbol_bits = (
        8 if model.of_bytes else store.bits("characters", "symbol", max(1, len(symbols) - 1))
    )
    code_bits = store.bits(name, "code", len(texts))
    merge = store.fields(f"{name}_value", tie=tie_bits, rank=code_bits)
    in_order = bool((codes.operands < codes.ranks).all())
    sizes = Sizes(
        symbol_bits=symbol_bits,
        code_bits=code_bits,
        pair=store.fields(f"{name}_key", left=code_bits, right=code_bits),
        merge=merge,
        longest=last_symbol + 1,
        spine_depth=last_entry + 1,
        well_ordered=store.allow_for(this=in_order and not tie_bits, every=False),
    )
    pairs, by_key = store.noted(
        (name, repr(sizes.pair), repr(merge)), lambda: _as_bits(codes, sizes)
    )
    return Merges(
        sizes=sizes,
        symbols=symbols,
        texts=texts,
        pairs=pairs,
        by_key=by_key,
        joinable=codes.joinable,
        ids=codes.ids,
        missed=codes.missed,
    )


number_merges = Packer("codes", _by_rank_1)
"""Keeps the one merge of each token that can fire, and gives the tokens their codes."""


def _in_code_order(model: Bpe, merged: list[str]) -> list[str]:
    """Where ids follow rank but for a few gaps, codes get the same gaps, and need no table."""
    ids = [model.ids[text] for text in merged]
    if not ids or any(a >= b for a, b in pairwise(ids)) or ids[-1] - ids[0] > 1.05 * len(ids):
        return merged
    by_id = dict(zip(ids, merged, strict=True))
    return [by_id.get(id_, "") for id_ in range(ids[0], ids[-1] + 1)]
