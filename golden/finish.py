"""The software model of what follows segmentation: truncation, the template and padding."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from .spec import Padding, Spec

INVALID_UTF8 = 1 << 0
LIMIT_PASSED = 1 << 1
TRUNCATED = 1 << 2
BAD_ID = 1 << 3
STOPPED = 1 << 4
"""From a decoder."""
MORE_WINDOWS = 1 << 4
"""From an encoder."""


class Span(NamedTuple):
    """The bytes of the original text that a token stands for."""

    start: int = 0
    end: int = 0
    starts_word: bool = False
    first_size: int = 0
    """Until offsets are trimmed: the bytes of its first character."""
    took_space: bool = False
    """Until then: it is an added token that has stripped just one blank on its left."""


class Token(NamedTuple):
    """Before the template, a `type_id` of 1 says that it is in a later window of its half."""

    id: int
    type_id: int = 0
    padding: bool = False
    span: Span = Span()
    window: int = 0


Half = list[Any]
"""The ids of one text. They are tokens where they have more than a number."""


def as_token(one: int | Token) -> Token:
    return one if isinstance(one, Token) else Token(one)


shared_token = cache(Token)
"""One object for all equal tokens, so that a long document takes little memory."""


def truncate(spec: Spec, halves: list[Half], template: bool) -> tuple[list[Half], int]:
    """The ids that stay, and the status. Where the reference would refuse, that has bit 1."""
    if (rule := spec.truncation) is None:
        return halves, 0
    budget = rule.max_length - spec.template.added(pair=len(halves) == 2, with_ids=template)
    first, second = len(halves[0]), len(halves[1]) if len(halves) == 2 else 0
    if first + second <= budget:
        return halves, 0
    is_refused = False
    if rule.strategy == "only_second":
        keep, is_refused = min(first, budget), first >= budget > 0
    elif rule.strategy == "only_first":
        keep, is_refused = max(budget - second, 0), second >= budget > 0
    elif 2 * min(first, second) <= budget:
        keep = first if first <= second else budget - second
    else:  # each gets half, and the longer one gets what is left over
        keep = (budget + 1) // 2 if first > second else budget // 2
    kept = [
        half[len(half) - count :] if rule.left else half[:count]
        for half, count in zip(halves, (keep, budget - keep), strict=False)
    ]
    return kept, (TRUNCATED | LIMIT_PASSED if is_refused else TRUNCATED)


def fill_template(spec: Spec, halves: Sequence[Half], template: bool) -> list[Token]:
    late_types = spec.alignment.late_types
    keeps_types = late_types == "always" or (late_types == "bare" and not template)
    remaining = enumerate(halves)
    tokens = []
    for slot in spec.template.slots(pair=len(halves) == 2, with_ids=template):
        number, ids = next(remaining) if slot.id is None else (0, [slot.id])
        for one in ids:
            if isinstance(one, Token):
                type_id = number if one.type_id and keeps_types else slot.type_id
                tokens.append(Token(one.id, type_id, span=one.span))
            else:
                tokens.append(shared_token(one, slot.type_id))
    return tokens


def pad(tokens: list[Token], rule: Padding | None) -> list[Token]:
    if rule is None:
        return tokens
    missing = rule.length - len(tokens) if rule.length else -len(tokens) % rule.multiple
    filler = [Token(rule.id, rule.type_id, True)] * missing
    return filler + tokens if rule.left else tokens + filler
