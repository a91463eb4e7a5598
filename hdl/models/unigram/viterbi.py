"""The best last token of every prefix, at one character a clock."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data

from ...lib.memory import Ram
from ...lib.streams import delay
from ...lib.structs import struct
from ...packing.contents import contents_in
from ...packing.unigram import PackedUnigram
from ...tables.sparse import sparse_table
from ...tables.table import Table
from ...tables.trie import CHARACTER, Trie
from ...tables.words import read_constants
from .paths import PathFilter

QUESTION = data.StructLayout({"character": CHARACTER, "last": 1})
"""An item, and whether it is the last of its piece."""


class Viterbi(Table):
    """For each `QUESTION`, in order, the best token that ends at its character.

    The trie finds the tokens that start at each character, tables give their scores, and a
    `PathFilter` picks among them. The response has the token's `id` and `length`, or says that the
    character is `unknown`.
    """

    looks_ahead = True

    def __init__(self, packed: PackedUnigram) -> None:
        self._trie = trie = Trie(packed.trie, in_pieces=True)
        self._scores = [sparse_table(level) for level in packed.scores]
        self._ids, self._unknown_score = sparse_table(packed.ids), packed.unknown_score
        self._filter = PathFilter(packed.numbers, packed.rebase_past, trie.node, trie.depth)
        self.longest = max(2, trie.depth)
        self.best = data.StructLayout(
            {"id": packed.id_bits, "length": range(self.longest + 1), "unknown": 1, "overflow": 1}
        )
        self.contents = contents_in(packed)
        self._score_latency = max(table.latency for table in self._scores)
        self.latency = trie.latency + self._score_latency + self._ids.latency + 8
        super().__init__(QUESTION.size, self.best.size, 1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.trie = trie = self._trie
        m.submodules.ids = ids = self._ids
        m.submodules.paths = paths = self._filter
        question = QUESTION(self.request.p[0])
        m.d.comb += [trie.i.valid.eq(self.request.valid), trie.i.p.eq(question.character)]
        asked, taken = (Signal(range(trie.latency + 2), name=n) for n in ("asked", "taken"))
        m.d.sync += [asked.eq(asked + self.request.valid), taken.eq(taken + trie.o.valid)]
        lasts = Ram(m, "lasts", 1, 1 << len(asked))
        lasts.write(asked, question.last, self.request.valid)

        [unknown_score] = read_constants(m, platform, self._unknown_score)
        for length, edge in enumerate(paths.edges, 1):
            self._find_edge(m, edge, length, taken, unknown_score if length == 1 else 0)
        step = delay(m, trie.o.valid, self._score_latency + 3, name="step", reset=True)
        last = delay(m, lasts.read(taken), self._score_latency + 2, name="last")
        m.d.comb += [paths.step.eq(step), paths.last.eq(last)]

        node = delay(m, paths.winner, name="winner")
        later = 2 + ids.latency
        unknown = delay(m, paths.unknown, later + 1, name="unknown")
        best = struct(
            self.best,
            id=Mux(unknown, 0, ids.response.p[0]),
            length=delay(m, node.length, later, name="length"),
            unknown=unknown,
            overflow=delay(m, paths.overflow, later + 1, name="overflow"),
        )
        m.d.comb += [
            ids.request.valid.eq(delay(m, step, 4, name="asks", reset=True)),
            ids.request.p[0].eq(trie.number(m, node)),
            self.response.valid.eq(ids.response.valid),
            self.response.p[0].eq(best),
        ]
        return m

    def _find_edge(self, m: Module, edge: Any, length: int, taken: Any, missing: Any) -> None:
        """Drives `edge` with the token of `length` characters. With none, its score is `missing`.

        A level's matches wait in a ring until their walks have left the last level.
        """
        trie, match = self._trie, self._trie.matches[length - 1]
        m.submodules[f"scores{length}"] = scores = self._scores[length - 1]
        waiting = sum(level.latency + 1 for level in trie.levels[length:]) + 2
        given = Signal((waiting - 1).bit_length(), name=f"given{length}")
        with m.If(match.valid):
            m.d.sync += given.eq(given + 1)
        kept = data.StructLayout({"ends": 1, "slot": trie.levels[length - 1].base_bits})
        ring = Ram(m, f"matches{length}", kept, 1 << len(given))
        ring.write(given, struct(kept, ends=match.p.ends, slot=match.p.slot), match.valid)

        early = self._score_latency - scores.latency
        found = delay(m, ring.read(taken[: len(given)]), 1 + early, name="found")
        m.d.comb += scores.request.p[0].eq(found.slot)
        if scores.is_external:
            is_step = delay(m, trie.o.valid, 2 + early, name="is_step", reset=True)
            m.d.comb += scores.request.valid.eq(is_step & found.ends)

        scoring = delay(m, found, scores.latency, name="scoring")
        score = delay(m, Mux(scoring.ends, scores.response.p[0], missing), name="score")
        scored = delay(m, scoring, name="scored")
        m.d.comb += edge.eq(struct(edge.shape(), exists=scored.ends, slot=scored.slot, score=score))
