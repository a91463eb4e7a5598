"""The best last token of every prefix, at one character a clock."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import data

from ...golden.spec import Unigram
from ..items import ITEM
from ..primitives import Ram, contents_of
from ..sparse import sparse_table
from ..store import Store
from ..streams import delay
from ..tables import Table
from ..trie import Trie
from .arithmetic import arithmetic_for

NO_CARRY = Const(0, 1)


class Viterbi(Table):
    """For each item, in order, the best token that ends there: a filter in (max, +), transposed.

    Each step adds the best score so far to every token that starts at its character. A sum for a
    token of n characters then moves down a chain for n steps, and meets on its way the sums of the
    shorter tokens that end where it does. Only the sum for one character is needed at once.

    A request is an item, and whether it is the last of its piece. The response has the token's `id`
    and `length`, or says that the character is `unknown`.
    """

    looks_ahead = True

    def __init__(self, model: Unigram, store: Store, *, piece_length: int) -> None:
        self._model = model
        texts = list(model.ids)
        self._trie = trie = Trie(
            "unigram", [{t: n for n, t in enumerate(texts)}], store, in_pieces=True
        )
        self.longest = max(2, trie.depth)
        self._numbers = numbers = arithmetic_for(
            model, store, longest=trie.depth, piece_length=piece_length
        )
        scores = [numbers.encode(model.scores[text]) for text in texts] or [0]
        self._scores = [
            sparse_table(
                f"unigram_scores{depth}",
                {slot: scores[number] for slot, number in level.values.items()},
                store,
                width=numbers.score_bits,
                keys=level.nodes.size,
            )
            for depth, level in enumerate(trie.levels, 1)
        ]
        ids = [model.ids[text] for text in texts] or [0]
        id_bits = store.bits("unigram_ids", "id", max(1, *ids))
        by_node = {node: ids[number] for node, number in trie.numbered_values().items()}
        self._ids = sparse_table(
            "unigram_ids", by_node, store, width=id_bits, keys=trie.numbers, main=True
        )
        self._unknown_score = store.constants(
            "unigram_unknown_score", [numbers.encode(model.unknown_score)], numbers.score_bits
        )
        self.best = data.StructLayout(
            {"id": id_bits, "length": range(self.longest + 1), "unknown": 1, "overflow": 1}
        )
        self.contents = contents_of(trie, *self._scores, self._ids, self._unknown_score)
        self._score_latency = max(table.latency for table in self._scores)
        self.latency = trie.latency + self._score_latency + self._ids.latency + 8
        super().__init__(ITEM.size + 1, self.best.size, 1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.trie = trie = self._trie
        m.submodules.ids = ids = self._ids
        m.d.comb += [trie.i.valid.eq(self.request.valid), trie.i.p.eq(self.request.p[0])]
        asked, taken = (Signal(range(trie.latency + 2), name=n) for n in ("asked", "taken"))
        m.d.sync += [asked.eq(asked + self.request.valid), taken.eq(taken + trie.o.valid)]
        lasts = Ram(m, "lasts", 1, 1 << len(asked))
        lasts.write(asked, self.request.p[0][-1], self.request.valid)
        edges = self._edges(m, taken, *self._unknown_score.read(m, platform))
        step = delay(m, trie.o.valid, self._score_latency + 3, name="step", reset=True)
        last = delay(m, lasts.read(taken), self._score_latency + 2, name="last")
        node, unknown, overflow = self._filter(m, edges, step, last)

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

    def _edges(self, m: Module, taken: Any, unknown_score: Any) -> list[tuple[Any, Any, Any]]:
        """For each length, whether a token starts at the step's character, its slot and its score.

        A level's matches wait in a ring until their walks have left the last level.
        """
        trie = self._trie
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
            if scores.is_external:
                is_step = delay(m, trie.o.valid, 2 + early, name="is_step", reset=True)
                m.d.comb += scores.request.valid.eq(is_step & found[0])

            found = delay(m, found, scores.latency, name="scoring")
            missing = unknown_score if depth == 1 else 0
            score = delay(m, Mux(found[0], scores.response.p[0], missing), name="score")
            found = delay(m, found, name="scored")
            edges.append((found[0], found[1:], score))
        return edges

    def _filter(self, m: Module, edges: list[Any], step: Any, last: Any) -> tuple[Any, Any, Any]:
        """The winning node, whether it is unknown, and an overflow, a clock after each step."""
        numbers, node = self._numbers, self._trie.node
        lazy = data.StructLayout({"carry": 1, "total": signed(numbers.sum_bits)})
        path = data.StructLayout({"valid": 1, "total": signed(numbers.sum_bits), "node": node})
        best, carried = Signal(lazy), Signal(lazy)
        so_far, offset = (carried.total, carried.carry), None
        if self._model.rebase_past is not None:
            edge, whole = numbers.units(self._model.rebase_past), carried.total + carried.carry
            rebases = (whole > edge) | (whole < -edge)
            offset = Mux(rebases, whole, 0)
            so_far = (Mux(rebases, 0, carried.total).as_signed(), carried.carry & ~rebases)

        def rebased(total: Any) -> Any:
            return total if offset is None else total - offset

        def path_of(*fields: Any) -> Any:
            new = Signal(path)
            targets = (new.valid, new.total, new.node.slot, new.node.length)
            m.d.comb += [target.eq(field) for target, field in zip(targets, fields, strict=True)]
            return new

        def moved(old: Any) -> Any:
            return path_of(old.valid, rebased(old.total), old.node.slot, old.node.length)

        def a_step_later(valid: Any, *values: Any) -> list[Any]:
            with m.If(step):
                valid = delay(m, valid, name="exists", reset=True)
                return [valid, *(delay(m, value, name="tap") for value in values)]

        def beats(own: Any, longer: Any, carry: Any = NO_CARRY) -> Any:
            # A subtraction's sign is one carry chain; for `>` Yosys adds a deep test of equality.
            lack = Cat(NO_CARRY, longer.total).as_signed() - Cat(carry, own.total).as_signed()
            return own.valid & (~longer.valid | lack[-1])

        def chosen(wins: Any, own: Any, other: Any) -> Any:
            new = Signal(path)
            m.d.comb += new.eq(Mux(wins, own, other))
            return new

        def better(own: Any, longer: Any) -> Any:
            return chosen(beats(own, longer), own, longer)

        # A token of three or more has a step to spare, and is rounded in it. In the end `longer`,
        # `triple` and `double` are the paths to the next position by tokens over 3, of 3 and of 2.
        longer = triple = double = Signal(path)
        for length, (exists, slot, score) in reversed(list(enumerate(edges, 1))[2:]):
            ahead = moved(better(triple, longer))
            longer = path(Cat(a_step_later(ahead.valid, ahead.as_value()[1:])))
            exists, exact, slot = a_step_later(exists, numbers.add(m, *so_far, score), slot)
            dropped, carry = numbers.rounding(m, exact)
            total = rebased(numbers.fill(m, exact, dropped, carry) + carry)
            triple = path_of(*a_step_later(exists, total, slot), length)
        carry = NO_CARRY
        for exists, slot, score in edges[1:2]:
            exact = numbers.add(m, *so_far, score)
            own = (exists, slot, exact, *numbers.rounding(m, exact))
            exists, slot, exact, dropped, carry = a_step_later(*own)
            double = path_of(exists, numbers.fill(m, exact, dropped, carry), slot, 2)
        rounded = path_of(double.valid, double.total + carry, double.node.slot, 2)
        wins = beats(double, triple, carry) & beats(double, longer, carry)
        rival = moved(chosen(wins, rounded, better(triple, longer)))

        # Rounding keeps order, so the loop compares before it, and with all of the paths that
        # `rival` is still choosing from. Either of two equal sums will do: who won is told later.
        exists, slot, score = edges[0]
        exact = numbers.add(m, *so_far, score)
        dropped, carry = numbers.rounding(m, exact)
        beaten = Cat(
            one.valid & numbers.at_least(m, rebased(one.total), *so_far, score)
            for one in (longer, triple, double)
        ).any()
        greatest = Mux(beaten, rival.total << 1, Cat(carry, numbers.fill(m, exact, dropped, carry)))
        with m.If(step):
            m.d.sync += [best.eq(greatest), carried.eq(Mux(last, 0, greatest))]
        rival, exists, slot = (delay(m, value, name="latest") for value in (rival, exists, slot))
        holds = rival.valid & (rival.total == best.total + best.carry)
        winner = Signal(node)
        m.d.comb += [
            winner.slot.eq(Mux(holds, rival.node.slot, slot)),
            winner.length.eq(Mux(holds, rival.node.length, 1)),
        ]
        return winner, ~holds & ~exists, numbers.overflows(best.total)
