"""The steady engine: its parts in a row."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring

from .....golden.spec import Bpe
from ....items import NO_SIDEBAND, STATUS_BITS, Kind, carried, carrying, is_text
from ....lib.annotate import after_text
from ....lib.history import History
from ....lib.registers import own_register
from ....lib.streams import delay
from ....lib.structs import changed, struct
from ....lib.traceback import Traceback
from ....limits import flagged
from ....packing.bpe import PackedIds, pack_dropped, pack_ids
from ....packing.merges import number_merges
from ....packing.steady import PackedSteady, pack_steady, usual_moment
from ....packing.store import Store
from ....stage import Blueprint, Blueprints, Stage, build_all, connect_in_a_row
from ....tables.by_length import MatchesByLength
from ....tables.table import Table
from ....tables.words import read_constants, word_table
from ..front import dropping_steps, front_steps
from .spine import STEPS, Spine


class SteadyEngine(Stage):
    """Byte-pair encodes pieces of any length. No answer from a memory leads to another read.

    `MatchesByLength` finds the tokens that end at each symbol, `Spine` picks the last token of the
    text so far, and `Traceback` follows those backward.

    Parameters
        front: the stages before it. value_bits: enough for an id or a status.

    Timing
        A symbol a clock, whatever the text.

    Limits
        The ids are exact if no token depends on more than the `lookahead` symbols of its piece that
        follow its start. Otherwise they are exact, or bit 1 of the status is set.
    """

    def __init__(
        self,
        front: Blueprints,
        tables: PackedSteady,
        ids: PackedIds,
        *,
        value_bits: int,
        lookahead: int,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._front, self._tables = build_all(front, sideband), tables
        self._matches = matches = MatchesByLength("tokens", tables.tokens)
        self._exceptions = [(n, word_table(words)) for n, words in tables.exceptions.items()]
        self._lookup_clocks = max((table.latency + 1 for _, table in self._exceptions), default=0)
        self._token = carrying(sideband, value=value_bits, kind=Kind)
        self._ids, self._listed_ids = ids, word_table(ids.listed)
        in_flight = matches.latency + self._lookup_clocks + STEPS + self._listed_ids.latency + 2
        self._traceback = Traceback(
            self._token,
            longest=max(2, tables.tokens.longest),
            lookahead=lookahead,
            keeps_rate=True,
            in_flight=in_flight,
        )
        self.own_clocks = in_flight + 10
        parts = (*self._front.values(), tables, ids)
        super().__init__(*parts, sideband=sideband, limits=["piece_lookahead"])

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.matches = matches = self._matches
        m.submodules.traceback = traceback = self._traceback
        i = connect_in_a_row(m, wiring.flipped(self.i), self._front)
        moves = i.valid & i.ready
        was_text, is_symbol = after_text(m, i.p, moves), moves & is_text(i.p)
        joins = is_symbol & was_text & ~i.p.first
        m.d.comb += [
            i.ready.eq(traceback.room),
            # Once a text has ended, idle clocks are steps too, and push its last symbols out.
            matches.step.eq(moves | ~was_text),
            matches.symbol.eq(i.p.value),
            matches.is_symbol.eq(is_symbol),
            matches.joins.eq(joins),
        ]
        spine = self._add_spine(m)

        # Items go beside their symbols, and meet their last tokens.
        clocks, steps = matches.clocks + self._lookup_clocks, matches.steps + STEPS
        step = own_register(m, platform, spine.steps_next, name="step")
        token = struct(self._token, value=i.p.value, kind=i.p.kind, **carried(i.p))
        item = History(m, step, delay(m, token, clocks, name="item"), steps, name="item")[steps]
        joined = History(m, step, delay(m, joins, clocks, name="joins"), steps, name="joins")
        are_items = Signal(steps)
        is_item = delay(m, moves, clocks, name="is_item", reset=True)
        with m.If(step):
            m.d.sync += are_items.eq(Cat(is_item, are_items))

        is_sent, is_last = step & are_items[-1], ~joined[steps - 1]
        self._trace_back(m, platform, is_sent, item, spine.last, is_last)
        return m

    def _trace_back(
        self,
        m: Module,
        platform: object,
        is_sent: Value,
        item: data.View,
        last: data.View,
        ends_piece: Value,
    ) -> None:
        """Gives each symbol the id of its `last` token, as `CodeIds` would, and sends the path."""
        m.submodules.ids = listed = self._listed_ids
        m.d.comb += listed.request.p[0].eq(last.code)
        [offset] = read_constants(m, platform, self._ids.offset)
        is_listed = is_text(item) & (last.code < self._ids.listed.depth)
        is_listed = delay(m, is_listed, listed.latency, name="is_listed")
        as_id = changed(m, item, value=last.code + offset, kind=Kind.ID)
        token = self._token(Mux(is_text(item), as_id, item))
        token = delay(m, token, listed.latency, name="token")
        token = changed(m, token, value=Mux(is_listed, listed.response.p[0], token.value))

        traceback, clocks = self._traceback, listed.latency + 1
        sent, found = traceback.i, traceback.o
        # What is not a symbol has no last token, and counts as one of length 1.
        length = delay(m, last.length | ~is_text(item), listed.latency, name="length")
        is_cut = traceback.cut & ~sent.p.last
        out = struct(self._item, value=found.p.value, kind=found.p.kind, **carried(found.p))
        m.d.comb += [
            traceback.next_length.eq(length),
            sent.valid.eq(delay(m, is_sent, clocks, name="is_sent", reset=True)),
            sent.p.token.eq(flagged(m, delay(m, token, name="sent"), sent.valid, is_cut)),
            sent.p.length.eq(delay(m, length, name="sent_length")),
            sent.p.last.eq(delay(m, ends_piece, clocks, name="ends_piece")),
            self.o.valid.eq(found.valid),
            self.o.p.eq(out),
            found.ready.eq(self.o.ready),
        ]

    def _add_spine(self, m: Module) -> Spine:
        """Gives it the matches, with the moments of those that are exceptions."""
        matches, tables, later = self._matches, self._tables, self._lookup_clocks
        tokens = {n: self._token_of_length(m, n) for n in (1, *matches.splits)}
        widths = {
            n: {name: len(field) for name, field in fields.items()} for n, fields in tokens.items()
        }
        m.submodules.spine = spine = Spine(
            matches.splits, widths, code_bits=tables.code_bits, place_bits=tables.place_bits
        )
        m.d.comb += spine.steps_next.eq(
            delay(m, matches.steps_next, later, name="steps", reset=True)
        )
        for n, fields in tokens.items():
            m.d.comb += spine.of_length(n).eq(struct(spine.of_length(n).shape(), **fields))
        return spine

    def _token_of_length(self, m: Module, length: int) -> dict[str, Value]:
        """Its fields for the `Spine`, `_lookup_clocks` after the match."""
        match, exceptions = self._matches.of_length(length), dict(self._exceptions)
        code, moments = match.slot, {"grows": Cat(), "needs": Cat()}
        if length > 1:
            value = self._tables.values[length](match.value)
            code = value.code
            if length in exceptions:
                moments = self._moments(m, length, exceptions[length], value)
        fields = {"found": match.found, "split": match.split, "code": code}
        return {
            name: delay(m, field, self._lookup_clocks, name=f"{name}_{length}")
            for name, field in fields.items()
        } | moments

    def _moments(self, m: Module, length: int, table: Table, value: data.View) -> dict[str, Value]:
        """Of the token with `value`, `_lookup_clocks` later."""
        m.submodules[f"exceptions{length}"] = table
        m.d.comb += table.request.p[0].eq(value.exception)
        read = delay(m, value, table.latency, name=f"value_{length}")
        row = self._tables.moments(table.response.p[0])
        usual = usual_moment(read.code, self._tables.place_bits)[: len(row.grows)]
        clocks = self._lookup_clocks - table.latency
        return {
            name: delay(m, Mux(read.exception, row[name], usual), clocks, name=f"{name}_{length}")
            for name in ("grows", "needs")
        }


def steady_engine(
    model: Bpe, store: Store, *, lookahead: int, highest_id: int, style: str = ""
) -> Blueprint:
    merges = number_merges(store, "merges", model)
    tables = pack_steady(store, "tokens", merges)
    front = front_steps(model, merges, store, style)
    front |= dropping_steps(pack_dropped(store, "dropped", merges), style)
    value_bits = max(STATUS_BITS, store.bits("tokens_path", "id", highest_id))
    ids = pack_ids(store, "ids", merges)
    return Blueprint(SteadyEngine, front, tables, ids, value_bits=value_bits, lookahead=lookahead)
