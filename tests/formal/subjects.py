"""The small stages that are proved."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any
from unittest.mock import patch

from amaranth import Module, ResetInserter, Signal
from amaranth.lib import data, wiring

from formal.lanes import Arbitrated, Cached, Dealt, InRows
from tokrtl.golden import spec
from tokrtl.golden.chat.rules import EMPTY, SYSTEM, TEXT, USER, Chat, Move, Place, Trim, Turn
from tokrtl.golden.decoding import Decoding
from tokrtl.hdl.chat.wrapper import chat_stages
from tokrtl.hdl.decoder.core import detokenizer
from tokrtl.hdl.items import BYTE_BEAT, ID_BEAT, NO_SIDEBAND
from tokrtl.hdl.limits import with_defaults
from tokrtl.hdl.models.bpe.engine import merge_engine
from tokrtl.hdl.models.bpe.small import small_engine
from tokrtl.hdl.models.bpe.steady.engine import steady_engine
from tokrtl.hdl.models.greedy import greedy_matcher
from tokrtl.hdl.models.lacking_bytes import UnspelledCharacters, UnspelledRuns, pack_spelled_bytes
from tokrtl.hdl.models.unigram.scorer import scorer_steps
from tokrtl.hdl.models.unknowns import lacking_ids, unknown_id
from tokrtl.hdl.models.wordpiece import wordpiece_matcher
from tokrtl.hdl.output.own_end import own_end_dropper
from tokrtl.hdl.output.packets import Packets
from tokrtl.hdl.output.pad import padder
from tokrtl.hdl.output.template import template_filler
from tokrtl.hdl.output.truncate import truncator
from tokrtl.hdl.output.windows import window_cutter
from tokrtl.hdl.packing.store import ROM
from tokrtl.hdl.packing.unigram import pack_unigram
from tokrtl.hdl.shell.flows import FlowSeparator
from tokrtl.hdl.shell.guard import Guard, Packeting, marked, tagged
from tokrtl.hdl.shell.in_band import OptionsInBand, StatusInBand
from tokrtl.hdl.shell.widths import Narrower, Widener
from tokrtl.hdl.spans.layout import SPAN, SPAN_TO_TRIM
from tokrtl.hdl.spans.realigned import Realigned
from tokrtl.hdl.spans.runs import SharedRuns, Tiler
from tokrtl.hdl.spans.starts import StartsAhead, StartsBack, WordMarker
from tokrtl.hdl.spans.trimmer import offset_trimmer
from tokrtl.hdl.stage import Blueprint, Row, Stage
from tokrtl.hdl.text.added import added_tokens
from tokrtl.hdl.text.affixes import PlaceMarker, Prefixer, Suffixer
from tokrtl.hdl.text.codes import code_finder
from tokrtl.hdl.text.escapes import JsonUnescaper
from tokrtl.hdl.text.mapper import Mapper, code_map
from tokrtl.hdl.text.normalizer import marks
from tokrtl.hdl.text.normalizer.graphemes import ShortGraphemes
from tokrtl.hdl.text.normalizer.runs import RunReplacer, Stripper
from tokrtl.hdl.text.splitter.automaton import compile_split
from tokrtl.hdl.text.splitter.stages import splitter
from tokrtl.hdl.text.symbols import ByteSymbols
from tokrtl.hdl.text.utf8 import Utf8Decoder


@dataclass(frozen=True)
class Subject:
    make: Callable[[], Any]
    last: int
    """The clock by which all must have left."""
    text: str = ""
    """The characters that may come; with none, only ids do."""
    items: int = 4
    pauses: int = 2
    is_small: bool = False
    beats: tuple[dict[str, int], ...] = ()
    """For a stage that takes beats, those that may come, beside an empty last one."""
    ids: tuple[int, ...] = (8,)
    """The ids, or the headers of messages, that may come."""
    has_windows: bool = False
    may_end_early: bool = False
    """A packet out may end before its packet in."""


class Shelled(Stage):
    """The framing and the guard, around a core that sends each character as an id.

    A tag of 1 spoils the tables, whenever it comes.
    """

    def __init__(self):
        super().__init__(sideband=NO_SIDEBAND, i=marked(BYTE_BEAT, 1), o=tagged(ID_BEAT, 1))

    def elaborate(self, platform):
        m = Module()
        stages = {
            "utf8": Blueprint(Utf8Decoder),
            "packets": Blueprint(Packets, after_template=False),
        }
        spoiled, core = Signal(), Row(stages)
        m.submodules.core = ResetInserter(spoiled)(core)
        m.submodules.options = options = OptionsInBand(self.i.p.shape())
        m.submodules.guard = guard = Guard(BYTE_BEAT, ID_BEAT, tag_bits=1, packeting=Packeting())
        m.submodules.status = status = StatusInBand(self.o.p.shape())
        m.d.sync += spoiled.eq(spoiled | self.i.valid & self.i.p.tag.flow)
        m.d.comb += guard.usable.eq(~spoiled)
        for source, sink in (
            (wiring.flipped(self.i), options.i),
            (options.o, guard.i),
            (guard.to_core, core.i),
            (core.o, guard.from_core),
            (guard.o, status.i),
            (status.o, wiring.flipped(self.o)),
        ):
            wiring.connect(m, source, sink)
        return m


def _beat(words):
    fields = {"data": 8 * words, "keep": words, "last": 1, "user": 16}
    return tagged(data.StructLayout(fields), 1)


BLANK = ((32, 32),)
IDS = {"a": 1, "b": 2, "ab": 3, "aab": 4}
BPE = spec.Bpe(ids=IDS, pair_ranks={("a", "b"): 0, ("a", "ab"): 1})
WORDS = spec.WordPiece(ids=IDS | {"#b": 5}, prefix="#", unknown=0, longest_word=3)
UNIGRAM = spec.Unigram(
    ids={"a": 1, "ab": 2},
    scores={"a": -1.0, "ab": -2.0},
    unknown=0,
    unknown_score=-3.0,
    precision=24,
)
GREEDY = spec.Greedy(ids=IDS)
CODES = spec.LanguageCodes(ids={">><<": 5}, unknown=6)
A_IS_SPELLED = (pack_spelled_bytes(ROM, b"a"), unknown_id(0, ROM))
LIMITS = with_defaults({"path_lookahead": 2, "piece_length": 4})
FINISHED = spec.Spec(model=WORDS, template=spec.template_between([6], [7]))
TOKENS = [spec.AddedToken("ab", 9, special=True, lstrip=True, rstrip=True)]
SPELLING = Decoding(
    tokens={0: "a", 1: "bc", 2: "", 3: ""},
    special=frozenset({0}),
    joining="runs",
    byte_of={2: 0xC3, 3: 0xA9},
)


CHAT = Chat(
    moves=[{Turn(USER, True, content): Move((7, "u"), (9,), 0) for content in (TEXT, EMPTY)}, {}],
    trims={Place(0, USER, True): Trim(" ", " ")},
    triggers={"ab": frozenset({USER})},
    stop_token=None,
)


def of_chat(name):
    return chat_stages(CHAT, ROM, space_run=2)[name].build()


def beats(*words):
    return ({"keep": 0}, *({"data": word, "last": last} for word in words for last in (0, 1)))


def of_few_marks(stage):
    pairs, order = {"a\u0301": "á"}, {"\u0323": 1, "\u0301": 2}
    with patch.multiple(marks, compositions=lambda _: pairs, mark_order=lambda _: order):
        return stage("marks", "", mark_run=2)


def unigram_in_trie():
    """As in a core that loads its tables."""
    with patch.object(pack_unigram, "rom", pack_unigram.versions[-1]):
        return Row(scorer_steps(UNIGRAM, ROM, LIMITS, 9))


def split(pattern):
    return splitter("split", compile_split(spec.Split(pattern)), refines=False, lookahead=2).build()


def truncate(**rule):
    return truncator(
        replace(FINISHED, truncation=None), spec.Truncation(max_length=3, **rule)
    ).build()


def windows():
    """It ends in `Packets`, where the proof can tell a document's last window from the others."""
    tokenizer = spec.Spec(model=WORDS, stride=0)
    cutter = window_cutter(tokenizer, spec.Truncation(max_length=1), ROM, window_hold=2)
    return Row({"windows": cutter, "packets": Blueprint(Packets, after_template=False)})


