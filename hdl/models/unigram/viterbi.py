"""The best last token of every prefix, at one character a clock."""

from amaranth import Module, Mux
from amaranth.hdl import ValueLike
from amaranth.lib import data

from ...lib.streams import delay
from ...lib.structs import struct
from ...packing.contents import contents_in
from ...packing.unigram import PackedUnigram
from ...tables.sparse import sparse_table
from ...tables.table import Table
from ...tables.trie import node_number
from ...tables.words import read_constants
from .finders import QUESTION, finder_of
from .paths import PathFilter


class Viterbi(Table):
    """For each `QUESTION`, in order, the best token that ends at its character.

    A `Finder` gives the tokens that start at each character, tables give their scores, and a
    `PathFilter` picks among them. The response has the token's `id` and `length`, or says that the
    character is `unknown`.
    """

    looks_ahead = True

    def __init__(self, packed: PackedUnigram) -> None:
        self._finder = finder = finder_of(packed.tokens)
        self._offsets = packed.tokens.offsets
        self._scores = {n: sparse_table(one) for n, one in enumerate(packed.scores, 1) if one}
        self._ids, self._unknown_score = sparse_table(packed.ids), packed.unknown_score
        self._filter = PathFilter(packed.numbers, packed.rebase_past, finder.node, finder.longest)
        self.longest = max(2, finder.longest)
        self.best = data.StructLayout(
            {"id": packed.id_bits, "length": range(self.longest + 1), "unknown": 1, "overflow": 1}
        )
        self.contents = contents_in(packed)
        self._score_latency = max(table.latency for table in self._scores.values())
        self.latency = finder.latency + self._score_latency + self._ids.latency + 8
        super().__init__(QUESTION.size, self.best.size, 1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.finder = finder = self._finder
        m.submodules.ids = ids = self._ids
        m.submodules.paths = paths = self._filter
        m.d.comb += [finder.i.valid.eq(self.request.valid), finder.i.p.eq(self.request.p[0])]

        [unknown_score] = read_constants(m, platform, self._unknown_score)
        for length in self._scores:
            self._score_edge(m, length, unknown_score if length == 1 else 0)
        step = delay(m, finder.o.valid, self._score_latency + 3, name="step", reset=True)
        last = delay(m, finder.o.p.last, self._score_latency + 3, name="last")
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
            ids.request.p[0].eq(node_number(m, node, self._offsets)),
            self.response.valid.eq(ids.response.valid),
            self.response.p[0].eq(best),
        ]
        return m

    def _score_edge(self, m: Module, length: int, missing: ValueLike) -> None:
        """Gives the filter the token of `length` characters. With none, its score is `missing`."""
        finder, edge = self._finder, self._filter.edges[length - 1]
        m.submodules[f"scores{length}"] = scores = self._scores[length]
        early = self._score_latency - scores.latency
        found = delay(m, finder.tokens[length - 1], 1 + early, name="found")
        m.d.comb += scores.request.p[0].eq(found.slot)
        if scores.is_external:
            is_step = delay(m, finder.o.valid, 1 + early, name="is_step", reset=True)
            m.d.comb += scores.request.valid.eq(is_step & found.exists)

        scoring = delay(m, found, scores.latency, name="scoring")
        # One register can lie by the table, and one by the adders, which have no time to spare.
        score = delay(m, Mux(scoring.exists, scores.response.p[0], missing), 2, name="score")
        scored = delay(m, scoring, 2, name="scored")
        m.d.comb += edge.eq(
            struct(edge.shape(), exists=scored.exists, slot=scored.slot, score=score)
        )
