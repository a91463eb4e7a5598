"""The merges as the hardware numbers them.

Inside the engine a token is a *code*. The symbols come first, then the merged tokens in order of
rank, so one number is both a pair's rank and the token that it makes. Tokens whose ranks tie have
the first of their codes as their rank, and a small number, `tie`, tells them apart.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from math import inf
from typing import Any

from amaranth.lib import data

from ...golden.errors import UnsupportedError
from ...golden.spec import Bpe
from ..lib.structs import pack
from .store import Packer, Store

BYTES = 256
MAX_TOKEN_SYMBOLS = 1024
LEAST_LOADED = 16
"""A core that loads its tables takes tokens this long, even if its own are all shorter."""

Pair = tuple[str, str]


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

    def code(self, merge: Any) -> Any:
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
    joinable: set[tuple[int, int]]
    """The neighbouring symbols that some merge joins. Between any others, a cut is safe."""
    ids: list[int | None]
    """The id of each code; None for a symbol that is dropped."""
    missed: dict[str, int]
    """The tokens that merging their own symbols does not give, and their ids."""


def _by_rank_1(store: Store, name: str, model: Bpe) -> Merges:
    if model.of_bytes:
        symbols = list(map(chr, range(BYTES)))
    else:
        symbols = ["", *sorted(token for token in model.ids if len(token) == 1)]
    kept = _kept_merges(model)
    texts = symbols + _in_code_order(model, [left + right for left, right in kept])
    codes = {text: code for code, text in enumerate(texts)}
    firsts: dict[Any, int] = {}
    ranks = {pair: firsts.setdefault(rank, codes[pair[0] + pair[1]]) for pair, rank in kept.items()}
    ties = {pair: codes[pair[0] + pair[1]] - rank for pair, rank in ranks.items()}
    tie_bits = store.bits(name, "tie", max(ties.values(), default=0))
    depths = dict.fromkeys(symbols, 1)
    for left, right in sorted(kept, key=lambda pair: len(pair[0] + pair[1])):
        depths[left + right] = depths[right] + 1
    last_symbol = max(map(len, depths)) - 1
    last_symbol = store.highest(name, "token length", last_symbol, least=LEAST_LOADED - 1)
    last_entry = max(depths.values()) - 1
    last_entry = store.highest(name, "spine depth", last_entry, least=LEAST_LOADED // 2 - 1)
    symbol_bits = (
        8 if model.of_bytes else store.bits("characters", "symbol", max(1, len(symbols) - 1))
    )
    code_bits = store.bits(name, "code", len(texts))
    merge = store.fields(f"{name}_value", tie=tie_bits, rank=code_bits)
    in_order = all(max(codes[a], codes[b]) < ranks[a, b] for a, b in kept)
    sizes = Sizes(
        symbol_bits=symbol_bits,
        code_bits=code_bits,
        pair=store.fields(f"{name}_key", left=code_bits, right=code_bits),
        merge=merge,
        longest=last_symbol + 1,
        spine_depth=last_entry + 1,
        well_ordered=store.allow_for(this=in_order and not tie_bits, every=False),
    )
    return Merges(
        sizes=sizes,
        symbols=symbols,
        texts=texts,
        pairs={
            (codes[a], codes[b]): pack(merge, tie=ties[a, b], rank=ranks[a, b]) for a, b in kept
        },
        joinable={(codes[left[-1]], codes[right[0]]) for left, right in kept},
        ids=[model.ids.get(text) if text else None for text in texts],
        missed={text: id_ for text, id_ in model.ids.items() if text and text not in depths},
    )


number_merges = Packer("codes", _by_rank_1)
"""Keeps the one merge of each token that can fire, and gives the tokens their codes."""


def _kept_merges(model: Bpe) -> dict[Pair, Any]:
    """The merges that can fire, in order, with their ranks."""
    tokens = dict.fromkeys([*model.token_ranks, *(a + b for a, b in model.pair_ranks)])
    if (length := max(map(len, tokens), default=1)) > MAX_TOKEN_SYMBOLS:
        raise UnsupportedError(f"a token of {length:,} symbols, over {MAX_TOKEN_SYMBOLS:,},")

    def cost(pair: Pair) -> float:
        return inf if (rank := model.rank(*pair)) is None else rank

    spellable = (t for t in tokens if len(t) > 1 and all(map(model.ids.__contains__, t)))
    last_merges = (_last_merge(token, cost, model.every_occurrence) for token in spellable)
    ranks: dict[Pair, Any] = {pair: cost(pair) for pair in last_merges if pair}
    if model.every_occurrence:
        ranks = _rounds(ranks)
    return dict(sorted(ranks.items(), key=lambda entry: entry[1]))


def _last_merge(token: str, cost: Callable[[Pair], float], every_occurrence: bool) -> Pair | None:
    """The merge that completes `token` when its own symbols are encoded, if any does.

    Wherever the token forms, nothing has merged across its ends, so it forms in this same way.
    """
    parts = list(token)
    costs = list(map(cost, pairwise(parts)))
    lowest = inf
    while True:
        if not (every_occurrence and lowest != inf and lowest in costs):
            lowest = min(costs)
        if lowest == inf:
            return None
        if len(parts) == 2:
            return parts[0], parts[1]
        at = costs.index(lowest)
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
        del costs[at]
        for near in range(max(at - 1, 0), min(at + 1, len(costs))):
            costs[near] = cost((parts[near], parts[near + 1]))


def _rounds(ranks: dict[Pair, float]) -> dict[Pair, tuple[float, ...]]:
    """Ranks under which one merge at a time does what merging every occurrence at once does.

    A merge that outranks the one that made its operand waits for that one's round to end, and then
    goes before all later rounds. So its place is the falling ranks of the rounds that lead to it.
    """
    made: dict[str, tuple[float, ...]] = {}
    for (left, right), rank in sorted(ranks.items(), key=lambda entry: len("".join(entry[0]))):
        ready = max(made.get(left, ()), made.get(right, ()))
        made[left + right] = (*(earlier for earlier in ready if earlier > rank), rank)
    return {pair: made[pair[0] + pair[1]] for pair in ranks}


def _in_code_order(model: Bpe, merged: list[str]) -> list[str]:
    """Where ids follow rank but for a few gaps, codes get the same gaps, and need no table."""
    ids = [model.ids[text] for text in merged]
    if not ids or any(a >= b for a, b in pairwise(ids)) or ids[-1] - ids[0] > 1.05 * len(ids):
        return merged
    by_id = dict(zip(ids, merged, strict=True))
    return [by_id.get(id_, "") for id_ in range(ids[0], ids[-1] + 1)]
