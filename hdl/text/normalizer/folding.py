"""Turns the steps of a normalizer into as few stages as will do.

A step that writes more than one character writes a *private code*, above Unicode, and leaves it to
the next table to spell out. Neighbouring tables are folded into one.
"""

from collections.abc import Iterable

from ....golden import spec
from ....golden.errors import unknown_step
from ....golden.offsets.plan import NormalForm, PlannedStep, Tile, planned_normalizer
from ....golden.text import SHORT_GRAPHEME
from ....golden.unicode import CODE_POINTS, mark_order
from ...config import Limits
from ...limits import with_defaults
from ...packing.store import Store
from ...spans.realigned import Realigned
from ...spans.runs import SpaceChecker, Tiler
from ...stage import Blueprint, Blueprints
from ..added import added_tokens
from ..affixes import Prefixer, Suffixer
from ..mapper import CodeMap, check_expansion, code_map, mapper
from ..splitter.stages import Splitter
from .graphemes import ShortGraphemes, grapheme_automaton
from .marks import BARRIER, Composer, MarkSorter
from .runs import RunReplacer, Stripper


def folded_steps(tokenizer: spec.Spec, limits: Limits, store: Store) -> Blueprints:
    if not tokenizer.offsets:
        folding = _Folding(
            with_defaults(limits), store.for_stages, needs_origin=tokenizer.needs_origin
        )
        return folding.of(tokenizer.normalizer)
    spanned = _FoldingWithSpans(
        with_defaults(limits), store.for_stages, joins_spans=tokenizer.alignment.is_tiled
    )
    stages = spanned.of(planned_normalizer(tokenizer))
    return stages | {"spaces": Blueprint(SpaceChecker)} if tokenizer.trims_offsets else stages


def folded_rewriting(
    steps: Iterable[spec.NormalizerStep], limits: Limits, store: Store
) -> Blueprints:
    """The same for a decoder's text. Its tables have names of their own."""
    return _Folding(with_defaults(limits), store.for_stages, name="rewrite").of(steps)


def _fold(first: CodeMap, second: CodeMap) -> CodeMap:
    through = {
        code: tuple(final for one in new for final in second.get(one, (one,)))
        for code, new in first.items()
    }
    return check_expansion({c: new for c, new in {**second, **through}.items() if new != (c,)})


def _ahead_of_sorting(before: CodeMap, table: CodeMap, tables: str) -> CodeMap | None:
    """`before` and `table` in one, if `table` may as well come before marks are sorted."""
    marks = set(map(ord, mark_order(tables)))
    made = {code for new in before.values() for code in new}
    moved = {}
    for code, new in table.items():
        if code in made or code not in before:
            if (new and code in marks) or not marks.isdisjoint(new):
                return None
            moved[code] = new or (() if code in marks else (BARRIER,))
    return _fold(before, moved)


