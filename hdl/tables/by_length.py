"""Finds every token that ends at each symbol. `packing.by_length` explains the tables.

For each length, a hash of the latest symbols leads to a slot. Two tests then settle whether the
text is really that slot's token. The slot *agrees* if the parts that its word names are in just the
slots to which the text led. Its token is *found* if it agrees, and both of those parts were found.
"""

from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..lib.bits import any_of, select
from ..lib.history import History, stepped
from ..lib.registers import own_register
from ..lib.streams import delay
from ..packing.by_length import PackedLength, PackedLengths, Splits, longest_waits
from ..packing.contents import contents_in
from .slots import SlotReader

HASH_CLOCKS = 2
"""From a symbol to the hashes that end with it."""
HASHES_A_COPY = 8
"""The registers of the hash that share one copy of their enable."""
AGREEING_STEPS = 2
"""From a slot's word to whether it agrees."""
PROOFS_A_STEP = 2
"""A token is proved by its right part, and that by its own. So many such links fit in a clock."""


def _turns(splits: Splits) -> dict[int, int]:
    """For each length, the steps from when its slot agrees to when it can be found.

    A token's right part ends at the same symbol, so long tokens take their turns after short ones.
    """
    links = {1: 0}

    def links_to_parts(length: int, right_length: int) -> int:
        # The left part ended some steps ago, and so has had more time.
        head_start = PROOFS_A_STEP * (right_length - 1)
        return max(links[right_length] + 1, links[length - right_length] - head_start)

    turns = {1: 0}
    for length, right_lengths in splits.items():
        links[length] = max(links_to_parts(length, right) for right in right_lengths)
        turns[length] = (links[length] - 1) // PROOFS_A_STEP
    return turns


def _as_parts(left_slot: Value, right_slot: Value, width: int) -> Value:
    """Two slots, as the field `parts` of a word has them."""
    gap = Const(0, width - len(left_slot) - len(right_slot))
    return Cat(left_slot, gap, right_slot[::-1])


def _match_layout(*, slot: int, split: int = 0, value: int = 0) -> data.StructLayout:
    return data.StructLayout({"found": 1, "slot": slot, "split": split, "value": value})


