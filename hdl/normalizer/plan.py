"""Turns the steps of a normalizer into as few stages as will do.

A step that writes more than one character writes a *private code*, above Unicode, and leaves it to
the next table to spell out. Neighbouring tables are folded into one.
"""

from typing import Unpack

from ...golden import spec
from ...golden.text import SHORT_GRAPHEME
from ...golden.unicode import CODE_POINTS, mark_order
from ..added import AddedTokens
from ..limits import Limits, with_defaults
from ..mapper import CodeMap, Mapper, check_expansion, code_map
from ..prefix import Prefixer
from ..splitter import Splitter
from ..stage import Row, Stage
from .graphemes import ShortGraphemes, grapheme_automaton
from .marks import BARRIER, Composer, MarkSorter
from .runs import RunReplacer, Stripper


class Normalizer(Row):
    """Normalizes each text as the tokenizer's normalizer does.

    Parameters
        spec: a tokenizer, from `tokrtl.load_spec`.
        space_run, mark_run: see Limits.

    Members
        i, o: streams of items, with a `value` and a `kind`. Kind 0 is a code point. Kind 1 is an
        id. Kind 2 ends a document, and its value is the status. Ids and ends pass through in order,
        and the text between them is normalized on its own. Other fields should be 0.

    Timing
        One clock for each character in or out, whichever are more. In NFC and NFKC a character
        that might compose takes four.

    Limits
        The text is exact if no more than `space_run` characters are stripped from its end, and no
        more than `mark_run` combining marks follow each other once it is decomposed. Otherwise it
        is exact, or bit 1 of the status is set.
    """

    def __init__(self, spec: spec.Spec, **limits: Unpack[Limits]) -> None:
        plan = _Plan(with_defaults(limits), spec.needs_origin)
        for step in spec.normalizer:
            plan.add(step)
        super().__init__(plan.finish())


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


class _Plan:
    def __init__(self, limits: dict[str, int], needs_origin: bool) -> None:
        self._limits = limits
        self._needs_origin = needs_origin
        self._stages: dict[str, Stage] = {}
        # These two wait, in this order, for maps that can be folded in.
        self._table: CodeMap = {}
        self._sorts: spec.SortMarks | None = None

    def add(self, step: spec.NormalizerStep) -> None:
        if isinstance(step, spec.Map):
            self._map(code_map(step.table))
            return
        if isinstance(step, spec.SortMarks):
            self._sorts = step
            return
        self.finish()
        name = self._name()
        match step:
            case spec.Compose(tables):
                self._stages[name] = Composer(name, tables, mark_run=self._limits["mark_run"])
            case spec.Strip():
                self._stages[name] = Stripper(name, step, space_run=self._limits["space_run"])
            case spec.Prefix(text):
                code = self._code_for(text)
                self._stages[name] = Prefixer(code, unless_present=False, only_at_origin=False)
            case spec.ReplaceRun(members, least, new):
                self._stages[name] = RunReplacer(name, members, least, self._code_for(new))
            case spec.ReplaceText(old, new):
                token = spec.AddedToken(old, self._code_for(new))
                self._stages[name] = AddedTokens(name, [token], as_text=True)
            case spec.Charsmap():
                self._charsmap(step)

    def finish(self) -> dict[str, Stage]:
        if self._table:
            self._stages[self._name()] = Mapper(self._name(), self._table)
        if self._sorts:
            self._stages[self._name()] = MarkSorter(
                self._name(), self._sorts.tables, mark_run=self._limits["mark_run"]
            )
        self._table, self._sorts = {}, None
        return self._stages

    def _name(self) -> str:
        return f"normalize{len(self._stages) + 1}"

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
        if step.by_grapheme:
            self._stages[self._name()] = Splitter(self._name(), grapheme_automaton())
            keys = {key: codes[new] for key, new in longer.items()}
            stage = ShortGraphemes(self._name(), singles, keys, marks_replaced=aligns)
            self._stages[self._name()] = stage
        elif longer:
            tokens = [spec.AddedToken(key, codes[new]) for key, new in longer.items()]
            self._stages[self._name()] = AddedTokens(self._name(), tokens, as_text=True)
        if aligns:
            self._stages[self._name()] = Mapper(
                self._name(), code_map(table), aligns_as_charsmap=True
            )
        else:
            self._table = code_map(table)
