"""The pipelined trie: every match at every position, at one character a clock.

Each depth has its own memory. A walk starts at every character, and moves down one level with each
later one. The characters flow down beside the walks, delayed as each level's memory delays them.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..golden.errors import UnsupportedError
from .bits import select
from .double_array import DoubleArray, lay_out
from .fields import after_text
from .items import ITEM, is_text
from .paged import code_table
from .primitives import contents_of
from .sparse import sparse_table
from .store import ROM, Store
from .streams import delay, pulses
from .tables import Table

MAX_DEPTH = 256
MAX_CHARACTERS = 1 << 23
LEAST_LETTERS = 31


class Level(NamedTuple):
    nodes: DoubleArray
    values: dict[int, int]
    """By slot, for the nodes at which a key ends."""


def _alphabet(keys: Sequence[str]) -> dict[int, int]:
    """Numbers the letters from 1, those that lie deepest first, so deep levels need few bits."""
    deepest: dict[str, int] = {}
    for depth in range(max(map(len, keys))):
        keys = [key for key in keys if len(key) > depth]
        deepest |= dict.fromkeys({key[depth] for key in keys}, depth)
    ordered = sorted(deepest, key=lambda letter: (-deepest[letter], letter))
    return {ord(letter): number for number, letter in enumerate(ordered, 1)}


def _levels(
    name: str,
    roots: Sequence[Mapping[str, int]],
    letters: Mapping[int, int],
    store: Store,
    bits: int,
) -> tuple[list[int], list[Level]]:
    """The base of each root, and the levels. They are built from the deepest up."""
    ending: dict[int, dict[str, int]] = defaultdict(dict)
    for number, root in enumerate(roots):
        for key, value in root.items():
            ending[len(key)][chr(number) + key] = value
    levels: list[Level] = []
    bases: dict[str, int] = {}
    for depth in range(store.count(name, "levels", max(ending), most=MAX_DEPTH), 0, -1):
        children: dict[str, dict[int, tuple[int | None, int]]] = defaultdict(dict)
        for node in sorted(ending[depth].keys() | bases.keys()):
            entry = (ending[depth].get(node), bases.get(node, 0))
            children[node[:-1]][letters[ord(node[-1])]] = entry
        placed, slots = lay_out(list(children.values()))
        shape = data.StructLayout({"ends": 1, "base": levels[0].nodes.base_bits if levels else 0})
        nodes = DoubleArray(
            f"{name}_level{depth}",
            slots,
            shape,
            lambda e: (e[0] is not None) | e[1] << 1,
            store,
            bits,
        )
        values = {slot: value for slot, (_, (value, _)) in slots.items() if value is not None}
        levels.insert(0, Level(nodes, values))
        bases = dict(zip(children, placed, strict=True))
    return [bases.get(chr(number), 0) for number in range(len(roots))], levels


class Trie(wiring.Component):
    """Walks from every item of a stream that cannot be stalled.

    Parameters
        roots: the keys and their values. A second root, if any, is for walks that start inside a
        piece. in_pieces: no match reaches into the next piece.

    Members
        i: items. matches: from each level, for every item, the `slot` of its walk and whether a key
        `ends` there. o: for every item, the `length` and `slot` of its longest key.

    Timing
        An item's walk leaves after `latency` clocks, once as many later items as there are levels
        have come, or one that is not text.
    """

    def __init__(
        self, name: str, roots: Sequence[Mapping[str, int]], store: Store, *, in_pieces: bool
    ) -> None:
        keys = [key for root in roots for key in root]
        if len(longest := max(keys, key=len, default="")) > MAX_DEPTH:
            raise UnsupportedError(f"the token {longest[:20]!r}..., over {MAX_DEPTH} characters,")
        if sum(map(len, keys)) > MAX_CHARACTERS:
            raise UnsupportedError(f"a set of tokens with over {MAX_CHARACTERS:,} characters")
        if not keys:
            keys = ["\ud800"]  # no text has a surrogate
            roots = [{keys[0]: 0}] * len(roots)
        self._in_pieces = in_pieces
        letters = _alphabet(keys)
        bits = store.bits(f"{name}_letters", "letter", max(len(letters), LEAST_LETTERS))
        self._letters = code_table(f"{name}_letters", letters, store, bits)
        bases, self.levels = _levels(name, roots, letters, store, bits)
        self._roots = store.constants(f"{name}_roots", bases, self.levels[0].nodes.base_bits)
        tables: list[Table | DoubleArray] = [self._letters, *(level.nodes for level in self.levels)]
        self.contents = contents_of(*tables, self._roots)
        self.latency = sum(table.latency + 1 for table in tables) + 1

        self.depth = len(self.levels)
        slot_bits = max(level.nodes.base_bits for level in self.levels)
        self.node = data.StructLayout({"slot": slot_bits, "length": range(self.depth + 1)})
        self._offsets = [0, 0, *accumulate(level.nodes.size for level in self.levels[:-1])]
        self.numbers = self._offsets[-1] + self.levels[-1].nodes.size
        super().__init__(
            {
                "i": In(pulses(ITEM)),
                "matches": Out(pulses(data.StructLayout({"slot": slot_bits, "ends": 1}))).array(
                    self.depth
                ),
                "o": Out(pulses(self.node)),
            }
        )

    def numbered_values(self) -> dict[int, int]:
        """The values of all levels, by the numbers that `number` gives their nodes."""
        levels = zip(self._offsets[1:], self.levels, strict=True)
        return {at + slot: value for at, level in levels for slot, value in level.values.items()}

    def number(self, m: Module, node: Any) -> Any:
        """One number for a node of any level, two clocks later."""
        offset = delay(m, select(node.length, list(map(Const, self._offsets))), name="offset")
        return delay(m, offset + delay(m, node.slot, name="node_slot"), name="number")

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.letters = letters = self._letters
        item, was_text = self.i.p, after_text(m, self.i.p, self.i.valid)
        m.d.comb += letters.request.p[0].eq(item.value)

        def beside_letter(value: Any, name: str) -> Any:
            return delay(m, value, letters.latency + 1, name=name, reset=True)

        # Once a text has ended, idle clocks are steps too, and push its last walks out.
        step = beside_letter(self.i.valid | ~was_text, "step")
        walking = beside_letter(self.i.valid, "walking")
        is_letter = delay(m, self.i.valid & is_text(item), letters.latency, name="is_letter")
        letter = delay(m, Mux(is_letter, letters.response.p[0], 0), name="letter")
        walk = Signal(self.o.p.shape())
        starts = beside_letter(item.first | ~was_text, "starts")
        roots = self._roots.read(m, platform)
        base = Mux(starts, roots[0], roots[-1])

        for depth, (level, match) in enumerate(zip(self.levels, self.matches, strict=True), 1):
            nodes = level.nodes
            found, slot, entry = nodes.find(m, base, letter)
            if depth == 1 and self._in_pieces:
                letter = Mux(starts, 0, letter)
            bits = max((deeper.nodes.letter_bits for deeper in self.levels[depth:]), default=1)
            if nodes.latency:
                letter = Mux(letter[bits:].any(), 0, letter[:bits])
            letter = delay(m, letter, nodes.latency, name="letter")
            step = delay(m, step, nodes.latency, name="step", reset=True)
            walking = delay(m, walking, nodes.latency, name="walking", reset=True)
            before = delay(m, walk, nodes.latency, name="walk")
            ends = found & entry.ends
            m.d.comb += [
                match.valid.eq(step & walking),
                match.p.slot.eq(slot),
                match.p.ends.eq(ends),
            ]

            # The walk waits here for the next character. A dead one has base 0, which has no keys.
            walk = Signal.like(walk, name=f"walk_after_{depth}", reset_less=True)
            base = Signal(len(entry.base), name=f"base_after_{depth}")
            with m.If(step):
                walking = delay(m, walking, name="waiting", reset=True)
                m.d.sync += [walk.eq(before), base.eq(Mux(found, entry.base, 0))]
                with m.If(ends):
                    m.d.sync += [walk.slot.eq(slot), walk.length.eq(depth)]
        m.d.sync += self.o.valid.eq(self.matches[-1].valid)
        m.d.comb += self.o.p.eq(walk)
        return m


class LongestMatch(Table):
    """For each item, in order, the `length` of the longest key that starts there, and its `value`.

    The value means nothing if the length is 0. For parameters and timing, see `Trie`.
    """

    looks_ahead = True

    def __init__(
        self,
        name: str,
        roots: Sequence[Mapping[str, int]],
        store: Store = ROM,
        *,
        value: Any,
        in_pieces: bool,
        main: bool = False,
    ) -> None:
        self._trie = trie = Trie(name, roots, store, in_pieces=in_pieces)
        self.longest = trie.depth
        self.match = data.StructLayout({"value": value, "length": range(trie.depth + 1)})
        width = self.match["value"].width
        self._values = sparse_table(
            f"{name}_values",
            trie.numbered_values(),
            store,
            width=width,
            keys=trie.numbers,
            main=main,
        )
        self.contents = trie.contents + self._values.contents
        self.latency = trie.latency + 2 + self._values.latency
        super().__init__(ITEM.size, self.match.size, 1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.trie = trie = self._trie
        m.submodules.values = values = self._values
        length = delay(m, trie.o.p.length, 2 + values.latency, name="length")
        m.d.comb += [
            trie.i.valid.eq(self.request.valid),
            trie.i.p.eq(self.request.p[0]),
            values.request.valid.eq(delay(m, trie.o.valid, 2, name="asks", reset=True)),
            values.request.p[0].eq(trie.number(m, trie.o.p)),
            self.response.valid.eq(values.response.valid),
            self.response.p[0].eq(Cat(values.response.p[0], length)),
        ]
        if values.is_external:
            m.d.comb += values.skip.eq(delay(m, trie.o.p.length == 0, 2, name="no_match"))
        return m