class _Enables(NamedTuple):
    """Copies of the bit that says there is a step, so that each can lie near its loads.

    Each bit of a slot meets only the same bit of other slots, so slots are not placed by length.
    """

    of_length: dict[int, Value]
    of_slots: Value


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
        self.splits = {table.length: table.splits for table in packed.lengths}
        self._turns = _turns(self.splits)
        self._waits = longest_waits(self.splits)
        self._readers: dict[int, SlotReader] = {}
        matches = {"of_length_1": Out(_match_layout(slot=packed.symbol_bits))}
        for table in packed.lengths:
            length, word = table.length, table.word
            self._readers[length] = SlotReader(f"{name}{length}", table.slots, table.words)
            layout = _match_layout(
                slot=table.slots.slot_bits, split=word["split"].width, value=word["value"].width
            )
            matches[f"of_length_{length}"] = Out(layout)

        self._reading_clocks = max((reader.latency for reader in self._readers.values()), default=0)
        self.clocks = HASH_CLOCKS + self._reading_clocks
        self.steps = AGREEING_STEPS + max(self._turns.values()) + 1
        self.latency = self.clocks + self.steps
        super().__init__(
            {
                "step": In(1),
                "symbol": In(packed.symbol_bits),
                "is_symbol": In(1),
                "joins": In(1),
                "steps_next": Out(1),
                **matches,
            }
        )

    def of_length(self, length: int) -> data.View:
        return getattr(self, f"of_length_{length}")

    def elaborate(self, platform: object) -> Module:
        m = Module()
        enables = self._copy_enables(m, platform)
        slots_now, words = self._read_tables(m, platform)

        # Each of these is by length. A slot waits for the right parts that may follow it.
        slots: dict[int, History] = {}
        splits: dict[int, History] = {}
        for length, slot in slots_now.items():
            depth = max(self._waits[length], self.steps)
            slots[length] = History(m, enables.of_slots, slot, depth, name=f"slot_{length}")
            m.d.comb += self.of_length(length).slot.eq(slots[length][self.steps])
        for length, word in words.items():
            step, match = enables.of_length[length], self.of_length(length)
            splits[length] = History(m, step, word.split, self.steps, name=f"split_{length}")
            values = History(m, step, word.value, self.steps, name=f"value_{length}")
            m.d.comb += match.split.eq(splits[length][self.steps])
            m.d.comb += match.value.eq(values[self.steps])

        agrees = self._compare(m, enables, slots, words)
        self._prove(m, enables, agrees, splits)
        return m

    def _copy_enables(self, m: Module, platform: object) -> _Enables:
        """They are high in the clock in which a step's words leave the tables."""
        m.d.comb += self.steps_next.eq(
            delay(m, self.step, self.clocks - 1, name="step", reset=True)
        )

        def copy(name: str) -> Signal:
            return own_register(m, platform, self.steps_next, name=name)

        of_length = {length: copy(f"step_{length}") for length in self._turns}
        return _Enables(of_length, of_slots=copy("step_of_slots"))

    def _hashes(self, m: Module, platform: object) -> list[Value]:
        """That of the latest symbol, that of the latest two, and so on, `HASH_CLOCKS` later."""
        text_hash = self._packed.text_hash
        mixed = Cat((self.symbol & mask).xor() for mask in text_hash.masks)
        of_symbol = delay(m, mixed, name="added")
        hashes: list[Value] = []
        for earlier in range(text_hash.window):
            if earlier % HASHES_A_COPY == 0:
                step = own_register(m, platform, self.step, name=f"hashing_{earlier}")
            of_earlier = text_hash.moved_on(hashes[-1])[: text_hash.bits] if earlier else 0
            hashes.append(stepped(m, step, of_symbol ^ of_earlier, name=f"hash_{earlier + 1}"))
        return hashes

    def _read_tables(
        self, m: Module, platform: object
    ) -> tuple[dict[int, Value], dict[int, data.View]]:
        """The slot for each length and its word, `clocks` after the symbol."""
        hashes = self._hashes(m, platform)
        slots = {1: delay(m, self.symbol, self.clocks, name="symbol")}
        words = {}
        for table in self._packed.lengths:
            reader = self._readers[table.length]
            hash_ = hashes[min(table.length, len(hashes)) - 1]  # a longer token has that of its end
            slots[table.length], word = reader.read(m, platform, hash_, self._reading_clocks)
            words[table.length] = table.word(word)
        return slots, words

    def _inside_piece(self, m: Module, step: Value) -> Signal:
        """A step after the words: bit n says that the last n + 1 symbols are in one piece."""
        is_symbol = delay(m, self.is_symbol, self.clocks, name="in_piece")
        joins = delay(m, self.joins, self.clocks, name="in_piece")
        inside = Signal(self._packed.longest, reset_less=True)
        with m.If(step):
            m.d.sync += inside.eq(Cat(is_symbol, Mux(joins, inside, 0)))
        return inside

    def _compare(
        self, m: Module, enables: _Enables, slots: dict[int, History], words: dict[int, data.View]
    ) -> dict[int, Value]:
        """For each length, whether its slot agrees, `AGREEING_STEPS` after its word."""

        def slot_of(length: int, *, symbols_ago: int) -> Value:
            return slots[length][symbols_ago]

        def parts_in_text(table: PackedLength, right_length: int) -> Value:
            left = slot_of(table.length - right_length, symbols_ago=right_length)
            right = slot_of(right_length, symbols_ago=0)
            return _as_parts(left, right, table.word["parts"].width)

        inside = self._inside_piece(m, enables.of_length[1])
        agrees = {1: stepped(m, enables.of_length[1], inside[0], name="agrees_1")}
        for table in self._packed.lengths:
            length = table.length
            word, step = words[length], enables.of_length[length]
            by_split = [parts_in_text(table, right_length) for right_length in table.splits]
            seen = stepped(m, enables.of_slots, select(word.split, by_split), name=f"seen_{length}")
            named = stepped(m, step, word.parts, name=f"named_{length}")
            is_in_one_piece = inside[length - 1]
            agrees[length] = stepped(
                m, step, (seen == named) & is_in_one_piece, name=f"agrees_{length}"
            )
        return agrees

    def _prove(
        self, m: Module, enables: _Enables, agrees: dict[int, Value], splits: dict[int, History]
    ) -> None:
        """Says for each length, in its turn, whether its token is found."""
        turns = self._turns
        found: dict[int, History] = {}

        def keep(length: int, is_found: Value) -> None:
            to_output = self.steps - AGREEING_STEPS - turns[length]
            step, depth = enables.of_length[length], to_output + self._waits[length]
            found[length] = History(m, step, is_found, depth, name=f"found_{length}")
            m.d.comb += self.of_length(length).found.eq(found[length][to_output])

        def has_both_parts(length: int, right_length: int) -> Value:
            def was_found(part_length: int, *, symbols_ago: int) -> Value:
                turns_since = turns[length] - turns[part_length]
                return found[part_length][turns_since + symbols_ago]

            has_left = was_found(length - right_length, symbols_ago=right_length)
            return has_left & was_found(right_length, symbols_ago=0)

        keep(1, agrees[1])
        for length, right_lengths in self.splits.items():
            step, turn = enables.of_length[length], turns[length]
            agreed = History(m, step, agrees[length], turn, name=f"agreed_{length}")[turn]
            split = splits[length][AGREEING_STEPS + turn]
            proofs = [
                (split == number) & has_both_parts(length, right_length)
                for number, right_length in enumerate(right_lengths)
            ]
            is_found = Signal(name=f"finding_{length}")
            m.d.comb += is_found.eq(agreed & any_of(proofs))
            keep(length, is_found)
