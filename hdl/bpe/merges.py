"""The merges as the hardware numbers them.

Inside the engine a token is a *code*. The symbols come first, then the merged tokens in order of
rank, so one number is both a pair's rank and the token that it makes.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from math import inf

from ...golden.errors import UnsupportedError
from ...golden.spec import Bpe

SYMBOLS = 256
SYMBOL_BITS = 8
MAX_TOKEN_SYMBOLS = 1024

Pair = tuple[bytes, bytes]


@dataclass(frozen=True, kw_only=True)
class Merges:
    pairs: dict[tuple[int, int], int]
    """The code that each pair of codes merges into."""
    joinable: set[tuple[int, int]]
    """The neighbouring symbols that some merge joins. Between any others, a cut is safe."""
    ids: list[int | None]
    """The id of each code; None for a symbol that is dropped."""
    longest: int
    """The symbols of the longest token."""
    spine_depth: int
    """The most tokens that end at one position, each the right operand of the next."""
    well_ordered: bool
    """Every merge ranks after those that make its operands."""

    @property
    def code_bits(self) -> int:
        return len(self.ids).bit_length()

    @property
    def none(self) -> int:
        """The code of no token, which ranks after every merge."""
        return (1 << self.code_bits) - 1


def number_merges(model: Bpe) -> Merges:
    """Keeps the one merge of each token that can fire, and gives the tokens their codes."""
    if len(set(model.ranks.values())) != len(model.ranks):
        raise UnsupportedError("a rank that two merges share")
    tokens = {left + right for left, right in model.ranks}
    if (length := max(map(len, tokens), default=1)) > MAX_TOKEN_SYMBOLS:
        raise UnsupportedError(f"a token of {length:,} bytes, over {MAX_TOKEN_SYMBOLS:,},")
    spellable = (token for token in tokens if all(bytes([b]) in model.ids for b in token))
    last_merges = (_last_merge(token, model.ranks) for token in spellable)
    kept = sorted(filter(None, last_merges), key=model.ranks.__getitem__)

    texts = [bytes([byte]) for byte in range(SYMBOLS)] + [left + right for left, right in kept]
    codes = {text: code for code, text in enumerate(texts)}
    pairs = {(codes[left], codes[right]): codes[left + right] for left, right in kept}
    depths = dict.fromkeys(texts[:SYMBOLS], 1)
    for left, right in sorted(kept, key=lambda pair: len(pair[0] + pair[1])):
        depths[left + right] = depths[right] + 1
    return Merges(
        pairs=pairs,
        joinable={(left[-1], right[0]) for left, right in kept},
        ids=[model.ids.get(text) for text in texts],
        longest=max(map(len, texts)),
        spine_depth=max(depths.values()),
        well_ordered=all(max(pair) < code for pair, code in pairs.items()),
    )


def _last_merge(token: bytes, ranks: Mapping[Pair, int]) -> Pair | None:
    """The merge that completes `token` when its own symbols are encoded, if any does.

    Wherever the token forms, nothing has merged across its ends, so it forms in this same way.
    """
    parts = [bytes([byte]) for byte in token]
    costs = [ranks.get(pair, inf) for pair in pairwise(parts)]
    while (lowest := min(costs)) != inf:
        if len(parts) == 2:
            return parts[0], parts[1]
        at = costs.index(lowest)
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
        del costs[at]
        for near in range(max(at - 1, 0), min(at + 1, len(costs))):
            costs[near] = ranks.get((parts[near], parts[near + 1]), inf)
    return None
