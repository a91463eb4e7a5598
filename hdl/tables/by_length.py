"""Finds every token that ends at each symbol. `packing.by_length` explains the tables."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..lib.bits import any_of, select
from ..lib.history import History, stepped
from ..lib.registers import own_register
from ..lib.streams import delay
from ..packing.by_length import PackedLengths, Splits, longest_waits
from ..packing.contents import contents_in
from .slots import SlotReader

PROOFS_A_STEP = 2
"""A token is proved by its right part, and that by its own. So many such links fit in a clock."""
HASHES_A_COPY = 8
"""The registers of the hash that share one copy of their enable."""


def _turns(splits: Splits) -> dict[int, int]:
    """For each length, the step in which its proof is finished. Symbols come before the first."""
    links = {1: 0}
    for length, own in splits.items():
        # The left part ended some steps ago, and so has had more time.
        links[length] = max(
            max(links[split] + 1, links[length - split] - PROOFS_A_STEP * (split - 1))
            for split in own
        )
    return {length: (count - 1) // PROOFS_A_STEP for length, count in links.items()}


def _named(left: Any, right: Any, width: int) -> Any:
    """As the field `parts` has them."""
    return Cat(left, Const(0, width - len(left) - len(right)), right[::-1])


class MatchesByLength(wiring.Component):
    """For each symbol, says which token of each length ends there, if any does.

    It moves in *steps*. A step brings a symbol, or nothing, which ends a piece.

    Members
        step: there is one in this clock. symbol, is_symbol: what it brings. joins: that symbol is
        in the same piece as the one before.
        steps_next: a step passes the outputs in the next clock. They then hold the answer for the
        step that came `steps` before it. of_length_N: whether a token was `found`, and its `slot`,
        `split` and `value`. For length 1, the slot is the symbol.

    Timing
        A step a clock, whatever the text. Each passes the outputs `clocks` after it came.
    """

    def __init__(self, name: str, packed: PackedLengths) -> None:
        self._packed, self.contents = packed, contents_in(packed)
        self.splits = {one.length: one.splits for one in packed.lengths}
        self._turns = _turns(self.splits)
        self._readers = {
            one.length: SlotReader(f"{name}{one.length}", one.slots, one.words)
            for one in packed.lengths
        }
        self.clocks = 2 + max((reader.latency for reader in self._readers.values()), default=0)
        self.steps = 3 + max(0, *self._turns.values())
        self.latency = self.clocks + self.steps
        layouts = {1: {"found": 1, "slot": packed.symbol_bits, "split": 0, "value": 0}}
        for one in packed.lengths:
            widths = {name: one.word[name].width for name in ("split", "value")}
            layouts[one.length] = {"found": 1, "slot": one.slots.slot_bits, **widths}
        super().__init__(
            {
                "step": In(1),
                "symbol": In(packed.symbol_bits),
                "is_symbol": In(1),
                "joins": In(1),
                "steps_next": Out(1),
                **{f"of_length_{n}": Out(data.StructLayout(one)) for n, one in layouts.items()},
            }
        )

    def of_length(self, length: int) -> Any:
        return getattr(self, f"of_length_{length}")

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        early = delay(m, self.step, self.clocks - 1, name="step", reset=True)
        m.d.comb += self.steps_next.eq(early)
        step = {n: own_register(m, platform, early, name=f"step_{n}") for n in self._turns}

        slots, words = self._read_tables(m, platform)
        waits = longest_waits(self.splits)
        # Each bit of a slot meets only the same bit of others, so these are not placed by length.
        shared_step = own_register(m, platform, early, name="step_of_slots")
        earlier_slots = {
            n: History(m, shared_step, slot, max(waits[n], self.steps), name=f"slot_{n}")
            for n, slot in slots.items()
        }
        inside = self._inside_piece(m, step[1])
        agrees = {1: stepped(m, step[1], inside[0], name="agrees_1")}
        for n, word in words.items():
            width = len(word.parts)
            parts = [_named(earlier_slots[n - b][b], slots[b], width) for b in self.splits[n]]
            seen = stepped(m, shared_step, select(word.split, parts), name=f"seen_{n}")
            named = stepped(m, step[n], word.parts, name=f"named_{n}")
            agrees[n] = stepped(m, step[n], (seen == named) & inside[n - 1], name=f"agrees_{n}")

        splits = {}
        for n, word in words.items():
            splits[n] = History(m, step[n], word.split, self.steps, name=f"split_{n}")
            values = History(m, step[n], word.value, self.steps, name=f"value_{n}")
            m.d.comb += self.of_length(n).split.eq(splits[n][self.steps])
            m.d.comb += self.of_length(n).value.eq(values[self.steps])
        for n, found in self._prove(m, step, agrees, splits).items():
            m.d.comb += self.of_length(n).found.eq(found)
            m.d.comb += self.of_length(n).slot.eq(earlier_slots[n][self.steps])
        return m

    def _read_tables(self, m: Module, platform: Any) -> tuple[dict[int, Any], dict[int, Any]]:
        """The slot for each length and its word, `clocks` after the symbol."""
        text_hash = self._packed.text_hash
        added = delay(m, Cat((self.symbol & mask).xor() for mask in text_hash.masks), name="added")
        hashes: list[Any] = []
        for n in range(text_hash.window):
            if n % HASHES_A_COPY == 0:
                step = own_register(m, platform, self.step, name=f"hashing_{n}")
            moved = text_hash.moved_on(hashes[-1])[: text_hash.bits] if hashes else 0
            hashes.append(stepped(m, step, added ^ moved, name=f"hash_{n + 1}"))

        slots, words = {1: delay(m, self.symbol, self.clocks, name="symbol")}, {}
        for one in self._packed.lengths:
            n, hash_ = one.length, hashes[min(one.length, text_hash.window) - 1]
            slots[n], word = self._readers[n].read(m, platform, hash_, self.clocks - 2)
            words[n] = one.word(word)
        return slots, words

    def _inside_piece(self, m: Module, step: Any) -> Any:
        """A step after the words: bit n says that the last n + 1 symbols are in one piece."""
        is_symbol, joins = (
            delay(m, bit, self.clocks, name="in_piece") for bit in (self.is_symbol, self.joins)
        )
        inside = Signal(self._packed.longest, reset_less=True)
        with m.If(step):
            m.d.sync += inside.eq(Cat(is_symbol, Mux(joins, inside, 0)))
        return inside

    def _prove(
        self, m: Module, step: dict[int, Any], agrees: dict[int, Any], splits: dict[int, History]
    ) -> dict[int, Any]:
        """A slot that `agrees` holds its text if both of its parts were found. Gives those bits.

        The right part ends at the same symbol, so long tokens take their turns after short ones.
        """
        turns, last_turn = self._turns, self.steps - 3
        waits = longest_waits(self.splits)
        # What is being found in this step, and what was before.
        found = {1: History(m, step[1], agrees[1], last_turn + 1 + waits[1], name="found_1")}
        starts = {**turns, 1: 0}
        for n, own in self.splits.items():
            turn = turns[n]
            split = splits[n][2 + turn]
            both_parts = [
                (split == place)
                & found[n - b][turn - starts[n - b] + b]
                & found[b][turn - starts[b]]
                for place, b in enumerate(own)
            ]
            finding = Signal(name=f"finding_{n}")
            agreed = History(m, step[n], agrees[n], turn, name=f"agreed_{n}")[turn]
            m.d.comb += finding.eq(agreed & any_of(both_parts))
            depth = last_turn - turn + 1 + waits[n]
            found[n] = History(m, step[n], finding, depth, name=f"found_{n}")
        return {n: history[last_turn + 1 - starts[n]] for n, history in found.items()}
