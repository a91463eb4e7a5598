"""Text in which each character has a span, and what each step does to those."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import spec, text
from ..errors import unknown_step
from ..unicode import mark_order
from .edges import Edges
from .plan import NormalForm, PlannedStep, Tile

Spans = NDArray[np.int64]
"""A row for each character: its start and its end."""


class Spanned(text.Origin):
    spans: Spans

    def cut(self, start: int, end: int) -> "Spanned":
        return spanned(text.cut(self, start, end), self.spans[start:end])


def spanned(plain: str, spans: Spans) -> Spanned:
    new = Spanned(plain)
    new.size, new.spans = text.origin_size(plain), spans
    return new


def between(edges: Edges) -> Spans:
    return np.stack([edges[:-1], edges[1:]], axis=1)


def byte_spans(characters: str, spans: Spans, style: str) -> Spans:
    """Those of the bytes of `characters`."""
    if characters.isascii():
        return spans
    sizes = np.array([len(character.encode()) for character in characters])
    starts, ends = np.repeat(spans, sizes, axis=0).T
    if style == "characters":
        return np.stack([starts, ends], axis=1)
    place = np.arange(len(starts)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    size = np.repeat(sizes, sizes)
    step = (ends - starts == size) & (style == "bytes")
    own_ends = np.where(place == size - 1, ends, starts + (place + 1) * step)
    return np.stack([starts + place * step, own_ends], axis=1)


class SpannedStep:
    """As `Step`, for a text with spans. `end` is where what follows that text starts."""

    def __init__(self, step: PlannedStep | spec.PreTokenizerStep, style: str) -> None:
        self._step, self._style = step, style
        plain = step.steps if isinstance(step, NormalForm) else [step]
        self._plain = [text.Step(one) for one in plain if not isinstance(one, Tile)]

    def __call__(self, old: Spanned, end: int = 0) -> Iterable[Spanned]:
        if isinstance(self._step, spec.Split):
            return (old.cut(*piece) for piece in text.pieces_of(old, self._step))
        news = text.run_steps(self._plain, old)
        return [spanned(new, self._spans(old, new, end)) for new in news]

    def _spans(self, old: Spanned, new: str, end: int) -> Spans:
        spans = old.spans
        match self._step:
            case spec.MarkPlaces():
                return spans
            case spec.Strip() as strip:
                return spans[slice(*text.unstripped(old, strip))]
            case spec.Prefix():
                return np.concatenate([spans[[0] * (len(new) - len(old))], spans])
            case spec.Suffix():
                return np.concatenate([spans, [[spans[-1, 1]] * 2]])
            case spec.Bytes():
                return byte_spans(old, spans, self._style)
            case spec.Map(table):
                return np.repeat(spans, [len(table.get(ord(c), c)) for c in old], axis=0)
            case spec.ReplaceText() | spec.ReplaceRun() as step:
                found = re.finditer(text.pattern_of(step), old)
                return self._replaced(spans, ((*one.span(), len(step.new)) for one in found))
            case spec.Charsmap(rules, by_grapheme=False):
                keys = self._plain[0].keys.find(old)
                return self._replaced(spans, ((a, b, len(rules[old[a:b]])) for a, b in keys))
            case spec.Charsmap(rules):
                return _in_turn(spans, _takes_of_units(text.grapheme_units(old, rules)))
            case NormalForm() as form:
                return spans if new == old else _in_turn(spans, _takes_of_form(old, form))
            case Tile(keeps_last):
                return between(np.append(spans[:, 0], spans[-1, 1] if keeps_last else end))
        raise unknown_step(self._step)

    def _replaced(self, spans: Spans, matches: Iterable[tuple[int, int, int]]) -> Spans:
        """A match has a start, an end and a new length. `tokenizers` gives it its last span."""
        spans, counts = spans.copy(), np.ones(len(spans), dtype=np.int64)
        for start, end, length in matches:
            counts[start:end], counts[end - 1] = 0, length
            if self._style != "characters":
                spans[end - 1, 0] = spans[start, 0]
        return np.repeat(spans, counts, axis=0)


def _in_turn(spans: Spans, takes: Sequence[int]) -> Spans:
    """Each new character *takes* some of the old spans, in their order, and has the first of those.

    One that takes none has the latest that was taken.
    """
    counts = np.array(takes, dtype=np.int64)
    return np.asarray(spans[np.cumsum(counts) - np.maximum(counts, 1)])


def _takes_of_units(units: Iterable[tuple[int, str]]) -> list[int]:
    """What is deleted goes to the character before. At the start, the reference forgets it."""
    takes: list[int] = []
    for count, new in units:
        takes += [int(n < count) for n in range(len(new))]
        if takes:
            takes[-1] += max(0, count - len(new))
    return takes


def _takes_of_form(old: str, form: NormalForm) -> list[int]:
    table, order = form.decompose.table, mark_order(form.sort.tables)
    parts = ((part, int(n == 0)) for c in old for n, part in enumerate(table.get(ord(c), c)))
    runs = groupby(parts, lambda part: part[0] in order)
    new: Iterator[Any] = (
        part for _, run in runs for part in sorted(run, key=lambda part: order.get(part[0], 0))
    )
    if form.compose:
        new = text.composed(new, form.compose.tables)
    return [takes for _, takes in new]
