"""Replaces each code point by any number of others, from a table."""

from collections import Counter
from collections.abc import Mapping

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream

from ...golden.errors import UnsupportedError
from ...golden.spec import ID_BITS
from ...golden.unicode import LEADS, SYLLABLES, TAILS, VOWELS, syllable_parts
from ..items import NO_SIDEBAND, Kind, is_text
from ..lib.annotate import looked_up
from ..lib.bits import select
from ..lib.streams import delay, new_stream, registered, skid_into
from ..lib.structs import pack, struct
from ..packing.sparse import pack_dense
from ..packing.store import ROM, Store
from ..spans.layout import has_takes
from ..stage import Blueprint, Stage
from ..tables.paged import code_rom
from ..tables.sparse import sparse_table
from ..tables.table import Table

Codes = tuple[int, ...]
CodeMap = Mapping[int, Codes]

MAX_EXPANSION = 256

# A rule is a row of words, each of which makes one code point from its operand, or none.
OFFSET, LITERAL, NOTHING, JAMO = range(4)
WORD = data.StructLayout({"operand": ID_BITS, "action": 2})
SYLLABLE = data.StructLayout({"lead": 5, "vowel": 5, "tail": 5})


def code_map(table: Mapping[int, str]) -> CodeMap:
    return {code: tuple(map(ord, new)) for code, new in table.items()}


def check_expansion(table: CodeMap) -> CodeMap:
    if any(len(new) > MAX_EXPANSION for new in table.values()):
        raise UnsupportedError(f"replacing one character by over {MAX_EXPANSION}")
    return table


def _word(action: int, operand: int = 0) -> int:
    return int(pack(WORD, operand=operand % (1 << ID_BITS), action=action))


def _rules(table: CodeMap) -> dict[int, Codes]:
    """Writes each replacement in the way that most others can share."""
    by_formula = all(table.get(code) == new for code, new in code_map(syllable_parts()).items())
    offsets = Counter(new[0] - code for code, new in table.items() if len(new) == 1)
    literals = Counter(new[0] for new in table.values() if len(new) == 1)

    def word(code: int, new: int) -> int:
        relative = new == code or offsets[new - code] > max(1, literals[new])
        return _word(OFFSET, new - code) if relative else _word(LITERAL, new)

    jamo = tuple(_word(JAMO, part) for part in range(3))
    return {
        code: jamo
        if by_formula and code in SYLLABLES
        else tuple(word(code, one) for one in new) or (_word(NOTHING),)
        for code, new in sorted(table.items())
    }


