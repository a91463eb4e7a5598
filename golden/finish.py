"""The software model of what follows segmentation: truncation, the template and padding."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from .spec import Padding, Spec

INVALID_UTF8 = 1 << 0
LIMIT_PASSED = 1 << 1
TRUNCATED = 1 << 2
BAD_ID = 1 << 3
STOPPED = 1 << 4


class Token(NamedTuple):
    id: int
    type_id: int = 0
    padding: bool = False


shared_token = cache(Token)
"""One object for all equal tokens, so that a long document takes little memory."""


def truncate(spec: Spec, halves: list[list[int]], template: bool) -> tuple[list[list[int]], int]:
    """The ids that stay, and the status. Where the reference would refuse, that has bit 1."""
    if (rule := spec.truncation) is None:
        return halves, 0
    budget = rule.max_length - spec.template.added(pair=len(halves) == 2, with_ids=template)
    first, second = (*map(len, halves), 0)[:2]
    if first + second <= budget:
        return halves, 0
    refused = False
    if rule.strategy == "only_second":
        keep, refused = min(first, budget), first >= budget > 0
    elif rule.strategy == "only_first":
        keep, refused = max(budget - second, 0), second >= budget > 0
    elif 2 * min(first, second) <= budget:
        keep = first if first <= second else budget - second
    else:
        keep = (budget + (first > second)) // 2
    kept = [
        half[len(half) - count :] if rule.left else half[:count]
        for half, count in zip(halves, (keep, budget - keep), strict=False)
    ]
    return kept, TRUNCATED | LIMIT_PASSED * refused


def fill_template(spec: Spec, halves: Sequence[list[int]], template: bool) -> list[Token]:
    remaining = iter(halves)
    return [
        shared_token(id_, slot.type_id)
        for slot in spec.template.slots(pair=len(halves) == 2, with_ids=template)
        for id_ in (next(remaining) if slot.id is None else [slot.id])
    ]


def pad(tokens: list[Token], rule: Padding | None) -> list[Token]:
    if rule is None:
        return tokens
    missing = rule.length - len(tokens) if rule.length else -len(tokens) % rule.multiple
    filler = [Token(rule.id, rule.type_id, True)] * missing
    return filler + tokens if rule.left else tokens + filler
