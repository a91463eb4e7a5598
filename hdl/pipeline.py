"""Which stages an encoder needs, and with what tables. No logic is made here."""

from collections.abc import Callable, Sequence

from amaranth.lib import data

from ..golden.errors import unknown_step
from ..golden.spec import (
    AddedToken,
    Bpe,
    Bytes,
    Greedy,
    Map,
    MarkPlaces,
    Prefix,
    Spec,
    Split,
    Unigram,
    WordPiece,
)
from .chat.wrapper import chat_stages
from .config import Build, Limits
from .lanes.lanes import in_lanes
from .limits import with_defaults
from .models.bpe.engine import merge_engine
from .models.bpe.small import small_engine
from .models.bpe.steady.engine import steady_engine
from .models.greedy import greedy_matcher
from .models.unigram.scorer import UnigramSteps, scorer_steps
from .models.unknowns import lacking_ids
from .models.wordpiece import wordpiece_matcher
from .output.counts import Counts, Tally
from .output.own_end import own_end_dropper
from .output.packets import Packets
from .output.pad import padder
from .output.rows import row_sideband
from .output.template import template_filler
from .output.truncate import truncator
from .output.windows import window_cutter
from .packing.store import Store
from .packing.template import template_sizes
from .spans.layout import sideband_of
from .spans.runs import SpaceChecker
from .spans.starts import ModelWithSpans, StartsBack, WordMarker
from .spans.trimmer import offset_trimmer
from .stage import Blueprint, Blueprints, Row
from .text.added import added_tokens
from .text.affixes import PlaceMarker, Prefixer
from .text.codes import code_finder
from .text.escapes import JsonUnescaper
from .text.mapper import code_map, mapper
from .text.normalizer.normalizer import normalizer
from .text.splitter.automaton import Automaton, compile_split
from .text.splitter.stages import splitter
from .text.symbols import ByteSymbols
from .text.utf8 import Utf8Decoder


def encoder_stages(spec: Spec, limits: Limits, store: Store, build: Build) -> Blueprints:
    """Those that depend on the vocabulary keep their tables in `store`; the others have ROMs."""
    stages = _text_stages(spec, limits, store, build)
    tallies = _tallies(spec, build)
    if tallies:
        stages["tally"] = Blueprint(Tally)
    if build.has_lanes:
        stages = {"lanes": in_lanes(stages, spec, build, store, tallies=tallies)}
    if spec.truncation and spec.stride is not None:
        hold = with_defaults(limits)["window_hold"]
        stages["windows"] = window_cutter(spec, spec.truncation, store, window_hold=hold)
    elif spec.truncation:
        stages["truncate"] = truncator(spec, spec.truncation, store)
    if spec.trims_offsets:
        stages["trim_offsets"] = offset_trimmer(spec, store)
    if (end := spec.template.own_end) is not None:
        stages["own_end"] = own_end_dropper(end, store)
    if build.count_only:
        counts = Blueprint(Counts, template_sizes(spec), pairs=spec.pairs, tallied=tallies)
        return stages | {"packets": counts}
    if spec.has_template:
        stages["template"] = template_filler(spec, store)
    if spec.padding:
        longest = spec.truncation.max_length if spec.truncation else 0
        stages["pad"] = padder(spec.padding, spec.padding.length or longest, store)
    return stages | {"packets": Blueprint(Packets, after_template=spec.has_template)}


def _tallies(spec: Spec, build: Build) -> bool:
    needs_ids = spec.truncation or spec.template.ends_once
    return bool(build.lanes > 1 and build.count_only and not (needs_ids or build.word_cache))


def encoder_sideband(spec: Spec, build: Build) -> data.StructLayout:
    has_rows = build.sends_rows and not _tallies(spec, build)
    return row_sideband(build.row_ids) if has_rows else sideband_of(spec)


