"""Two ways to find all tokens that start at each character."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...items import is_text
from ...lib.annotate import after_text
from ...lib.history import History
from ...lib.memory import Ram
from ...lib.registers import own_register
from ...lib.streams import delay, pulses
from ...lib.structs import struct
from ...packing.trie import PackedTrie
from ...packing.unigram import PackedTokens
from ...tables.by_length import MatchesByLength
from ...tables.paged import code_table
from ...tables.trie import CHARACTER, Trie

QUESTION = data.StructLayout({"character": CHARACTER, "last": 1})
"""An item, and whether it is the last of its piece."""


class Finder(wiring.Component):
    """Finds the tokens that start at each character.

    Members
        i: questions. o: for each, in order, whether it is the `last`. tokens: with that, for each
        length, whether a token `exists` that starts at it, and its `slot`.

    Timing
        A question a clock. Its answer leaves after `latency` clocks, once as many later questions
        as the longest token has characters have come, or one that is not text.
    """

    latency: int

    def __init__(self, slot_bits: int, longest: int) -> None:
        self.longest = longest
        self.node = data.StructLayout({"slot": slot_bits, "length": range(longest + 1)})
        token = data.StructLayout({"exists": 1, "slot": slot_bits})
        last = data.StructLayout({"last": 1})
        super().__init__(
            {"i": In(pulses(QUESTION)), "o": Out(pulses(last)), "tokens": Out(token).array(longest)}
        )


class TrieFinder(Finder):
    """Finds tokens in a trie. Each level's matches wait until their walks have left the last."""

    def __init__(self, packed: PackedTrie) -> None:
        self._trie = trie = Trie(packed, in_pieces=True)
        self.latency = trie.latency + 1
        super().__init__(trie.node["slot"].width, trie.depth)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.trie = trie = self._trie
        m.d.comb += [trie.i.valid.eq(self.i.valid), trie.i.p.eq(self.i.p.character)]
        asked, taken = (Signal(range(trie.latency + 2), name=n) for n in ("asked", "taken"))
        m.d.sync += [asked.eq(asked + self.i.valid), taken.eq(taken + trie.o.valid)]
        lasts = Ram(m, "lasts", 1, 1 << len(asked))
        lasts.write(asked, self.i.p.last, self.i.valid)
        m.d.sync += self.o.valid.eq(trie.o.valid)
        m.d.comb += self.o.p.last.eq(lasts.read(taken))

        for length, (match, token) in enumerate(zip(trie.matches, self.tokens, strict=True), 1):
            waiting = sum(level.latency + 1 for level in trie.levels[length:]) + 2
            given = Signal((waiting - 1).bit_length(), name=f"given{length}")
            with m.If(match.valid):
                m.d.sync += given.eq(given + 1)
            kept = data.StructLayout({"exists": 1, "slot": trie.levels[length - 1].base_bits})
            ring = Ram(m, f"matches{length}", kept, 1 << len(given))
            ring.write(given, struct(kept, exists=match.p.ends, slot=match.p.slot), match.valid)
            read = ring.read(taken[: len(given)])
            m.d.comb += [token.exists.eq(read.exists), token.slot.eq(read.slot)]
        return m


class LengthFinder(Finder):
    """Finds tokens by their length, where they end. Shorter ones then wait for the longest."""

    def __init__(self, packed: PackedTokens) -> None:
        self._singles, self._letters = packed.singles, code_table(packed.letters)
        self._matches = matches = MatchesByLength("tokens", packed.by_length)
        longest = packed.by_length.longest
        self.latency = self._letters.latency + matches.latency + longest - 1
        slots = (matches.of_length(n).slot for n in (1, *matches.splits))
        super().__init__(max(map(len, slots)), longest)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.letters = letters = self._letters
        m.submodules.matches = matches = self._matches
        i, item = self.i, self.i.p.character
        was_text, is_letter = after_text(m, item, i.valid), i.valid & is_text(item)

        def beside_letter(value: Value, name: str) -> Signal:
            return delay(m, value, letters.latency, name=name, reset=True)

        m.d.comb += [
            letters.request.p[0].eq(item.value),
            # Once a text has ended, idle clocks are steps too, and push its last answers out.
            matches.step.eq(beside_letter(i.valid | ~was_text, "step")),
            matches.symbol.eq(letters.response.p[0]),
            matches.is_symbol.eq(beside_letter(is_letter, "is_letter")),
            matches.joins.eq(beside_letter(is_letter & was_text & ~item.first, "joins")),
        ]

        step = own_register(m, platform, matches.steps_next, name="step")
        clocks, steps = letters.latency + matches.clocks, matches.steps + self.longest - 1
        are_questions = Signal(steps)
        is_question = delay(m, i.valid, clocks, name="is_question", reset=True)
        with m.If(step):
            m.d.sync += are_questions.eq(Cat(is_question, are_questions))
        last = History(m, step, delay(m, i.p.last, clocks, name="last"), steps, name="last")
        m.d.comb += [self.o.valid.eq(step & are_questions[-1]), self.o.p.last.eq(last[steps])]

        for n in (1, *matches.splits):
            match, wait = matches.of_length(n), self.longest - n
            is_token = match.value if n > 1 else (match.slot != 0) & (match.slot <= self._singles)
            exists = History(m, step, match.found & is_token, wait, name=f"exists_{n}")
            slot = History(m, step, match.slot, wait, name=f"slot_{n}")
            token = self.tokens[n - 1]
            m.d.comb += [token.exists.eq(exists[wait]), token.slot.eq(slot[wait])]
        return m


def finder_of(packed: PackedTrie | PackedTokens) -> Finder:
    return TrieFinder(packed) if isinstance(packed, PackedTrie) else LengthFinder(packed)