class _Folding:
    """Takes one step after another, and holds a table back for as long as more can join it."""

    def __init__(
        self,
        limits: dict[str, int],
        store: Store,
        *,
        needs_origin: bool = False,
        joins_spans: bool = False,
        name: str = "normalize",
    ) -> None:
        self._limits, self._store, self._first_name = limits, store, name
        self._needs_origin, self._joins_spans = needs_origin, joins_spans
        self._stages: Blueprints = {}
        # These two wait, in this order, for maps that can be folded in.
        self._table: CodeMap = {}
        self._sorts: spec.SortMarks | None = None

    def of(self, steps: Iterable[PlannedStep]) -> Blueprints:
        for step in steps:
            self.add(step)
        return self.finish()

    def add(self, step: PlannedStep) -> None:
        if isinstance(step, spec.Map):
            self._map(code_map(step.table))
            return
        if isinstance(step, spec.SortMarks):
            self._sorts = step
            return
        self.finish()
        name, limits, store = self._name(), self._limits, self._store
        match step:
            case spec.Compose(tables):
                stage = Blueprint(Composer, name, tables, mark_run=limits["mark_run"], store=store)
                self._append("compose", stage)
            case spec.Strip():
                stage = Blueprint(Stripper, name, step, space_run=limits["space_run"], store=store)
                self._append("strip", stage)
            case spec.Prefix(text):
                stage = Blueprint(
                    Prefixer,
                    self._code_for(text),
                    unless_present=False,
                    only_at_origin=False,
                    unless_in_chat=step.unless_in_chat,
                )
                self._append("prefix", stage)
            case spec.Suffix(character):
                self._append("suffix", Blueprint(Suffixer, ord(character)))
            case spec.ReplaceRun(members, least, new):
                code, joins = self._code_for(new), self._joins_spans
                stage = Blueprint(
                    RunReplacer, name, members, least, code, joins_spans=joins, store=store
                )
                self._append("replace_runs", stage)
            case spec.ReplaceText(old, new):
                self._replace([spec.AddedToken(old, self._code_for(new))])
            case spec.Charsmap():
                self._charsmap(step)
            case _:
                raise unknown_step(step)

    def finish(self) -> Blueprints:
        if self._table:
            self._append("map", mapper(self._name(), self._table, self._store))
        if self._sorts:
            tables, mark_run = self._sorts.tables, self._limits["mark_run"]
            stage = Blueprint(
                MarkSorter, self._name(), tables, mark_run=mark_run, store=self._store
            )
            self._append("sort_marks", stage)
        self._table, self._sorts = {}, None
        return self._stages

    def _name(self) -> str:
        """What the tables of the next stage are named after."""
        return f"{self._first_name}{len(self._stages) + 1}"

    def _append(self, does: str, stage: Blueprint) -> None:
        self._stages[f"{does}{len(self._stages) + 1}"] = stage

    def _replace(self, tokens: list[spec.AddedToken]) -> None:
        spans = "joined" if self._joins_spans else ""
        stage = added_tokens(self._name(), tokens, self._store, as_text=True, spans=spans)
        self._append("replace", stage)

    def _map(self, table: CodeMap) -> None:
        if (
            self._sorts
            and (moved := _ahead_of_sorting(self._table, table, self._sorts.tables)) is not None
        ):
            self._table = moved
            return
        if self._sorts:
            self.finish()
        self._table = _fold(self._table, table)

    def _code_for(self, text: str) -> int:
        if len(text) == 1:
            return ord(text)
        self._table = code_map({CODE_POINTS: text})
        return CODE_POINTS

    def _charsmap(self, step: spec.Charsmap) -> None:
        rules = step.rules
        table = {ord(key): new for key, new in rules.items() if len(key) == 1}
        longer = {key: new for key, new in rules.items() if len(key) > 1}
        if step.by_grapheme:
            longer = {
                key: new
                for key, new in longer.items()
                if len(key.encode()) < SHORT_GRAPHEME
                and not any(key[:n] in rules for n in range(1, len(key)))
            }
        singles = list(table)
        codes = {new: ord(new) for new in longer.values() if len(new) == 1 and new not in rules}
        for code, new in enumerate(sorted(set(longer.values()) - codes.keys()), CODE_POINTS):
            codes[new], table[code] = code, new

        aligns = step.by_grapheme and self._needs_origin
        store = self._store
        if step.by_grapheme:
            stage = Blueprint(Splitter, self._name(), grapheme_automaton(), store=store)
            self._append("graphemes", stage)
            keys = {key: codes[new] for key, new in longer.items()}
            stage = Blueprint(
                ShortGraphemes, self._name(), singles, keys, marks_replaced=aligns, store=store
            )
            self._append("short_graphemes", stage)
        elif longer:
            self._replace([spec.AddedToken(key, codes[new]) for key, new in longer.items()])
        if aligns:
            stage = mapper(self._name(), code_map(table), store, aligns_as_charsmap=True)
            self._append("map", stage)
        else:
            self._table = code_map(table)


class _FoldingWithSpans(_Folding):
    """Steps whose spans stay in the order of the text go inside a `Realigned`, by themselves."""

    def add(self, step: PlannedStep) -> None:
        match step:
            case Tile(keeps_last):
                self.finish()
                self._append("tile", Blueprint(Tiler, keeps_last=keeps_last))
            case NormalForm():
                self._realign(step.steps, held=2 * self._limits["mark_run"], span_run=0)
            case spec.Charsmap(rules, by_grapheme=True):
                span_run = 0 if all(rules.values()) else self._limits["span_run"]
                self._realign([step], held=SHORT_GRAPHEME, span_run=span_run)
            case _:
                super().add(step)

    def _realign(self, steps: list[spec.NormalizerStep], *, held: int, span_run: int) -> None:
        self.finish()
        inner = _Folding(self._limits, self._store, name=f"{self._name()}_step").of(steps)
        self._append("realign", Blueprint(Realigned, inner, held=held, span_run=span_run))
