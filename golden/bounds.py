"""The most ids or characters that a text can give, from its length alone.

Going backward through the steps, each character gets a *cost*: no text gives more ids than its
characters cost, plus a constant for each text. The bound is safe, and need not be reached.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from . import spec
from .codes import CLOSES, OPENS
from .errors import UnsupportedError, unknown_step
from .unicode import CODE_POINTS, codes_in, compositions

REPLACEMENT = 0xFFFD
MAX_GROWTH = 1 << 16
SIZES = np.repeat(np.arange(1, 5, dtype=np.uint8), np.diff([0, 0x80, 0x800, 0x10000, CODE_POINTS]))
"""The bytes of each code point."""


class Bound(NamedTuple):
    """n bytes give at most `n * rate + more` ids, before truncation, the template and padding."""

    valid_rate: Fraction
    """For valid UTF-8."""
    rate: Fraction
    more: int


class _Costs:
    def __init__(self, *, in_bytes: bool) -> None:
        self.each = SIZES.astype(np.int64) if in_bytes else np.ones(CODE_POINTS, dtype=np.int64)
        self.a_text = 0

    def of(self, text: str) -> int:
        return sum(int(self.each[ord(character)]) for character in text)

    def cover(self, rules: Iterable[tuple[str, int]]) -> bool:
        """Makes each text cost at least its number. Gives whether any cost rose."""
        rose = False
        for text, cost in rules:
            if (lack := cost - self.of(text)) > 0:
                self.each[ord(text[0])] += lack
                rose = True
        return rose

    def before_tokens(self, tokens: Iterable[spec.AddedToken]) -> None:
        self.cover((token.text, 1 + self.a_text) for token in tokens)

    def before(self, step: spec.NormalizerStep | spec.PreTokenizerStep) -> None:
        match step:
            case spec.Bytes():
                self.each = SIZES.astype(np.int64) * self.each[:256].max()
            case spec.Map(table):
                self.each[list(table)] = [self.of(new) for new in table.values()]
            case spec.Prefix(text) | spec.Suffix(text):
                self.a_text += self.of(text)
            case spec.Split():
                self.each, self.a_text = self.each + self.a_text, 0
            case spec.ReplaceText(old, new):
                self.cover([(old, self.of(new))])
            case spec.ReplaceRun(members, least, new):
                codes = codes_in(members)
                self.each[codes] = np.maximum(self.each[codes], math.ceil(self.of(new) / least))
            case spec.Charsmap(rules):
                keys = sorted(rules, key=len)
                self.cover([(key, self.of(rules[key])) for key in keys])
            case spec.Compose(tables):
                while self.cover(
                    (pair, self.of(new)) for pair, new in compositions(tables).items()
                ):
                    pass
            case spec.SortMarks() | spec.Strip() | spec.MarkPlaces():
                pass  # they add no character
            case _:
                raise unknown_step(step)


def most_ids(tokenizer: spec.Spec, *, least_cost: int = 0) -> Bound:
    model = tokenizer.model
    if not isinstance(model, spec.AnyModel):
        raise unknown_step(model)
    costs = _Costs(in_bytes=not isinstance(model, spec.WordPiece) and bool(model.byte_ids))
    for step in reversed(tokenizer.pre_tokenizer):
        costs.before(step)
        costs.each = np.maximum(costs.each, least_cost)
    costs.before_tokens(tokenizer.normalized_tokens)
    for normalizing in reversed(tokenizer.normalizer):
        costs.before(normalizing)
        costs.each = np.maximum(costs.each, least_cost)
    if tokenizer.codes:
        costs.cover([(OPENS + CLOSES, 1)])
    costs.before_tokens(tokenizer.raw_tokens)
    valid = max(Fraction(int(costs.each[size == SIZES].max()), size) for size in range(1, 5))
    return Bound(valid, max(valid, Fraction(int(costs.each[REPLACEMENT]))), costs.a_text)


def most_items(tokenizer: spec.Spec) -> Bound:
    """The same for what any stage sends, also where a later one takes some of it away."""
    return most_ids(tokenizer, least_cost=1)


def check_growth(steps: Sequence[spec.NormalizerStep | spec.PreTokenizerStep], what: str) -> None:
    """Refuses steps that could make a huge text of a short one, at any point on the way."""
    if math.prod(map(_longest_output, steps)) <= MAX_GROWTH:
        return
    costs = _Costs(in_bytes=False)
    for step in reversed(steps):
        costs.before(step)
        costs.each = np.maximum(costs.each, 1)
        if costs.each.max() + costs.a_text > MAX_GROWTH:
            raise UnsupportedError(f"a {what} that may make over {MAX_GROWTH:,} characters of one")


def _longest_output(step: spec.NormalizerStep | spec.PreTokenizerStep) -> int:
    """For one character."""
    match step:
        case spec.Bytes():
            return 4
        case spec.Map(table) | spec.Charsmap(table):
            return max([1, *map(len, table.values())])
        case spec.Prefix(text) | spec.Suffix(text):
            return 1 + len(text)
        case spec.ReplaceText(new=new) | spec.ReplaceRun(new=new):
            return max(1, len(new))
        case spec.Split() | spec.Compose() | spec.SortMarks() | spec.Strip() | spec.MarkPlaces():
            return 1
    raise unknown_step(step)
