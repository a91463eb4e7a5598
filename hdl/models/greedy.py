"""The longest token, again and again, where every symbol is a token: RWKV's World, and ByT5."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data

from ...golden.spec import Greedy
from ..items import NO_SIDEBAND, Kind, is_text
from ..lib.annotate import with_fields
from ..lib.streams import skid_into
from ..lib.structs import changed
from ..packing.greedy import pack_greedy, pack_walked_trie
from ..packing.store import Store
from ..packing.trie import PackedMatches
from ..spans.layout import has_spans, since_first
from ..stage import Blueprint, Stage
from ..tables.trie import LongestMatch
from .walker import TrieWalker


class GreedyMatcher(Stage):
    """Hops from match to match. A token leaves with its last symbol.

    Timing
        One item a clock, whatever the text. A symbol waits until as many later ones have come as
        the longest token has, or its text ends.
    """

    own_clocks = 5

    def __init__(self, tokens: PackedMatches, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        self._matches = LongestMatch(tokens, in_pieces=True)
        super().__init__(tokens, sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i = self._matches.annotate(m, self.i)
        i = with_fields(m, i, is_single=i.p.match.length == 1)
        o, item, match = skid_into(m, self.o), i.p.item, i.p.match
        moves = i.valid & i.ready

        is_inside = Signal()  # of a token that began with an earlier symbol
        left = Signal.like(match.length, reset_less=True)  # of its symbols, with the one before
        held_id = Signal.like(match.value, reset_less=True)
        ends_token = Mux(is_inside, left == 2, i.p.is_single)
        id_ = Mux(is_inside, held_id, match.value)
        with m.If(moves):
            m.d.sync += [
                is_inside.eq(is_text(item) & ~ends_token),
                left.eq(Mux(is_inside, left - 1, match.length)),
                held_id.eq(id_),
            ]

        token = changed(m, item, value=id_, kind=Kind.ID, first=0, origin=0)
        if has_spans(self._sideband):
            span = since_first(m, item.sideband, moves, is_first=~is_inside)
            token = changed(m, token, sideband=span)
        m.d.comb += [
            i.ready.eq(o.ready),
            o.valid.eq(i.valid & (ends_token | ~is_text(item))),
            o.p.eq(Mux(is_text(item), token, item)),
        ]
        return m


def greedy_matcher(model: Greedy, store: Store, *, is_small: bool) -> Blueprint:
    """The small one has the logic of one level of a trie, and the other that of every level."""
    if is_small:
        return Blueprint(TrieWalker, pack_walked_trie(store, "greedy", model))
    return Blueprint(GreedyMatcher, pack_greedy(store, "greedy", model))
