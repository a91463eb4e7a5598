"""The two steps of the normal forms that need context: putting marks in order, and composing."""

from collections import defaultdict
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring

from ....golden.spec import ID_BITS
from ....golden.unicode import compositions, mark_order
from ...items import NO_SIDEBAND, is_text
from ...lib.annotate import looked_up
from ...lib.draft import Draft
from ...lib.streams import Reservoir, delay, registered, skid_into
from ...lib.structs import changed
from ...limits import flagged
from ...packing.double_array import lay_out, pack_double_array
from ...packing.store import ROM, Store
from ...spans.layout import has_takes
from ...stage import Stage
from ...tables.double_array import DoubleArray
from ...tables.paged import code_rom

BARRIER = (1 << ID_BITS) - 1
"""Stands for a deleted character that still keeps the marks on its two sides apart."""


def _places(tables: str) -> dict[int, int]:
    return {ord(mark): place for mark, place in mark_order(tables).items()}


class MarkSorter(Stage):
    """Sorts by insertion, in a line of `mark_run` registers, and drops each `BARRIER`.

    Timing
        One item a clock, and two for a mark that follows another.

    Limits
        A mark can pass `mark_run` - 1 others.
    """

    own_clocks = 38

    def __init__(
        self,
        name: str,
        tables: str,
        *,
        mark_run: int,
        store: Store = ROM,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._size = mark_run
        self._places = code_rom(store, f"{name}_places", _places(tables))
        super().__init__(self._places, sideband=sideband, limits=["mark_run"])

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i = registered(m, looked_up(m, self.i, "place", self._places), "placed")
        m.submodules.sorted = out = Reservoir(self._item, 1)
        wiring.connect(m, out.o, skid_into(m, self.o))
        line = [Signal(self._item, name=f"item_{n}", reset_less=True) for n in range(self._size)]
        places = [
            Signal.like(i.p.place, name=f"place_{n}", reset_less=True) for n in range(len(line))
        ]
        valid = Signal(self._size)
        origins = Signal(self._size, reset_less=True)

        # One clock decides which items stay, and the next moves the others. Between runs, gaps may
        # enter the line and push its last items out.
        in_run = Signal()
        shift = Signal()
        is_mark = i.valid & is_text(i.p.item) & (i.p.place != 0)
        decides = out.room & Mux(in_run, i.valid & ~(is_mark & shift), 1)
        m.d.comb += i.ready.eq(decides)
        m.d.sync += shift.eq(decides)
        with m.If(decides):
            m.d.sync += in_run.eq(is_mark)
        marks = Signal(self._size)  # the items of the run that is open
        passes = Cat(is_mark & in_run & marks[n] & (p > i.p.place) for n, p in enumerate(places))
        too_many = delay(m, passes[-1], name="too_many")
        stays = delay(m, Cat(passes[:-1], Const(0, 1)), name="stays")
        item, place = delay(m, i.p.item, name="new"), delay(m, i.p.place, name="new_place")
        arrives = delay(m, i.valid, name="arrives")
        new = flagged(m, item, shift & arrives, too_many)
        with m.If(shift):
            m.d.sync += [
                valid.eq(Cat(arrives & ((item.value != BARRIER) | ~is_text(item)), valid)),
                origins.eq(Cat(new.origin, origins)),
                marks.eq(Mux(in_run, Cat(1, marks), 0)),
            ]
            for n in range(self._size):
                takes_new = stays[n - 1] if n else 1
                with m.If(~stays[n]):
                    m.d.sync += line[n].eq(Mux(takes_new, new, line[n - 1]))
                    m.d.sync += places[n].eq(Mux(takes_new, place, places[n - 1]))
        m.d.comb += [out.i.valid.eq(shift & valid[-1]), out.i.p.eq(line[-1])]
        m.d.comb += out.i.p.origin.eq(origins[-1])
        return m


class Composer(Stage):
    """Keeps a starter and the marks after it in a draft, and rewrites the starter as it composes.

    The pairs are a double array of differences, so all Hangul syllables share the map of tails.

    Timing
        One item a clock, and four for one that might compose.

    Limits
        A character can compose across `mark_run` others.
    """

    own_clocks = 12

    def __init__(
        self,
        name: str,
        tables: str,
        *,
        mark_run: int,
        store: Store = ROM,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._mark_run = mark_run
        seconds = sorted({ord(pair[1]) for pair in compositions(tables)})
        letters = {code: number for number, code in enumerate(seconds, 1)}
        composed: dict[int, dict[int, int]] = defaultdict(dict)
        for pair, result in compositions(tables).items():
            composed[ord(pair[0])][letters[ord(pair[1])]] = ord(result)

        def follows(first: int) -> tuple[Any, ...]:
            """All that a starter may become, which is equal for starters that can share a base."""
            results = sorted(composed.get(first, {}).items())
            return tuple((letter, (code - first, follows(code))) for letter, code in results)

        trees = {first: follows(first) for first in composed}
        placed, slots = lay_out([dict(tree) for tree in trees.values()])
        bases = dict(zip(trees.values(), placed, strict=True))
        pairs = {
            slot: {
                "letter": letter,
                "difference": step % (1 << ID_BITS),
                "base": bases.get(rest, 0),
            }
            for slot, (letter, (step, rest)) in slots.items()
        }
        widths = {"difference": ID_BITS, "base": max(placed).bit_length()}
        self._pairs = DoubleArray(pack_double_array(store, f"{name}_pairs", pairs, widths))
        simple = trees.keys() - set(map(ord, compositions(tables).values()))
        self._bases = code_rom(
            store, f"{name}_bases", {code: bases[trees[code]] for code in simple}
        )
        self._letters = code_rom(store, f"{name}_letters", letters)
        self._places = code_rom(store, f"{name}_places", _places(tables))
        super().__init__(
            self._pairs,
            self._bases,
            self._letters,
            self._places,
            sideband=sideband,
            limits=["mark_run"],
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i = looked_up(m, self.i, "base", self._bases)
        i = looked_up(m, i, "letter", self._letters)
        i = registered(m, looked_up(m, i, "place", self._places), "classified")
        item = i.p.item
        is_mark = is_text(item) & (i.p.place != 0)
        draft = Draft(m, self.o, self._mark_run + 1)
        starter = Signal(self._item, reset_less=True)
        base = Signal.like(i.p.base)
        between = Signal(range(self._mark_run + 1), reset_less=True)
        last_place = Signal.like(i.p.place, reset_less=True)
        spilled = Signal(reset_less=True)

        reaches = (last_place == 0) | (last_place < i.p.place)
        asks = is_text(item) & (base != 0) & (i.p.letter != 0) & reaches
        found, _, pair = self._pairs.find(m, base, i.p.letter)
        waited = Signal(range(self._pairs.latency + 1))
        answered = waited == self._pairs.latency
        m.d.comb += i.ready.eq(draft.room & (~asks | answered))
        moves = i.valid & i.ready
        with m.If(moves):
            m.d.sync += waited.eq(0)
        with m.Elif(i.valid & ~answered):
            m.d.sync += waited.eq(waited + 1)

        composes = asks & found
        plain = flagged(m, item, moves, composes & spilled)
        grown = changed(m, starter, value=starter.value + pair.difference)
        if has_takes(self._sideband):
            grown = changed(m, grown, sideband=starter.sideband.takes + item.sideband.takes)
        with m.If(moves & composes):
            m.d.sync += [starter.eq(grown), base.eq(pair.base)]
            with m.If(~spilled):
                draft.put(draft.final, grown)
        with m.Elif(moves & is_mark):
            draft.append(plain)
            m.d.sync += [last_place.eq(i.p.place), between.eq(between + 1)]
            with m.If((base == 0) | spilled | (between == self._mark_run)):
                m.d.sync += [draft.final.eq(draft.tail + 1), spilled.eq(1)]
        with m.Elif(moves):
            draft.append(plain)
            m.d.sync += [
                draft.final.eq(Mux(is_text(item), draft.tail, draft.tail + 1)),
                starter.eq(item),
                base.eq(Mux(is_text(item), i.p.base, 0)),
                last_place.eq(0),
                between.eq(0),
                spilled.eq(0),
            ]
        return m
