"""The pipelined trie: every match at every position, at one character a clock.

Each depth has its own memory. A walk starts at every character, and moves down one level with each
later one. The characters flow down beside the walks, delayed as each level's memory delays them.
"""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...golden.spec import ID_BITS
from ..items import Kind, is_text
from ..lib.annotate import after_text, item_of, looked_up
from ..lib.bits import select
from ..lib.streams import delay, pulses
from ..lib.structs import struct
from ..packing.contents import contents_in
from ..packing.trie import PackedMatches, PackedTrie
from .double_array import DoubleArray
from .paged import code_table
from .sparse import sparse_table
from .table import Table
from .words import read_constants

CHARACTER = data.StructLayout({"value": ID_BITS, "kind": Kind, "first": 1})
"""What a trie needs to know of an item."""


def character_of(item: data.View) -> data.View:
    return struct(CHARACTER, value=item.value, kind=item.kind, first=item.first)


def node_number(m: Module, node: data.View, offsets: list[int]) -> Value:
    """One number for a `slot` of any `length`, two clocks later."""
    by_length = list(map(Const, [0, *offsets[:-1]]))
    offset = delay(m, select(node.length, by_length), name="offset")
    return delay(m, offset + delay(m, node.slot, name="node_slot"), name="number")


class Trie(wiring.Component):
    """Walks from every item of a stream that cannot be stalled.

    Parameters
        in_pieces: no match reaches into the next piece.

    Members
        i: items. matches: from each level, for every item, the `slot` of its walk and whether a key
        `ends` there. o: for every item, the `length` and `slot` of its longest key.

    Timing
        An item's walk leaves after `latency` clocks, once as many later items as there are levels
        have come, or one that is not text.
    """

    def __init__(self, packed: PackedTrie, *, in_pieces: bool) -> None:
        self._in_pieces, self._roots = in_pieces, packed.roots
        self._letters = code_table(packed.letters)
        self.levels = [DoubleArray(level) for level in packed.levels]
        self.depth = len(self.levels)
        self.latency = self._letters.latency + 2 + sum(level.latency + 1 for level in self.levels)
        slot_bits = max(level.base_bits for level in self.levels)
        self.node = data.StructLayout({"slot": slot_bits, "length": range(self.depth + 1)})
        self.offsets = packed.offsets
        match = data.StructLayout({"slot": slot_bits, "ends": 1})
        super().__init__(
            {
                "i": In(pulses(CHARACTER)),
                "matches": Out(pulses(match)).array(self.depth),
                "o": Out(pulses(self.node)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.letters = letters = self._letters
        item, was_text = self.i.p, after_text(m, self.i.p, self.i.valid)
        m.d.comb += letters.request.p[0].eq(item.value)

        def beside_letter(value: ValueLike, name: str) -> Value:
            return delay(m, value, letters.latency + 1, name=name, reset=True)

        # Once a text has ended, idle clocks are steps too, and push its last walks out.
        step = beside_letter(self.i.valid | ~was_text, "step")
        walking = beside_letter(self.i.valid, "walking")
        is_letter = delay(m, self.i.valid & is_text(item), letters.latency, name="is_letter")
        letter = delay(m, Mux(is_letter, letters.response.p[0], 0), name="letter")
        walk = Signal(self.o.p.shape())
        starts = beside_letter(item.first | ~was_text, "starts")
        roots = read_constants(m, platform, self._roots)
        base = Mux(starts, roots[0], roots[-1])

        for depth, (nodes, match) in enumerate(zip(self.levels, self.matches, strict=True), 1):
            found, slot, entry = nodes.find(m, base, letter)
            if depth == 1 and self._in_pieces:
                letter = Mux(starts, 0, letter)
            bits = max((deeper.letter_bits for deeper in self.levels[depth:]), default=1)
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

    def __init__(self, packed: PackedMatches, *, in_pieces: bool) -> None:
        self._trie = trie = Trie(packed.trie, in_pieces=in_pieces)
        self._values = sparse_table(packed.values)
        self.longest = trie.depth
        self.match = data.StructLayout({"value": packed.value, "length": range(trie.depth + 1)})
        self.contents = contents_in(packed)
        self.latency = trie.latency + 2 + self._values.latency
        super().__init__(CHARACTER.size, self.match.size, 1)

    def annotate(self, m: Module, source: stream.Interface) -> stream.Interface:
        """The stream `source`, with each item's `match`."""
        key = character_of(item_of(source))
        return looked_up(m, source, "match", self, key=key, shape=self.match)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.trie = trie = self._trie
        m.submodules.values = values = self._values
        length = delay(m, trie.o.p.length, 2 + values.latency, name="length")
        m.d.comb += [
            trie.i.valid.eq(self.request.valid),
            trie.i.p.eq(self.request.p[0]),
            values.request.valid.eq(delay(m, trie.o.valid, 2, name="asks", reset=True)),
            values.request.p[0].eq(node_number(m, trie.o.p, trie.offsets)),
            self.response.valid.eq(values.response.valid),
            self.response.p[0].eq(struct(self.match, value=values.response.p[0], length=length)),
        ]
        if values.is_external:
            m.d.comb += values.skip.eq(delay(m, trie.o.p.length == 0, 2, name="no_match"))
        return m
