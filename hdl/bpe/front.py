"""What happens to a piece before it is cut and merged."""

from collections.abc import Mapping
from typing import Any

from amaranth import Module, Mux, Signal

from ...golden.spec import ID_BITS, Bpe
from ..draft import Draft, changed
from ..fields import after_text, ends_piece, looked_up, with_next
from ..items import Kind, is_text
from ..paged import code_table
from ..stage import Stage
from ..store import Store
from ..streams import skid_into
from ..symbols import ByteSymbols
from ..trie import LongestMatch
from ..unknowns import ByteIds, UnknownIds
from .merges import Merges


class WholePieces(Stage):
    """Replaces each piece that is one of `tokens` by its id. Timing: one item a clock."""

    def __init__(self, tokens: Mapping[str, int], store: Store) -> None:
        self._matches = LongestMatch("whole", [tokens], store, value=ID_BITS, in_pieces=True)
        super().__init__(self._matches)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        matches = self._matches
        i = looked_up(m, self.i, "match", matches, key=self.i.p, shape=matches.match)
        i = with_next(m, i, "last", ends_piece(i.p.item))
        item = i.p.item
        draft = Draft(m, self.o, matches.longest)
        moves = i.valid & draft.room
        m.d.comb += i.ready.eq(draft.room)
        held = Signal(matches.match, reset_less=True)
        match = matches.match(Mux(item.first | ~after_text(m, item, moves), i.p.match, held))
        token = changed(m, item, value=match.value, kind=Kind.ID, first=0, origin=0)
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

    def __init__(self, merges: Merges, store: Store, *, keeps_unknowns: bool) -> None:
        self._keeps_unknowns = keeps_unknowns
        numbers = {ord(symbol): n for n, symbol in enumerate(merges.symbols) if symbol}
        self._symbols = code_table("characters", numbers, store, merges.sizes.symbol_bits)
        super().__init__(self._symbols)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = looked_up(m, self.i, "symbol", self._symbols), skid_into(m, self.o)
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid), o.p.eq(i.p.item)]
        with m.If(is_text(i.p.item) & (i.p.symbol == 0) & self._keeps_unknowns):
            m.d.comb += o.p.kind.eq(Kind.UNKNOWN)
        with m.Elif(is_text(i.p.item)):
            m.d.comb += o.p.value.eq(i.p.symbol)
        return m


def front_stages(model: Bpe, merges: Merges, store: Store) -> dict[str, Stage]:
    stages: dict[str, Stage] = {}
    missed = merges.missed if model.whole_pieces else {}
    if store.has("whole", bool(missed)):
        stages["whole"] = WholePieces(missed, store)
    if not model.of_bytes:
        keeps = model.byte_ids is not None or model.unknown is not None
        stages["characters"] = CharacterSymbols(merges, store, keeps_unknowns=keeps)
    if model.byte_ids is not None:
        stages["bytes"] = ByteSymbols(Kind.UNKNOWN)
        stages["byte_ids"] = ByteIds(model.byte_ids, Kind.UNKNOWN, store)
    elif model.unknown is not None:
        stages["unknowns"] = UnknownIds(
            model.unknown, Kind.UNKNOWN, store, fuses=model.fuses_unknowns
        )
    return stages