def _text_stages(spec: Spec, asked: Limits, store: Store, build: Build) -> Blueprints:
    """From bytes to the model's ids."""
    limits = with_defaults(asked)
    is_chat = spec.chat is not None
    stages = {"utf8": Blueprint(Utf8Decoder, takes_messages=is_chat)}
    if spec.unescapes:
        stages["unescape"] = Blueprint(JsonUnescaper)
    if spec.unescapes and spec.trims_offsets:
        steps = {"escapes": stages["unescape"], "spaces": Blueprint(SpaceChecker)}
        stages["unescape"] = Blueprint(Row, steps)
    if spec.chat:
        stages |= chat_stages(spec.chat, store, space_run=limits["space_run"])

    def add_tokens(name: str, tokens: Sequence[AddedToken]) -> None:
        if store.has(name, bool(tokens)):
            spans = "trimmed" if spec.trims_offsets else "joined" if spec.offsets else ""
            stages[name] = added_tokens(
                name, tokens, store, space_run=limits["space_run"], guards=is_chat, spans=spans
            )

    add_tokens("added_raw", spec.raw_tokens)
    if spec.codes:
        stages["codes"] = code_finder(spec.codes, store, lookahead=limits["split_lookahead"])
    if spec.normalizer:
        stages["normalizer"] = normalizer(spec, asked, store)
    add_tokens("added", spec.normalized_tokens)
    can_occur = _add_pre_tokenizer(stages, spec, limits["split_lookahead"], store, build)
    stages[spec.model_name] = _model(spec, limits, store, build, can_occur)
    if spec.offsets:
        steps = {"words": Blueprint(WordMarker, spec.alignment.word_mark)}
        steps["model"] = stages[spec.model_name]
        if isinstance(spec.model, Bpe):
            steps["back"] = Blueprint(StartsBack)
        stages[spec.model_name] = Blueprint(ModelWithSpans, steps)
    if spec.lacking_id is not None:
        stages["lacking"] = lacking_ids(spec.lacking_id, store)
    return stages


def _style_of(spec: Spec) -> str:
    return spec.alignment.style if spec.offsets else ""


def _model(
    spec: Spec, limits: dict[str, int], store: Store, build: Build, can_occur: Callable[[str], bool]
) -> Blueprint:
    lookahead, style = limits["piece_lookahead"], _style_of(spec)
    match model := spec.model:
        case Bpe() if build.is_small:
            return small_engine(model, store, lookahead=lookahead, style=style)
        case Bpe() if build.is_steady:
            highest = spec.highest_id()
            return steady_engine(model, store, lookahead=lookahead, highest_id=highest, style=style)
        case Bpe():
            return merge_engine(
                model,
                store,
                lookahead=lookahead,
                lanes=build.lanes,
                style=style,
                positions=build.fragment_length,
            )
        case WordPiece():
            return wordpiece_matcher(model, store, can_occur, lookahead=lookahead)
        case Greedy():
            return greedy_matcher(model, store, is_small=build.is_small or build.uses_flash)
        case Unigram():
            steps = scorer_steps(
                model, store, limits, spec.highest_id(), keeps_rate=build.is_steady, style=style
            )
            return Blueprint(UnigramSteps, steps)
    raise unknown_step(model)


def _add_pre_tokenizer(
    stages: Blueprints, spec: Spec, lookahead: int, store: Store, build: Build
) -> Callable[[str], bool]:
    """Gives a test of whether a piece could then hold a text."""
    is_split = False
    starters: set[str] = set()
    for name, step in spec.pre_tokenizer_stages().items():
        if isinstance(step, Split):
            machine = compile_split(step)
            stages[name] = splitter(
                name,
                machine,
                store,
                refines=is_split,
                lookahead=lookahead,
                keeps_rate=build.is_steady,
            )
            is_split = True
            starters |= machine.always_first() if isinstance(machine, Automaton) else set()
        else:
            stages[name] = _respelling(name, step, store, _style_of(spec))
            starters.clear()
    return lambda text: starters.isdisjoint(text[1:])


def _respelling(
    name: str, step: Map | Prefix | Bytes | MarkPlaces, store: Store, style: str
) -> Blueprint:
    match step:
        case Map(table):
            return mapper(name, code_map(table), store)
        case Prefix(text, unless_present, only_at_origin):
            return Blueprint(
                Prefixer, ord(text), unless_present=unless_present, only_at_origin=only_at_origin
            )
        case Bytes():
            return Blueprint(ByteSymbols, style=style)
        case MarkPlaces():
            return Blueprint(PlaceMarker, step)
    raise unknown_step(step)
