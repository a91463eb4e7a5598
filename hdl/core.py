"""The whole tokenizer, as one component."""

from typing import Unpack

from ..golden.spec import Spec
from .config import Build, Limits
from .packing.store import ROM
from .pipeline import encoder_stages
from .stage import Row


class Core(Row):
    """Tokenizes packets of UTF-8 into packets of ids.

    Parameters
        spec: the tokenizer, from `tokrtl.load_spec`.
        limits: its limits on text, named as the options of `tokrtl.generate`.

    Members
        i: a stream of `data` (8 bits), `keep`, `last` and `user` (8).
        o: a stream of `data` (32 bits), `keep`, `last` and `user` (16).
        The fields mean what the AXI4-Stream ports of the same names mean; `keep` is one bit.

    Timing
        Up to a byte a clock, and one clock for the end of each document.
    """

    def __init__(self, spec: Spec, **limits: Unpack[Limits]) -> None:
        super().__init__(encoder_stages(spec, limits, ROM, Build()))
