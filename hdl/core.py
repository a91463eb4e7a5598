"""The whole tokenizer: the stages that a spec needs, in a row."""

from collections.abc import Callable, Sequence
from typing import Unpack

from ..golden.spec import AddedToken, Bpe, Map, Prefix, Spec, Split, WordPiece
from .added import AddedTokens
from .automaton import Automaton, compile_split
from .bpe.engine import Engine
from .bpe.small import SmallEngine
from .counts import Counts, Tally
from .items import BYTE_BEAT, ID_BEAT, text_beat
from .lanes.cuts import may_cut_at_spaces
from .lanes.lanes import Lanes
from .limits import Limits, with_defaults
from .mapper import Mapper, code_map
from .normalizer.plan import Normalizer
from .packets import Packets
from .pad import Padder
from .prefix import Prefixer
from .shell.options import Build
from .splitter import splitter
from .stage import Row, Stage
from .store import ROM, Store
from .symbols import ByteSymbols
from .template import TemplateFiller
from .truncate import truncator
from .unigram.scorer import scorer_stages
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
        super().__init__(_encoder_stages(spec, limits, ROM, Build()), i=BYTE_BEAT, o=ID_BEAT)


def encoder_of(spec: Spec, limits: Limits, store: Store, build: Build) -> Row:
    return Row(_encoder_stages(spec, limits, store, build), i=text_beat(build.bus_bytes), o=ID_BEAT)


def _encoder_stages(spec: Spec, limits: Limits, store: Store, build: Build) -> dict[str, Stage]:
    """Those that depend on the vocabulary keep their tables in `store`; the others have ROMs."""
    stages = _text_stages(spec, limits, store, build)
    tallies = build.lanes > 1 and build.count_only and not spec.truncation
    if build.lanes > 1:
        stages |= {"tally": Tally()} if tallies else {}
        lanes = Lanes(stages, build, store, may_cut=may_cut_at_spaces(spec), tallies=tallies)
        stages = {"lanes": lanes}
    if spec.truncation:
        stages["truncate"] = truncator(spec, spec.truncation)
    if build.count_only:
        return stages | {"packets": Counts(spec, tallied=tallies)}
    if spec.has_template:
        stages["template"] = TemplateFiller(spec, store)
    if spec.padding:
        longest = spec.truncation.max_length if spec.truncation else 0
        stages["pad"] = Padder(spec.padding, spec.padding.length or longest, store)
    return stages | {"packets": Packets(after_template=spec.has_template)}


def _text_stages(spec: Spec, given: Limits, store: Store, build: Build) -> dict[str, Stage]:
    """From bytes to the model's ids."""
    limits = with_defaults(given)
    stages: dict[str, Stage] = {"utf8": Utf8Decoder()}

    def add_tokens(name: str, tokens: Sequence[AddedToken]) -> None:
        if store.has(name, bool(tokens)):
            stages[name] = AddedTokens(name, tokens, store, space_run=limits["space_run"])

    add_tokens("added_raw", spec.raw_tokens)
    if spec.normalizer:
        stages["normalizer"] = Normalizer(spec, **given)
    add_tokens("added", spec.normalized_tokens)
    can_occur = _add_pre_tokenizer(stages, spec, limits["split_lookahead"])
    lookahead = limits["piece_lookahead"]
    if isinstance(spec.model, Bpe) and build.is_small:
        stages["bpe"] = SmallEngine(spec.model, store, lookahead=lookahead)
    elif isinstance(spec.model, Bpe):
        stages["bpe"] = Engine(spec.model, store, lookahead=lookahead, in_lane=build.lanes > 1)
    elif isinstance(spec.model, WordPiece):
        stages["wordpiece"] = WordPieceMatcher(spec.model, store, can_occur)
    else:
        stages["unigram"] = Row(scorer_stages(spec.model, store, limits, spec.highest_id()))
    return stages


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


def stages_of(core: Row) -> dict[str, Stage]:
    """A core's stages by name, in order. They are no part of its public face."""
    return dict(core._stages)
