"""The Unigram scorer: its parts in a row."""

from typing import Unpack

from amaranth import Module, Signal
from amaranth.lib import data

from ....golden.errors import TokrtlError
from ....golden.spec import ID_BITS, Spec, Unigram
from ....golden.unicode import CODE_POINTS
from ...config import Limits
from ...items import NO_SIDEBAND, Kind, carried, carrying, is_text
from ...lib.annotate import ends_piece, looked_up, with_next
from ...lib.streams import registered, skid_into
from ...lib.structs import struct
from ...lib.traceback import Traceback
from ...limits import flagged, with_defaults
from ...packing.store import ROM, Store
from ...packing.trie import pack_matches
from ...packing.unigram import PackedUnigram, pack_unigram
from ...packing.words import pack_constants
from ...spans.runs import SharedRuns
from ...spans.starts import StartsAhead, StartsBack
from ...stage import Blueprint, Blueprints, Row, Stage
from ...tables.trie import character_of
from ...text.mapper import code_map, mapper
from ..bpe.front import WholePieces
from ..lacking_bytes import UnspelledRuns, pack_spelled_bytes
from ..unknowns import UnknownAsText, UnknownIds, byte_fallback, unknown_id
from .finders import QUESTION
from .viterbi import Viterbi


class UnigramSteps(Row):
    """Replaces each piece by the ids of the tokens whose scores have the greatest sum."""


class UnigramScorer(UnigramSteps):
    """Finds the tokens of each piece whose scores have the greatest sum, as the reference does.

    Parameters
        spec: a Unigram tokenizer, from `tokrtl.load_spec`.
        path_lookahead, piece_length: see Limits.

    Members
        i, o: streams of items, with a `value`, a `kind` and a `first` flag. Kind 0 is a code point
        of a piece, and `first` starts a piece. Kind 1 is an id. Kind 2 ends a document, and its
        value is the status. Code points become ids; the other items pass through in order, and end
        any piece.

    Timing
        One item a clock, or with byte fallback one id a clock if those are more.

    Limits
        The ids are exact if no token depends on more than the `path_lookahead` characters of its
        piece that follow its start, and no piece has over `piece_length`. Otherwise they are exact,
        or bit 1 of the status is set. SentencePiece's sums have no limit on length.
    """

    def __init__(self, spec: Spec, **limits: Unpack[Limits]) -> None:
        if not isinstance(spec.model, Unigram):
            raise TokrtlError(f"the Unigram scorer cannot run a {spec.model_name} model")
        super().__init__(scorer_steps(spec.model, ROM, with_defaults(limits), spec.highest_id()))


def scorer_steps(
    model: Unigram,
    store: Store,
    limits: dict[str, int],
    highest_id: int,
    *,
    keeps_rate: bool = False,
    style: str = "",
) -> Blueprints:
    """`style` is that of the offsets, if there are any."""
    # What waits in the traceback is an id, a status, or a code point if a later step reads that.
    has_runs = model.runs is not None and store.has("unknown_runs", bool(model.runs))
    if model.byte_ids or has_runs:
        value_bits = ID_BITS
    else:
        value_bits = max(8, store.bits("unigram_path", "id", highest_id))
    tokens = pack_unigram(store, "unigram", model, piece_length=limits["piece_length"])
    lookahead = limits["path_lookahead"]
    path = Blueprint(
        BestPath, tokens, value_bits=value_bits, lookahead=lookahead, keeps_rate=keeps_rate
    )
    stages = {"path": path}
    if style:
        stages = {"ahead": Blueprint(StartsAhead), "path": path, "back": Blueprint(StartsBack)}
    if has_runs:
        runs = pack_matches(store, "unknown_runs", [model.runs or {}], value=ID_BITS)
        stages["known_runs"] = Blueprint(WholePieces, runs)
    spares_ids = model.runs is not None
    if model.byte_ids is None:
        unknown = unknown_id(model.unknown, store)
        return stages | {
            "fuse": Blueprint(UnknownIds, unknown, Kind.TEXT, fuses=True, spares_ids=spares_ids)
        }
    for text in (t for t, id_ in model.ids.items() if id_ == model.unknown and not spares_ids):
        stages["as_text"] = Blueprint(UnknownAsText, unknown_id(model.unknown, store), CODE_POINTS)
        stages["spell"] = mapper("unigram_unknown", code_map({CODE_POINTS: text}), store)
    if model.lacks_bytes:
        spelled = pack_spelled_bytes(store, model.byte_ids)
        id_ = pack_constants(store, "unspelled_id", [model.unknown], ID_BITS)
        stages["unspelled"] = Blueprint(UnspelledRuns, spelled, id_, lookahead=lookahead)
    if style == "characters":
        stages["runs"] = Blueprint(SharedRuns, span_run=limits["span_run"])
    return stages | byte_fallback(model.byte_ids, Kind.TEXT, store, style)


class BestPath(Stage):
    """Replaces text by the ids of its best path. An unknown character stays text.

    Any item that starts a piece, or is one, leaves with `first`.
    """

    own_clocks = 18

    def __init__(
        self,
        tokens: PackedUnigram,
        *,
        value_bits: int,
        lookahead: int,
        keeps_rate: bool,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._value_bits, self._lookahead, self._keeps_rate = value_bits, lookahead, keeps_rate
        self._viterbi = Viterbi(tokens)
        limits = ["path_lookahead"]
        if tokens.rebase_past is None:
            limits.append("piece_length")
        super().__init__(tokens, sideband=sideband, limits=limits)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        viterbi = self._viterbi
        i = with_next(m, self.i, "last", ends_piece(self.i.p))
        key = struct(QUESTION, character=character_of(i.p.item), last=i.p.last | ~is_text(i.p.item))
        i = registered(m, looked_up(m, i, "best", viterbi, key=key, shape=viterbi.best), "scored")
        token = carrying(self._sideband, value=self._value_bits, kind=Kind, last=1)
        m.submodules.traceback = traceback = Traceback(
            token, longest=viterbi.longest, lookahead=self._lookahead, keeps_rate=self._keeps_rate
        )

        item, best, step = i.p.item, i.p.best, traceback.i.p
        last = i.p.last | ~is_text(item)
        passed = is_text(item) & (best.overflow | traceback.cut & ~last)
        value = flagged(m, item, i.valid & i.ready, passed).value
        m.d.comb += [
            traceback.i.valid.eq(i.valid),
            i.ready.eq(traceback.i.ready),
            step.token.eq(struct(token, value=value, kind=item.kind, last=last, **carried(item))),
            step.length.eq(best.length),
            step.last.eq(last),
        ]
        with m.If(is_text(item) & ~best.unknown):
            m.d.comb += [step.token.kind.eq(Kind.ID), step.token.value.eq(best.id)]

        o, found = skid_into(m, self.o), traceback.o
        starts = Signal(init=1)
        with m.If(found.valid & found.ready):
            m.d.sync += starts.eq(found.p.last)
        sent = struct(
            self._item, value=found.p.value, kind=found.p.kind, first=starts, **carried(found.p)
        )
        m.d.comb += [o.valid.eq(found.valid), o.p.eq(sent), found.ready.eq(o.ready)]
        return m
