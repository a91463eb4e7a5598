"""The whole tokenizer: the stages that a spec needs, in a row."""

from collections.abc import Callable
from typing import Unpack

from ..golden.spec import Bpe, Map, Prefix, Spec, Split, WordPiece
from .added import AddedTokens
from .automaton import Automaton, compile_split
from .bpe.engine import MergeEngine
from .items import BYTE_BEAT, ID_BEAT
from .limits import Limits, with_defaults
from .mapper import Mapper, code_map
from .normalizer.plan import Normalizer
from .packets import Packets
from .pad import Padder
from .prefix import Prefixer
from .splitter import splitter
from .stage import Row, Stage
from .symbols import ByteSymbols
from .template import TemplateFiller
from .truncate import truncator
from .unigram.scorer import UnigramScorer
from .utf8 import Utf8Decoder
from .wordpiece import WordPieceMatcher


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
        space_run = with_defaults(limits)["space_run"]
        stages: dict[str, Stage] = {"utf8": Utf8Decoder()}
        if spec.raw_tokens:
            stages["added_raw"] = AddedTokens("added_raw", spec.raw_tokens, space_run=space_run)
        if spec.normalizer:
            stages["normalizer"] = Normalizer(spec, **limits)
        if spec.normalized_tokens:
            stages["added"] = AddedTokens("added", spec.normalized_tokens, space_run=space_run)
        can_occur = _add_pre_tokenizer(stages, spec, with_defaults(limits)["split_lookahead"])
        if isinstance(spec.model, Bpe):
            stages["bpe"] = MergeEngine(spec, **limits)
        elif isinstance(spec.model, WordPiece):
            stages["wordpiece"] = WordPieceMatcher(spec.model, can_occur)
        else:
            stages["unigram"] = UnigramScorer(spec, **limits)
        if spec.truncation:
            stages["truncate"] = truncator(spec, spec.truncation)
        if spec.has_template:
            stages["template"] = TemplateFiller(spec)
        if spec.padding:
            longest = spec.truncation.max_length if spec.truncation else 0
            stages["pad"] = Padder(spec.padding, spec.padding.length or longest)
        stages["packets"] = Packets(after_template=spec.has_template)
        super().__init__(stages, i=BYTE_BEAT, o=ID_BEAT)


def _add_pre_tokenizer(
    stages: dict[str, Stage], spec: Spec, lookahead: int
) -> Callable[[str], bool]:
    """Gives a test of whether a piece could then hold a text."""
    is_split = False
    starters: set[str] = set()
    for name, step in spec.pre_tokenizer_stages().items():
        if isinstance(step, Split):
            machine = compile_split(step)
            stages[name] = splitter(name, machine, refines=is_split, lookahead=lookahead)
            is_split = True
            starters |= machine.always_first() if isinstance(machine, Automaton) else set()
            continue
        starters.clear()
        if isinstance(step, Map):
            stages[name] = Mapper(name, code_map(step.table))
        elif isinstance(step, Prefix):
            stages[name] = Prefixer(
                ord(step.text),
                unless_present=step.unless_present,
                only_at_origin=step.only_at_origin,
            )
        else:
            stages[name] = ByteSymbols()
    return lambda text: starters.isdisjoint(text[1:])


def stages_of(core: Core) -> dict[str, Stage]:
    """A core's stages by name, in order. They are no part of its public face."""
    return dict(core._stages)