def realigned():
    steps = {"map": Blueprint(Mapper, "map", code_map({97: "bc", 98: ""}))}
    return Realigned(steps, held=0, span_run=1)


STARTS = {
    "words": Blueprint(WordMarker, ""),
    "ahead": Blueprint(StartsAhead),
    "back": Blueprint(StartsBack),
}

SUBJECTS = {
    "utf8": Subject(Utf8Decoder, 17, beats=beats(0x61, 0xE6, 0xB0)),
    "messages": Subject(
        lambda: Utf8Decoder(takes_messages=True),
        20,
        beats=tuple({"data": 0x61, "last": n % 2, "user": n // 2 * 0x10} for n in range(4)),
    ),
    "unescape": Subject(JsonUnescaper, 18, "\\u0"),
    "triggers": Subject(lambda: of_chat("triggers"), 27, "ab", ids=(USER,)),
    "trim": Subject(lambda: of_chat("trim"), 20, "a ", ids=(USER,)),
    "chat": Subject(lambda: of_chat("chat"), 48, "a", ids=(USER, SYSTEM)),
    "added": Subject(lambda: added_tokens("added", TOKENS, space_run=2).build(), 32, "ab "),
    "mapper": Subject(lambda: Mapper("map", code_map({97: "bc", 98: ""})), 23, "abc"),
    "prefix": Subject(lambda: Prefixer(32, unless_present=True, only_at_origin=False), 16, "a "),
    "suffix": Subject(lambda: Suffixer(32), 16, "a"),
    "places": Subject(lambda: PlaceMarker(spec.MarkPlaces(later=True, last=True)), 16, "a"),
    "lacking": Subject(lambda: lacking_ids(1, ROM).build(), 13),
    "strip": Subject(lambda: Stripper("s", spec.Strip(BLANK, True, True), space_run=2), 19, "a "),
    "replace_run": Subject(lambda: RunReplacer("run", BLANK, 2, 95), 20, "a "),
    "sort_marks": Subject(lambda: of_few_marks(marks.MarkSorter), 24, "a\u0301\u0323"),
    "compose": Subject(lambda: of_few_marks(marks.Composer), 49, "a\u0301\u0323"),
    "graphemes": Subject(
        lambda: ShortGraphemes("short", [97], {"ba": 99}, marks_replaced=False), 31, "ab"
    ),
    "split": Subject(lambda: split(r"a+|\s+(?!\S)|\s+"), 18, "a "),
    "far_split": Subject(lambda: split(r"a*b|a"), 27, "ab"),
    "symbols": Subject(ByteSymbols, 20, "aé水"),
    "wordpiece": Subject(
        lambda: wordpiece_matcher(WORDS, ROM, lambda _: True, lookahead=4).build(), 29, "abc"
    ),
    "greedy": Subject(lambda: greedy_matcher(GREEDY, ROM, is_small=False).build(), 34, "ab"),
    "walker": Subject(lambda: greedy_matcher(GREEDY, ROM, is_small=True).build(), 46, "ab", 3, 1),
    "codes": Subject(lambda: code_finder(CODES, ROM, lookahead=4).build(), 40, "><", 5, 1),
    "unspelled_runs": Subject(lambda: UnspelledRuns(*A_IS_SPELLED, lookahead=2), 24, "ab"),
    "unspelled": Subject(lambda: UnspelledCharacters(*A_IS_SPELLED, fuses=False), 18, "ab"),
    "own_end": Subject(lambda: own_end_dropper(8, ROM).build(), 18, ids=(8, 9)),
    "unigram": Subject(lambda: Row(scorer_steps(UNIGRAM, ROM, LIMITS, 9)), 50, "abc", 3, 1),
    "unigram_trie": Subject(unigram_in_trie, 42, "abc", 3, 1),
    "bpe": Subject(lambda: merge_engine(BPE, ROM, lookahead=4).build(), 54, "ab", 3, 1),
    "small_bpe": Subject(lambda: small_engine(BPE, ROM, lookahead=4).build(), 45, "ab", 3, 1, True),
    "steady_bpe": Subject(
        lambda: steady_engine(BPE, ROM, lookahead=4, highest_id=9).build(), 34, "ab", 3, 1
    ),
    "keep_first": Subject(truncate, 13),
    "hold_and_cut": Subject(lambda: truncate(left=True), 33),
    "windows": Subject(windows, 44, items=3, pauses=1, has_windows=True),
    "starts": Subject(lambda: Row(STARTS, sideband=SPAN), 20, "a"),
    "realigned": Subject(realigned, 36, "abc", 3, 1),
    "tile": Subject(lambda: Tiler(keeps_last=False), 15, "a"),
    "shared_runs": Subject(lambda: SharedRuns(span_run=2), 24, "a"),
    "trim_offsets": Subject(lambda: offset_trimmer(FINISHED, ROM).build(SPAN_TO_TRIM), 20),
    "template": Subject(lambda: template_filler(FINISHED).build(), 27),
    "pad": Subject(lambda: padder(spec.Padding(length=2, id=0), 2).build(), 21),
    "pad_left": Subject(lambda: padder(spec.Padding(length=2, id=0, left=True), 2).build(), 26),
    "packets": Subject(lambda: Packets(after_template=False), 13),
    "decoder": Subject(
        lambda: detokenizer(SPELLING, {"byte_run": 2}).build(), 36, items=3, beats=beats(1, 2, 3)
    ),
    "stop": Subject(
        lambda: detokenizer(
            replace(SPELLING, joining="text", byte_of={}, stop_ids={0}), {}
        ).build(),
        34,
        items=3,
        beats=({"data": 1}, {"data": 0, "last": 1}, {"data": 1, "last": 1}),
    ),
    "dealer": Subject(Dealt, 24, items=3, pauses=1, beats=({"keep": 3, "data": 0x2061},)),
    "skipping-dealer": Subject(
        lambda: Dealt(skips=True), 28, items=3, pauses=1, beats=({"keep": 3, "data": 0x2061},)
    ),
    "arbiter": Subject(Arbitrated, 21, ids=(8, 9)),
    "rows": Subject(InRows, 22),
    "words": Subject(
        Cached,
        52,
        items=3,
        pauses=1,
        beats=({"keep": 3, "data": 0x2061, "cuts": 2}, {"data": 0x61}),
    ),
    "paired-words": Subject(
        lambda: Cached(lanes=2),
        52,
        items=3,
        pauses=1,
        beats=({"keep": 3, "data": 0x2061, "cuts": 2}, {"data": 0x61}),
    ),
    "narrower": Subject(lambda: Narrower(_beat(2), _beat(1)), 18, beats=({"keep": 3}, {"keep": 2})),
    "widener": Subject(lambda: Widener(_beat(1), _beat(2)), 14, beats=({}, {"last": 1})),
    "shell": Subject(
        Shelled, 17, beats=(*beats(0x61, 0xE6), {"tag": {"flow": 1}}, {"tag": {"is_mixed": 1}})
    ),
    "flows": Subject(
        lambda: FlowSeparator(BYTE_BEAT, tag_bits=1, packeting=Packeting(), in_band=False),
        30,
        beats=({}, {"last": 1}, {"tag": 1, "last": 1}),
        may_end_early=True,
    ),
}
