"""The whole tokenizer: the stages that a spec needs, in a row."""

from itertools import pairwise
from typing import Any

from amaranth import Module
from amaranth.lib import wiring

from ..golden.spec import Spec
from .added import AddedTokens
from .bpe.engine import PIECE_LOOKAHEAD, MergeEngine
from .items import BYTE_BEAT, ID_BEAT, stage_members
from .packets import Packets
from .splitter import Splitter
from .stage import Stage
from .symbols import ByteSymbols
from .utf8 import Utf8Decoder


class Core(wiring.Component):
    """Tokenizes packets of UTF-8 into packets of ids.

    Parameters
        spec: the tokenizer, from `tokrtl.load_spec`.
        piece_lookahead: see `MergeEngine`.

    Members
        i: a stream of `data` (8 bits), `keep`, `last` and `user` (8).
        o: a stream of `data` (32 bits), `keep`, `last` and `user` (16).
        The fields mean what the AXI4-Stream ports of the same names mean; `keep` is one bit.

    Timing
        Up to a byte a clock, and one clock for the end of each document.
    """

    def __init__(self, spec: Spec, *, piece_lookahead: int = PIECE_LOOKAHEAD) -> None:
        stages: dict[str, Stage] = {"utf8": Utf8Decoder()}
        for name, tokens in spec.added_passes().items():
            stages[name] = AddedTokens(tokens)
        if spec.pattern is not None:
            stages["split"] = Splitter(spec.pattern)
        stages["symbols"] = ByteSymbols()
        stages["bpe"] = MergeEngine(spec, piece_lookahead=piece_lookahead)
        stages["packets"] = Packets()
        self._stages = stages
        super().__init__(stage_members(BYTE_BEAT, ID_BEAT))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for name, stage in self._stages.items():
            m.submodules[name] = stage
        stages = list(self._stages.values())
        wiring.connect(m, wiring.flipped(self.i), stages[0].i)
        for before, after in pairwise(stages):
            wiring.connect(m, before.o, after.i)
        wiring.connect(m, stages[-1].o, wiring.flipped(self.o))
        return m


def stages_of(core: Core) -> dict[str, Stage]:
    """A core's stages by name, in order. They are no part of its public face."""
    return core._stages
