"""The whole decoder."""

from amaranth import Module
from amaranth.lib import data, wiring

from ...golden.decoding import Decoding, Prompt, Trim
from ..config import Limits
from ..items import BYTE_BEAT_OUT, ID_BEAT_IN, NO_SIDEBAND
from ..limits import with_defaults
from ..packing.decoder import PackedTexts, pack_stop_ids, pack_texts
from ..packing.store import ROM, Store
from ..packing.words import Constants
from ..stage import Blueprint, Stage, connect_in_a_row
from .repair import Repair
from .rewrite import rewriter
from .spell import Speller


class Detokenizer(Stage):
    """Turns packets of ids into packets of valid UTF-8, each ended by a beat with no byte.

    Timing
        One byte a clock. An id's first character leaves within 16 clocks, if it is whole and need
        not wait for the end of a run of byte tokens, and there is no `rewriter`.
    """

    own_clocks = 4

    def __init__(
        self,
        texts: PackedTexts,
        *,
        joining: str,
        trim: Trim,
        byte_run: int,
        returns_to_start: bool = False,
        restarts: bool = False,
        stop_ids: Constants | None = None,
        prompt: Prompt | None = None,
        rewriter: Blueprint | None = None,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._speller = Speller(
            texts,
            returns_to_start=returns_to_start,
            restarts=restarts,
            stop_ids=stop_ids,
            prompt=prompt,
        )
        self._rewriter = rewriter.build() if rewriter else None
        self._repair = Repair(joining, trim, latency=self._speller.latency, byte_run=byte_run)
        limits = ["byte_run"] if joining == "runs" else []
        parts = (texts, stop_ids, self._rewriter)
        super().__init__(*parts, sideband=sideband, i=ID_BEAT_IN, o=BYTE_BEAT_OUT, limits=limits)

    @property
    def latency(self) -> int:
        spelling = self._speller.latency + self._speller.entry_latency + self.own_clocks
        return int(spelling + (self._rewriter.latency if self._rewriter else 0))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.speller = speller = self._speller
        m.submodules.repair = repair = self._repair
        wiring.connect(m, wiring.flipped(self.i), speller.i)
        wiring.connect(m, speller.o, repair.i)
        m.d.comb += speller.room.eq(repair.room)
        later = {"rewriter": self._rewriter} if self._rewriter else {}
        wiring.connect(m, connect_in_a_row(m, repair.o, later), wiring.flipped(self.o))
        return m


def detokenizer(rules: Decoding, limits: Limits, store: Store = ROM) -> Blueprint:
    texts, byte_run = pack_texts(store, "decoder", rules), with_defaults(limits)["byte_run"]
    stop_ids = pack_stop_ids(store, "stop_ids", rules) if rules.stop_ids else None
    return Blueprint(
        Detokenizer,
        texts,
        joining=rules.joining,
        trim=rules.trim,
        byte_run=byte_run,
        returns_to_start=rules.returns_to_start,
        restarts=bool(rules.restarting),
        stop_ids=stop_ids,
        prompt=rules.prompt,
        rewriter=rewriter(rules.text_steps, limits, store) if rules.text_steps else None,
    )
