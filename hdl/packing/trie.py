"""A trie with a double array for each depth, over the alphabet of its own keys."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

from amaranth import Shape
from amaranth.hdl import ShapeLike

from ...golden.errors import UnsupportedError
from ...golden.spec import MAX_TOKEN_CHARACTERS
from .double_array import PackedArray, lay_out, pack_double_array
from .paged import CodeTable, pack_codes
from .sparse import SparseTable, pack_sparse
from .store import Packer, Store
from .words import Constants, pack_constants

MAX_DEPTH = MAX_TOKEN_CHARACTERS
MAX_CHARACTERS = 1 << 23
LEAST_LETTERS = 31


Roots = Sequence[Mapping[str, int]]
"""The keys and their values. A second root, if any, is for walks that start inside a piece."""

NodeValues = list[dict[int, int]]
"""For each level, the value in each slot at which a key ends."""


@dataclass(frozen=True, kw_only=True)
class PackedTrie:
    letters: CodeTable
    levels: list[PackedArray]
    """A node says whether a key `ends` there, and has the `base` of its children."""
    roots: Constants

    @property
    def offsets(self) -> list[int]:
        """A node's *number* is its slot plus its level's offset. The last counts all the nodes."""
        return [0, *accumulate(level.size for level in self.levels)]

    def by_number(self, values: NodeValues) -> dict[int, int]:
        levels = zip(self.offsets, values, strict=False)
        return {offset + slot: value for offset, level in levels for slot, value in level.items()}


@dataclass(frozen=True, kw_only=True)
class PackedMatches:
    trie: PackedTrie
    values: SparseTable
    """By the number of a node."""
    value: ShapeLike
    """Their width, or their layout."""


def _alphabet(keys: Sequence[str]) -> dict[int, int]:
    """Numbers the letters from 1, those that lie deepest first, so deep levels need few bits."""
    deepest: dict[str, int] = {}
    for depth in range(max(map(len, keys))):
        keys = [key for key in keys if len(key) > depth]
        deepest |= dict.fromkeys({key[depth] for key in keys}, depth)
    ordered = sorted(deepest, key=lambda letter: (-deepest[letter], letter))
    return {ord(letter): number for number, letter in enumerate(ordered, 1)}


def check_sizes(keys: Sequence[str]) -> None:
    if len(longest := max(keys, key=len, default="")) > MAX_DEPTH:
        raise UnsupportedError(f"the token {longest[:20]!r}..., over {MAX_DEPTH} characters,")
    if sum(map(len, keys)) > MAX_CHARACTERS:
        raise UnsupportedError(f"a set of tokens with over {MAX_CHARACTERS:,} characters")


def _level(
    ending: Mapping[str, int], bases: Mapping[str, int], letters: Mapping[int, int]
) -> tuple[dict[int, tuple[int, tuple[int | None, int]]], dict[str, int]]:
    """The letter, value and base in each slot of one level, and the bases of the level above."""
    children: dict[str, dict[int, tuple[int | None, int]]] = defaultdict(dict)
    for node in sorted(ending.keys() | bases.keys()):
        children[node[:-1]][letters[ord(node[-1])]] = (ending.get(node), bases.get(node, 0))
    placed, slots = lay_out(list(children.values()))
    return slots, dict(zip(children, placed, strict=True))


def _trie_1(store: Store, name: str, roots: Roots) -> tuple[PackedTrie, NodeValues]:
    check_sizes(keys := [key for root in roots for key in root])
    if not keys:
        keys = ["\ud800"]  # no text has a surrogate
        roots = [{keys[0]: 0}] * len(roots)
    letters = _alphabet(keys)
    letter_bits = store.bits(f"{name}_letters", "letter", max(len(letters), LEAST_LETTERS))
    letter_table = pack_codes(store, f"{name}_letters", letters, letter_bits)

    # A node is named by the number of its root, and the text that leads to it.
    ending: dict[int, dict[str, int]] = defaultdict(dict)
    for number, root in enumerate(roots):
        for key, value in root.items():
            ending[len(key)][chr(number) + key] = value

    # A node holds the base of its children, so the deepest level is laid out first.
    levels: list[PackedArray] = []
    values: NodeValues = []
    bases: dict[str, int] = {}
    for depth in range(store.count(name, "levels", max(ending), most=MAX_DEPTH), 0, -1):
        slots, bases = store.noted(
            (name, len(keys), depth), partial(_level, ending[depth], bases, letters)
        )
        nodes = {
            slot: {"letter": letter, "ends": value is not None, "base": base}
            for slot, (letter, (value, base)) in slots.items()
        }
        widths = {"ends": 1, "base": levels[0].base_bits if levels else 0}
        level = pack_double_array(store, f"{name}_level{depth}", nodes, widths, letter_bits)
        levels.insert(0, level)
        values.insert(0, {slot: v for slot, (_, (v, _)) in slots.items() if v is not None})

    root_bases = [bases.get(chr(number), 0) for number in range(len(roots))]
    root_table = pack_constants(store, f"{name}_roots", root_bases, levels[0].base_bits)
    return PackedTrie(letters=letter_table, levels=levels, roots=root_table), values


pack_trie = Packer("trie", _trie_1)


def _matches_1(
    store: Store, name: str, roots: Roots, *, value: ShapeLike, main: bool = False
) -> PackedMatches:
    trie, values = pack_trie(store, name, roots)
    width, keys = Shape.cast(value).width, trie.offsets[-1]
    table = pack_sparse(
        store, f"{name}_values", trie.by_number(values), width=width, keys=keys, main=main
    )
    return PackedMatches(trie=trie, values=table, value=value)


pack_matches = Packer("matches", _matches_1)
"""A trie, and the values of its keys, which have the width or layout `value`."""
