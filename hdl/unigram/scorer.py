"""The Unigram scorer: its parts in a row."""

from typing import Any, Unpack

from amaranth import Cat, Module, Signal
from amaranth.lib import data

from ...golden.errors import TokrtlError
from ...golden.spec import ID_BITS, Spec, Unigram
from ...golden.unicode import CODE_POINTS
from ..fields import ends_piece, looked_up, with_next
from ..items import OPTIONS, Kind, is_text
from ..limits import Limits, flagged, with_defaults
from ..mapper import Mapper, code_map
from ..stage import Row, Stage
from ..store import ROM, Store
from ..streams import registered, skid_into
from ..symbols import ByteSymbols
from ..traceback import Traceback
from ..unknowns import ByteIds, UnknownAsText, UnknownIds
from .viterbi import Viterbi


class UnigramScorer(Row):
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
        super().__init__(scorer_stages(spec.model, ROM, with_defaults(limits), spec.highest_id()))


def scorer_stages(
    model: Unigram, store: Store, limits: dict[str, int], highest_id: int
) -> dict[str, Stage]:
    stages: dict[str, Stage] = {"path": BestPath(model, store, limits, highest_id)}
    if model.byte_ids is None:
        return stages | {"fuse": UnknownIds(model.unknown, Kind.TEXT, store, fuses=True)}
    for text in (text for text, id_ in model.ids.items() if id_ == model.unknown):
        stages["as_text"] = UnknownAsText(model.unknown, CODE_POINTS, store)
        stages["spell"] = Mapper("unigram_unknown", code_map({CODE_POINTS: text}))
    return stages | {"bytes": ByteSymbols(), "byte_ids": ByteIds(model.byte_ids, Kind.TEXT, store)}


class BestPath(Stage):
    """Replaces text by the ids of its best path. An unknown character stays text.

    Any item that starts a piece, or is one, leaves with `first`.
    """

    def __init__(
        self, model: Unigram, store: Store, limits: dict[str, int], highest_id: int
    ) -> None:
        # What waits in the traceback is an id, a status, or for byte fallback a code point.
        self._value_bits = (
            ID_BITS if model.byte_ids else max(8, store.bits("unigram_path", "id", highest_id))
        )
        self._lookahead = limits["path_lookahead"]
        self._viterbi = Viterbi(model, store, piece_length=limits["piece_length"])
        bounded = ["piece_length"] * (model.rebase_past is None)
        super().__init__(self._viterbi, limits=["path_lookahead", *bounded])

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        viterbi = self._viterbi
        i = with_next(m, self.i, "last", ends_piece(self.i.p))
        key = Cat(i.p.item, i.p.last | ~is_text(i.p.item))
        i = registered(m, looked_up(m, i, "best", viterbi, key=key, shape=viterbi.best), "scored")
        token = data.StructLayout(
            {"value": self._value_bits, "kind": Kind, "options": OPTIONS, "last": 1}
        )
        m.submodules.traceback = traceback = Traceback(
            token, longest=viterbi.longest, lookahead=self._lookahead
        )

        item, best, step = i.p.item, i.p.best, traceback.i.p
        last = i.p.last | ~is_text(item)
        passed = is_text(item) & (best.overflow | traceback.cut & ~last)
        m.d.comb += [
            traceback.i.valid.eq(i.valid),
            i.ready.eq(traceback.i.ready),
            step.token.value.eq(flagged(m, item, i.valid & i.ready, passed).value),
            step.token.kind.eq(item.kind),
            step.token.options.eq(item.options),
            step.token.last.eq(last),
            step.length.eq(best.length),
            step.last.eq(last),
        ]
        with m.If(is_text(item) & ~best.unknown):
            m.d.comb += [step.token.kind.eq(Kind.ID), step.token.value.eq(best.id)]

        o, found = skid_into(m, self.o), traceback.o
        starts = Signal(init=1)
        with m.If(found.valid & found.ready):
            m.d.sync += starts.eq(found.p.last)
        m.d.comb += [
            o.valid.eq(found.valid),
            o.p.value.eq(found.p.value),
            o.p.kind.eq(found.p.kind),
            o.p.first.eq(starts),
            o.p.options.eq(found.p.options),
            found.ready.eq(o.ready),
        ]
        return m
