"""What happens to a piece before it is cut and merged."""

from amaranth import Const, Module, Mux, Signal
from amaranth.lib import data

from ....golden.spec import ID_BITS, Bpe
from ...items import NO_SIDEBAND, Kind, is_text
from ...lib.annotate import after_text, ends_piece, looked_up, with_next
from ...lib.draft import Draft
from ...lib.streams import skid_into
from ...lib.structs import changed
from ...packing.bpe import DroppedSymbols, pack_characters
from ...packing.merges import Merges
from ...packing.paged import CodeTable
from ...packing.store import Store
from ...packing.trie import PackedMatches, pack_matches
from ...spans.layout import has_spans, since_first
from ...spans.starts import StartsAhead
from ...stage import Blueprint, Blueprints, Stage
from ...tables.paged import code_table
from ...tables.trie import LongestMatch
from ..lacking_bytes import UnspelledCharacters, pack_spelled_bytes
from ..unknowns import UnknownIds, byte_fallback, unknown_id
from .cutter import Dropper


class WholePieces(Stage):
    """Replaces each piece that is one of `tokens` by its id. Timing: one item a clock."""

    own_clocks = 9

    def __init__(self, tokens: PackedMatches, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        self._matches = LongestMatch(tokens, in_pieces=True)
        super().__init__(tokens, sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        matches = self._matches
        i = matches.annotate(m, self.i)
        i = with_next(m, i, "last", ends_piece(i.p.item))
        item = i.p.item
        draft = Draft(m, self.o, matches.longest)
        moves = i.valid & draft.room
        m.d.comb += i.ready.eq(draft.room)
        held = Signal(matches.match, reset_less=True)
        starts = item.first | ~after_text(m, item, moves)
        match = matches.match(Mux(starts, i.p.match, held))
        token = changed(m, item, value=match.value, kind=Kind.ID, first=0, origin=0)
        if has_spans(self._sideband):
            span = since_first(m, item.sideband, moves, is_first=starts)
            token = changed(m, token, sideband=span)
        with m.If(moves):
            m.d.sync += [held.eq(match), held.length.eq(Mux(match.length, match.length - 1, 0))]
            with m.If(is_text(item) & (match.length == 1) & i.p.last):
                draft.end_with(draft.final, token, final=True)
            with m.Elif(is_text(item) & (match.length > 1)):
                draft.append(item)
            with m.Else():
                draft.append(item, final=True)
        return m


class CharacterSymbols(Stage):
    """Numbers the known characters. Others become symbol 0, or items of the kind `UNKNOWN`.

    Timing
        One item a clock.
    """

    def __init__(
        self, symbols: CodeTable, *, keeps_unknowns: bool, sideband: data.Layout = NO_SIDEBAND
    ) -> None:
        self._symbols, self._keeps_unknowns = code_table(symbols), keeps_unknowns
        super().__init__(symbols, sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = looked_up(m, self.i, "symbol", self._symbols), skid_into(m, self.o)
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid), o.p.eq(i.p.item)]
        stays_unknown = i.p.symbol == 0 if self._keeps_unknowns else Const(0)
        with m.If(is_text(i.p.item) & stays_unknown):
            m.d.comb += o.p.kind.eq(Kind.UNKNOWN)
        with m.Elif(is_text(i.p.item)):
            m.d.comb += o.p.value.eq(i.p.symbol)
        return m


def front_steps(model: Bpe, merges: Merges, store: Store, style: str) -> Blueprints:
    """`style` is that of the offsets, if there are any."""
    stages = {}
    missed = merges.missed if model.whole_pieces else {}
    if store.has("whole", bool(missed)):
        stages["whole"] = Blueprint(
            WholePieces, pack_matches(store, "whole", [missed], value=ID_BITS)
        )
    if not model.of_bytes:
        keeps = model.byte_ids is not None or model.unknown is not None
        symbols = pack_characters(store, "characters", merges)
        stages["characters"] = Blueprint(CharacterSymbols, symbols, keeps_unknowns=keeps)
    if model.byte_ids is not None and model.lacks_bytes:
        spelled = pack_spelled_bytes(store, model.byte_ids)
        id_ = None if model.unknown is None else unknown_id(model.unknown, store)
        stages["unspelled"] = Blueprint(
            UnspelledCharacters, spelled, id_, fuses=model.fuses_unknowns
        )
    if model.byte_ids is not None:
        stages |= byte_fallback(model.byte_ids, Kind.UNKNOWN, store, style)
    elif model.unknown is not None:
        unknown = unknown_id(model.unknown, store)
        stages["unknowns"] = Blueprint(
            UnknownIds, unknown, Kind.UNKNOWN, fuses=model.fuses_unknowns
        )
    return stages


def dropping_steps(dropped: DroppedSymbols, style: str) -> Blueprints:
    """The last of the front, where the engine cannot drop symbols itself."""
    stages = {"dropper": Blueprint(Dropper, dropped, flags=style == "characters")}
    return stages | {"ahead": Blueprint(StartsAhead)} if style else stages