class Syllables(Table):
    """The numbers of a Hangul syllable's jamo, by long division."""

    def __init__(self) -> None:
        self.contents = []
        self.latency = 11
        super().__init__(ID_BITS, SYLLABLE.size, 1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rest = delay(m, (self.request.p[0] - SYLLABLES.start)[:14], name="index")
        quotients = Cat()
        tails = len(TAILS) + 1
        steps = [size << bit for size in (len(VOWELS) * tails, tails) for bit in (4, 3, 2, 1, 0)]
        for step in steps:
            fits = rest >= step
            rest = delay(m, Mux(fits, rest - step, rest)[: step.bit_length()], name="rest")
            quotients = delay(m, Cat(fits, quotients), name="quotients")
        self.answer(m, [struct(SYLLABLE, lead=quotients[5:], vowel=quotients[:5], tail=rest)])
        return m


class Mapper(Stage):
    """Applies `table`. Of the code points that replace one, only the first starts a piece.

    Parameters
        aligns_as_charsmap: the mark of origin goes where Precompiled in `tokenizers` puts it. It
        passes over deleted text, and covers one output only of an item that has `first`.

    Timing
        One clock for each item out, and for each one deleted.
    """

    own_clocks = 7

    def __init__(
        self,
        name: str,
        table: CodeMap,
        *,
        aligns_as_charsmap: bool = False,
        store: Store = ROM,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._aligns_as_charsmap = aligns_as_charsmap
        rules = _rules(check_expansion(table))
        words = [_word(OFFSET)]
        starts: dict[Codes, int] = {(words[0],): 0}
        for rule in dict.fromkeys(rules.values()):
            if starts.setdefault(rule, len(words)) == len(words):
                words += rule
        more = range(max(map(len, starts)))
        self._rule = data.StructLayout({"more": more, "start": range(max(2, len(words)))})
        places = {
            code: pack(self._rule, more=len(rule) - 1, start=starts[rule])
            for code, rule in rules.items()
        }
        self._rules = code_rom(store, f"{name}_rules", places)
        self._words = sparse_table(pack_dense(store, f"{name}_words", words, width=WORD.size))
        self._syllables = Syllables() if _word(JAMO) in words else None
        super().__init__(self._rules, self._words, sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i = looked_up(m, self.i, "rule", self._rules, shape=self._rule)
        if self._syllables:
            i = looked_up(m, i, "syllable", self._syllables, shape=SYLLABLE)
        steps = self._expand(m, i)
        i = looked_up(m, steps, "word", self._words, key=steps.p.address, shape=WORD)
        o = skid_into(m, self.o)

        item, word = i.p.item, i.p.word
        is_jamo = word.action == JAMO
        nothing = (word.action == NOTHING) | is_jamo & word.operand[1] & (i.p.jamo == 0)
        firsts = [LEADS.start, VOWELS.start, TAILS.start - 1]
        start = Mux(is_jamo, select(word.operand[:2], firsts), word.operand)
        added = Mux(word.action == OFFSET, item.value, Mux(is_jamo, i.p.jamo, 0))
        m.d.comb += [
            i.ready.eq(o.ready),
            o.valid.eq(i.valid & ~nothing),
            o.p.eq(item),
            o.p.value.eq(start + added),
        ]
        if has_takes(self._sideband):
            with m.If(nothing & (item.sideband.takes != 0)):  # a gap, for `Realigned`
                m.d.comb += [o.valid.eq(i.valid), o.p.kind.eq(Kind.UNKNOWN)]
        if self._aligns_as_charsmap:
            owed = Signal()
            with m.If(i.valid & i.ready):
                m.d.sync += owed.eq(nothing & (owed | item.origin) | owed & ~i.p.last & ~item.first)
            with m.If(is_text(item)):
                m.d.comb += [o.p.first.eq(0), o.p.origin.eq(item.origin | owed)]
        return m

    def _expand(self, m: Module, i: stream.Interface) -> stream.Interface:
        """A stream with each item once for every word of its rule."""
        layout = {"item": self._item, "address": self._words.key_bits, "jamo": 5, "last": 1}
        o = new_stream(data.StructLayout(layout), "steps")
        rule = self._rule(Mux(is_text(i.p.item), i.p.rule, 0))
        done = Signal.like(rule.more)
        m.d.comb += [
            o.valid.eq(i.valid),
            o.p.item.eq(i.p.item),
            o.p.address.eq(rule.start + done),
            o.p.last.eq(done == rule.more),
            i.ready.eq(o.ready & o.p.last),
        ]
        with m.If(done != 0):
            m.d.comb += o.p.item.first.eq(0)
            if self._aligns_as_charsmap:
                m.d.comb += o.p.item.origin.eq(i.p.item.origin & ~i.p.item.first)
        if has_takes(self._sideband):  # each takes one while there are any, and the last the rest
            takes = i.p.item.sideband.takes
            share = Mux(done < takes, Mux(o.p.last, takes - done, 1), 0)
            m.d.comb += o.p.item.sideband.takes.eq(share)
        if self._syllables:
            m.d.comb += o.p.jamo.eq(
                select(done[:2], [i.p.syllable[name] for name in ("lead", "vowel", "tail")])
            )
        with m.If(o.valid & o.ready):
            m.d.sync += done.eq(Mux(o.p.last, 0, done + 1))
        return registered(m, o, "expanded")


def mapper(
    name: str, table: CodeMap, store: Store = ROM, *, aligns_as_charsmap: bool = False
) -> Blueprint:
    in_order = dict(sorted(check_expansion(table).items()))
    return Blueprint(
        Mapper, name, in_order, aligns_as_charsmap=aligns_as_charsmap, store=store.for_stages
    )
