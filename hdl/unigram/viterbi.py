"""The best last token of every prefix, at one character a clock."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import data

from ...golden.spec import Unigram
from ..items import ITEM
from ..primitives import Ram
from ..sparse import sparse_table
from ..streams import delay
from ..tables import Table
from ..trie import Trie
from .arithmetic import arithmetic_for


class Viterbi(Table):
    """For each item, in order, the best token that ends there: a filter in (max, +), transposed.

    Each step adds the best score so far to every token that starts at its character. A sum for a
    token of n characters then moves down a chain for n steps, and meets on its way the sums of the
    shorter tokens that end where it does. Only the sum for one character is needed at once.

    The response has the token's `id` and `length`, or says that the character is `unknown`.
    """

    def __init__(self, model: Unigram, *, piece_length: int) -> None:
        self._model = model
        texts = list(model.ids)
        self._trie = trie = Trie("unigram", [{t: n for n, t in enumerate(texts)}], in_pieces=True)
        self.longest = max(2, trie.depth)
        self._numbers = numbers = arithmetic_for(
            model, longest=trie.depth, piece_length=piece_length
        )
        scores = [numbers.encode(model.scores[text]) for text in texts] or [0]
        self._scores = [
            sparse_table(
                f"unigram_scores{depth}",
                {slot: scores[number] for slot, number in level.values.items()},
                width=numbers.score_bits,
            )
            for depth, level in enumerate(trie.levels, 1)
        ]
        ids = [model.ids[text] for text in texts] or [0]
        id_bits = max(1, *ids).bit_length()
        by_node = {node: ids[number] for node, number in trie.numbered_values().items()}
        self._ids = sparse_table("unigram_ids", by_node, width=id_bits)
        self.best = data.StructLayout(
            {"id": id_bits, "length": range(self.longest + 1), "unknown": 1, "overflow": 1}
        )
        tables = [trie, *self._scores, self._ids]
        self.contents = [rom for table in tables for rom in table.contents]
        self._score_latency = max(table.latency for table in self._scores)
        self.latency = trie.latency + self._score_latency + self._ids.latency + 8
        super().__init__(ITEM.size, self.best.size, 1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.trie = trie = self._trie
        m.submodules.ids = ids = self._ids
        m.d.comb += [trie.i.valid.eq(self.request.valid), trie.i.p.eq(self.request.p[0])]
        edges = self._edges(m)
        step = delay(m, trie.o.valid, self._score_latency + 3, name="step", reset=True)
        starts = delay(m, trie.o.p.starts, self._score_latency + 3, name="starts")
        node, unknown, overflow = self._filter(m, edges, step, starts)

        node = delay(m, node, name="winner")
        later = 2 + ids.latency
        length = delay(m, node.length, later, name="length")
        unknown, overflow = (delay(m, bit, later + 1, name="flag") for bit in (unknown, overflow))
        best = self.best(self.response.p[0])
        m.d.comb += [
            ids.request.valid.eq(delay(m, step, 4, name="asks", reset=True)),
            ids.request.p[0].eq(trie.number(m, node)),
            self.response.valid.eq(ids.response.valid),
            best.id.eq(Mux(unknown, 0, ids.response.p[0])),
            best.length.eq(length),
            best.unknown.eq(unknown),
            best.overflow.eq(overflow),
        ]
        return m

    def _edges(self, m: Module) -> list[tuple[Any, Any, Any]]:
        """For each length, whether a token starts at the step's character, its slot and its score.

        A level's matches wait in a ring until their walks have left the last level.
        """
        trie, numbers = self._trie, self._numbers
        taken = Signal(range(2 * trie.latency))
        with m.If(trie.o.valid):
            m.d.sync += taken.eq(taken + 1)
        edges = []
        for depth, (match, scores) in enumerate(zip(trie.matches, self._scores, strict=True), 1):
            m.submodules[f"scores{depth}"] = scores
            waiting = sum(level.nodes.latency + 1 for level in trie.levels[depth:]) + 2
            given = Signal((waiting - 1).bit_length(), name=f"given{depth}")
            with m.If(match.valid):
                m.d.sync += given.eq(given + 1)
            slot_bits = trie.levels[depth - 1].nodes.base_bits
            ring = Ram(m, f"matches{depth}", slot_bits + 1, 1 << len(given))
            ring.write(given, Cat(match.p.ends, match.p.slot), match.valid)
            early = self._score_latency - scores.latency
            found = delay(m, ring.read(taken[: len(given)]), 1 + early, name="found")
            m.d.comb += scores.request.p[0].eq(found[1:])

            found = delay(m, found, scores.latency, name="scoring")
            missing = numbers.encode(self._model.unknown_score) if depth == 1 else 0
            score = delay(m, Mux(found[0], scores.response.p[0], missing), name="score")
            found = delay(m, found, name="scored")
            edges.append((found[0], found[1:], score))
        return edges

    def _filter(self, m: Module, edges: list[Any], step: Any, starts: Any) -> tuple[Any, Any, Any]:
        """The winning node, whether it is unknown, and an overflow, a clock after each step."""
        numbers, node = self._numbers, self._trie.node
        path = data.StructLayout({"valid": 1, "total": signed(numbers.sum_bits), "node": node})
        best = Signal(signed(numbers.sum_bits))
        rebases = Const(0)
        if self._model.rebase_past is not None:
            edge = numbers.units(self._model.rebase_past)
            rebases = (best > edge) | (best < -edge)
        so_far, offset = Signal.like(best), Signal.like(best)
        m.d.comb += [so_far.eq(Mux(starts | rebases, 0, best)), offset.eq(Mux(rebases, best, 0))]

        # `rival` is the best path by a longer token, to the position that each tap is about.
        rival = Signal(path)
        for length, (exists, slot, score) in reversed(list(enumerate(edges, 1))[1:]):
            total = numbers.round(m, numbers.add(m, so_far, score))
            longer, own = Signal(path, name=f"longer{length}"), Signal(path, name=f"own{length}")
            with m.If(step):
                m.d.sync += [longer.eq(rival), own.valid.eq(exists), own.total.eq(total)]
                m.d.sync += own.node.slot.eq(slot)
            wins = own.valid & (~longer.valid | (own.total > longer.total))
            rival = Signal(path, name=f"rival{length}")
            total = Mux(wins, own.total, longer.total)
            m.d.comb += [
                rival.valid.eq(own.valid | longer.valid),
                rival.total.eq(total if self._model.rebase_past is None else total - offset),
                rival.node.slot.eq(Mux(wins, own.node.slot, longer.node.slot)),
                rival.node.length.eq(Mux(wins, length, longer.node.length)),
            ]

        # Rounding keeps order, so the loop compares before it. Who won is told a clock later.
        exists, slot, score = edges[0]
        exact = numbers.add(m, so_far, score)
        rounded = numbers.round(m, exact)
        with m.If(step):
            m.d.sync += best.eq(Mux(rival.valid & (rival.total >= exact), rival.total, rounded))
        rival, exists, slot = (delay(m, value, name="last") for value in (rival, exists, slot))
        holds = rival.valid & (rival.total == best)
        winner = Signal(node)
        m.d.comb += [
            winner.slot.eq(Mux(holds, rival.node.slot, slot)),
            winner.length.eq(Mux(holds, rival.node.length, 1)),
        ]
        return winner, ~holds & ~exists, numbers.overflows(best)
