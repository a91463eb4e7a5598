"""Which characters can come out of the steps of a tokenizer, and which can share a piece."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ...golden import spec
from ...golden.readers.byte_level import UTF8_BYTES
from ...golden.unicode import CODE_POINTS, compositions, mark_order, members_of
from ...hdl.text.splitter.automaton import Automaton, compile_split

Alphabet = NDArray[np.bool_]
"""For each code point, whether it can occur."""
TextStep = spec.NormalizerStep | spec.PreTokenizerStep

ANY_TEXT = ~members_of(((0xD800, 0xDFFF),))


def alphabets(steps: Iterable[TextStep]) -> Iterator[Alphabet]:
    """Before each step, and after the last. A character that is in none cannot occur there."""
    alphabet = ANY_TEXT
    for step in steps:
        yield alphabet
        alphabet = _after(step, alphabet)
    yield alphabet


def _after(step: TextStep, before: Alphabet) -> Alphabet:
    after, made = before.copy(), ""
    match step:
        case spec.Map(table):
            after[list(table)] = False
            made = "".join(new for code, new in table.items() if before[code])
        case spec.Charsmap(rules):
            after[[ord(key) for key in rules if len(key) == 1]] = False
            made = "".join({*rules.values()})
        case spec.ReplaceRun(members, least, made):
            after &= ~members_of(members) | (least > 1)
        case spec.ReplaceText(new=made) | spec.Prefix(made) | spec.Suffix(made):
            pass
        case spec.Compose(tables):
            made = "".join(compositions(tables).values())
        case spec.Bytes():
            after[0x80:] = False
            made = "".join(chr(byte) for byte in UTF8_BYTES if byte >= 0x80)
        case spec.MarkPlaces():
            return np.ones(CODE_POINTS, dtype=np.bool_)
    after[list(map(ord, {*made}))] = True
    return after


def always_after_space(steps: Sequence[spec.NormalizerStep]) -> set[str]:
    """The characters that only ever come out behind a space, as BERT's Chinese ones do."""
    spaced: set[str] = set()
    for step, before in zip(steps, alphabets(steps), strict=False):
        if isinstance(step, spec.SortMarks):
            spaced -= mark_order(step.tables).keys()
        elif isinstance(step, spec.Map) and step.table.get(ord(" "), " ") == " ":
            spaced = _spaced_by(step.table, before, spaced)
        else:
            spaced = set()
    return spaced


def _spaced_by(table: Mapping[int, str], before: Alphabet, spaced: set[str]) -> set[str]:
    """A character must be behind a space in every way in which it can come out of `table`."""
    ways = [(character, True) for character in spaced if ord(character) not in table]
    for code, new in table.items():
        if before[code]:
            ways += zip(new, [chr(code) in spaced, *(old == " " for old in new)], strict=False)
    found = {character for character, is_spaced in ways if is_spaced}
    found -= {character for character, is_spaced in ways if not is_spaced}
    return {c for c in found if c in spaced or ord(c) in table or not before[ord(c)]}


def is_always_cut(rule: spec.Split, text: str, *, is_inner: bool) -> bool:
    """Whether no piece can hold `text`; or if it `is_inner`, hold it after something else."""
    machine = compile_split(rule)
    if not (text and isinstance(machine, Automaton)):
        return False
    whole = (1 << len(text)) - 1
    inside = whole if is_inner else whole >> 1

    def is_cut_from(state: int, starts: int, drops: int, later: int) -> bool:
        """The marks are by characters ago, and `later` characters have come since the text."""
        if starts >> later & inside or drops >> later & whole:
            return True
        if later >= machine.held:
            return False
        *going_on, (_, at_end) = machine.steps[state]
        ended = (starts << 1 | at_end.starts, drops << 1 | at_end.drops)
        return bool(ended[0] >> later + 1 & inside or ended[1] >> later + 1 & whole) and all(
            is_cut_from(after, starts << 1 | marks.starts, drops << 1 | marks.drops, later + 1)
            for after, marks in going_on
        )

    for state in range(len(machine.steps)):
        starts = drops = 0
        for character in text:
            state, marks = machine.steps[state][machine.classes[ord(character)]]
            starts, drops = starts << 1 | marks.starts, drops << 1 | marks.drops
        if not is_cut_from(state, starts, drops, 0):
            return False
    return True
