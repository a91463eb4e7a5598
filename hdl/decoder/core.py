"""The whole decoder."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring

from ...golden.decoding import Decoding
from ..items import BYTE_BEAT_OUT, ID_BEAT_IN
from ..limits import Limits, with_defaults
from ..stage import Stage
from ..store import ROM, Store
from .repair import Repair
from .spell import Speller
from .table import token_table


class Decoder(Stage):
    """Turns packets of ids into packets of valid UTF-8, each ended by a beat with no byte.

    Timing
        One byte a clock. An id's first character leaves within 16 clocks, if it is whole and need
        not wait for the end of a run of byte tokens.
    """

    def __init__(self, rules: Decoding, limits: Limits, store: Store = ROM) -> None:
        self._speller = Speller(token_table(rules), store)
        byte_run = with_defaults(limits)["byte_run"]
        self._repair = Repair(rules, latency=self._speller.latency, byte_run=byte_run)
        super().__init__(
            self._speller,
            i=ID_BEAT_IN,
            o=BYTE_BEAT_OUT,
            limits=["byte_run"] * (rules.joining == "runs"),
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.speller = speller = self._speller
        m.submodules.repair = repair = self._repair
        wiring.connect(m, wiring.flipped(self.i), speller.i)
        wiring.connect(m, speller.o, repair.i)
        m.d.comb += speller.room.eq(repair.room)
        wiring.connect(m, repair.o, wiring.flipped(self.o))
        return m
