"""The whole tokenizer and the whole decoder, each as one component."""

from typing import Unpack

from ..golden.errors import TokrtlError
from ..golden.spec import Spec
from .config import LIMITS, Build, Limits
from .decoder.core import Detokenizer, detokenizer
from .packing.store import ROM
from .pipeline import encoder_stages
from .refusals import refuse_for_tokenizer, refuse_hardware_options
from .spans.layout import sideband_of
from .stage import Row


class Core(Row):
    """Tokenizes packets of UTF-8 into packets of ids.

    Parameters
        spec: the tokenizer, from `tokrtl.load_spec`.
        count_only: it sends the number of a document's ids, and not the ids.
        limits: its limits on text, named as the options of `tokrtl.generate`.

    Members
        i: a stream of `data` (8 bits), `keep`, `last` and `user` (8).
        o: a stream of `data` (32 bits), `keep`, `last` and `user` (16, or with offsets 80).
        The fields mean what the AXI4-Stream ports of the same names mean; `keep` is one bit.

    Timing
        Up to a byte a clock, and one clock for the end of each document.

    For lanes, loaded tables and the options that add ports, see `tokrtl.VerilogCore`.
    """

    def __init__(self, spec: Spec, *, count_only: bool = False, **limits: Unpack[Limits]) -> None:
        refuse_hardware_options(limits, allowed=LIMITS, taker="Core")
        refuse_for_tokenizer({"count_only": count_only}, spec)
        stages = encoder_stages(spec, limits, ROM, Build(count_only=count_only))
        super().__init__(stages, sideband=sideband_of(spec))


class Decoder(Detokenizer):
    """Turns packets of ids into packets of valid UTF-8.

    Parameters
        spec: the tokenizer, from `tokrtl.load_spec`.
        byte_run: its limit, as the option of `tokrtl.generate`.

    Members
        i: a stream of `data` (32 bits), `keep`, `last` and `user` (8).
        o: a stream of `data` (8 bits), `keep`, `last` and `user` (16).
        The fields mean what the ports of `NAME_decoder` mean; `keep` is one bit.

    Timing
        One byte a clock.
    """

    def __init__(self, spec: Spec, **limits: Unpack[Limits]) -> None:
        refuse_hardware_options(limits, allowed=LIMITS, taker="Decoder")
        if spec.read_decoding is None:
            raise TokrtlError("a decoder needs a spec from tokrtl.load_spec")
        blueprint = detokenizer(spec.read_decoding(), limits)
        super().__init__(*blueprint.args, **blueprint.kwargs)
