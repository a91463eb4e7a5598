"""Whether a text really passes a stated limit. Only then may a core flag it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby, takewhile

from ..golden import spec
from ..golden.chat.rules import Trim, places_of
from ..golden.codes import code_of
from ..golden.decoder import Ids, byte_runs, spelled
from ..golden.decoding import Decoding
from ..golden.document import Document, decode
from ..golden.escapes import unescape
from ..golden.finish import LIMIT_PASSED
from ..golden.lookahead import Lookahead
from ..golden.model import Model
from ..golden.segment import cutter
from ..golden.text import AddedPass, Step, grapheme_units, unstripped
from ..golden.unicode import mark_order
from ..hdl.config import Limits
from ..hdl.limits import with_defaults
from ..hdl.text.splitter.automaton import Lineage, compile_split
from .defaults import NOT_COVERED
from .reach.alphabet import TextStep

Need = tuple[str, int]
"""A limit's name, and a value that it must have for some text to be within it."""


class TextLimits:
    """Measures a document as docs/interface.md states each limit. It reads nothing of a core."""

    def __init__(self, tokenizer: spec.Spec, limits: Limits) -> None:
        self._spec, self._limits = tokenizer, with_defaults(limits)

    @cached_property
    def _model(self) -> Model:
        return Model(self._spec)

    @cached_property
    def _without_offsets(self) -> Model:
        return Model(replace(self._spec, offsets=False))

    @cached_property
    def _lookahead(self) -> Lookahead:
        return Lookahead(self._spec.model)

    def passed_by(self, document: Document) -> str | None:
        """The name of the first limit that it passes."""
        if self._model.encode(document)[1] & LIMIT_PASSED:
            return NOT_COVERED
        return _first_passed(self._needs(document), self._limits)

    def _needs(self, document: Document) -> Iterator[Need]:
        tokenizer, model = self._spec, self._without_offsets
        yield from self._needs_of_messages(document)
        steps: dict[str, Sequence[TextStep]] = {"normalizer": tokenizer.normalizer}
        steps |= {name: [step] for name, step in tokenizer.pre_tokenizer_stages().items()}
        for before, name in zip([None, *model.stages], model.stages, strict=False):
            parts = (part for one in model.outputs_after(before, document) for part in one.parts)
            for text in (part for part in parts if isinstance(part, str)):
                if isinstance(stage := model.stages[name], AddedPass):
                    yield from _needs_of_tokens(stage, text, document)
                elif name == "codes":
                    yield "split_lookahead", len(code_of(text))
                elif name in steps:
                    yield from _needs_of_steps(steps[name], text, has_spans=tokenizer.offsets)
                else:
                    yield from self._needs_of_piece(text)
        yield from self._needs_of_windows(document)

    def _needs_of_messages(self, document: Document) -> Iterator[Need]:
        roles = [message.role for message in document.messages]
        places = places_of(roles, continues=document.continues)
        for place, message in zip(places, document.messages, strict=True):
            assert self._spec.chat
            rule, text = self._spec.chat.trims.get(place, Trim()), decode(message.data)
            text = (unescape(text)[0] if self._spec.unescapes else text).lstrip(rule.left)
            yield "space_run", len(text) - len(text.rstrip(rule.right))

    def _needs_of_piece(self, piece: str) -> Iterator[Need]:
        model = self._spec.model
        limit = "path_lookahead" if isinstance(model, spec.Unigram) else "piece_lookahead"
        has_own_limit = isinstance(model, spec.WordPiece) and model.longest_word is not None
        if has_own_limit or isinstance(model, spec.Greedy):
            return
        if isinstance(model, spec.Unigram) and model.rebase_past is None:
            yield "piece_length", len(piece)
        if len(piece) > self._limits[limit]:
            yield limit, self._lookahead(piece)
        if isinstance(model, spec.Unigram) and model.lacks_bytes:
            for run in (text for text, id_ in cutter(model)(piece) if id_ == model.unknown):
                yield limit, len(list(takewhile(lambda c: spec.can_spell(c, model), run)))
        if self._spec.offsets and isinstance(model, spec.Unigram) and model.byte_ids:
            unknown = (text for text, id_ in cutter(model)(piece) if id_ is None)
            yield "span_run", max(map(len, unknown), default=0)

    def _needs_of_windows(self, document: Document) -> Iterator[Need]:
        tokenizer, rule = self._spec, self._spec.truncation
        if rule is None or tokenizer.stride is None:
            return
        halves = self._without_offsets.outputs_after(tokenizer.model_name, document)
        sizes = [len(list(half.parts)) for half in halves]
        is_pair = len(sizes) == 2
        added = tokenizer.template.added(pair=is_pair, with_ids=document.has_template)
        is_first_long = rule.strategy == "longest_first" and 2 * sizes[0] > rule.max_length - added
        if rule.left or (is_pair and (rule.strategy == "only_first" or is_first_long)):
            yield "window_hold", max(sizes)


def passed_in_decoder(rules: Decoding, packet: Ids, limits: Limits) -> str | None:
    """The name of the first limit that a decoder's `packet` passes."""

    def needs() -> Iterator[Need]:
        for run in byte_runs(rules, packet) if rules.joining == "runs" else ():
            try:
                run.decode()
            except UnicodeDecodeError as error:
                yield "byte_run", error.start
        yield from _needs_of_steps(rules.text_steps, spelled(rules, packet)[0])

    return _first_passed(needs(), with_defaults(limits))


def _first_passed(needs: Iterator[Need], limits: dict[str, int]) -> str | None:
    return next((name for name, need in needs if need > limits[name]), None)


def _needs_of_tokens(tokens: AddedPass, text: str, document: Document) -> Iterator[Need]:
    is_chat = bool(document.messages)
    for found in tokens.find(text, plain_text=document.plain_text, is_chat=is_chat):
        yield "space_run", found.own_start - found.start


def _needs_of_steps(
    steps: Sequence[TextStep], text: str, *, has_spans: bool = False
) -> Iterator[Need]:
    for step in steps:
        match step:
            case spec.Strip():
                start, end = unstripped(text, step)
                yield "space_run", len(text) - max(start, end)
            case spec.SortMarks(tables) | spec.Compose(tables):
                runs = groupby(text, mark_order(tables).__contains__)
                yield from (("mark_run", len(list(run))) for are_marks, run in runs if are_marks)
            case spec.Charsmap(rules, by_grapheme=True) if has_spans:
                deleted = takewhile(lambda unit: not unit[1], grapheme_units(text, rules))
                yield "span_run", sum(count for count, _ in deleted)
            case spec.Split():
                yield "split_lookahead", _longest_undecided(step, text)
        if len(steps) > 1:
            text = "".join(Step(step)(text)) if text else ""


def _longest_undecided(rule: spec.Split, text: str) -> int:
    """The most characters in a row after which the pattern still has several ways to split."""
    machine = compile_split(rule)
    if not isinstance(machine, Lineage):
        return 0
    state = undecided = longest = 0
    for column in machine.classes[list(map(ord, text))].tolist():
        state, descents = machine.steps[state][column]
        is_decided = len({descent.parent for descent in descents}) == 1
        undecided = 0 if is_decided else undecided + 1
        longest = max(longest, undecided)
    return longest
