"""Whether a document can be cut between an ASCII letter and a space, by the rule of layout 1.

The images of cores with that layout hold its answer, so it must not change. `cuts` is today's rule.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from string import ascii_letters
from typing import NamedTuple

from ...golden import spec
from ...golden.errors import unknown_step
from ...golden.unicode import compositions, mark_order
from ..text.splitter.automaton import compile_split


class Place(NamedTuple):
    before: frozenset[str]
    after: str
    is_split: bool = False
    """A piece ends here in any case."""


def may_cut_at_spaces(tokenizer: spec.Spec) -> bool:
    place: Place | None = Place(frozenset(ascii_letters), " ")
    for step in (
        tokenizer.raw_tokens,
        *tokenizer.normalizer,
        tokenizer.normalized_tokens,
        *tokenizer.pre_tokenizer,
    ):
        place = place and _after(step, place)
    return bool(place and place.is_split)


def _after(step: object, place: Place) -> Place | None:
    """None if `step` might treat the two sides otherwise when they are apart."""
    before, after, is_split = place
    match step:
        case tuple(tokens):
            return None if _might_cross(tokens, place) else place
        case spec.Map(table):
            return _mapped(table, place)
        case spec.SortMarks(tables) | spec.Compose(tables):
            combining = {*mark_order(tables), *(pair[1] for pair in compositions(tables))}
            is_inert = combining.isdisjoint({*before, after})
            # A space composes with nothing that follows it.
            return place if is_inert and after == " " else None
        case spec.Prefix(text, unless_present, only_at_origin):
            if unless_present and text == after:
                return place
            # A cut makes its second side look like the start of a document.
            return place._replace(after=text[0]) if is_split and not only_at_origin else None
        case spec.Split() if is_split:
            return place
        case spec.Split():
            splits = compile_split(step).restarts_between(before, after)
            return place._replace(is_split=True) if splits else None
        case spec.Bytes() if is_split:
            return place._replace(after=chr(after.encode()[0]))
        case spec.MarkPlaces():
            return place if is_split else None
        case spec.Suffix():
            return None
        case spec.Bytes() | spec.Strip() | spec.ReplaceText() | spec.ReplaceRun() | spec.Charsmap():
            return None
    raise unknown_step(step)


def _might_cross(tokens: Sequence[spec.AddedToken], place: Place) -> bool:
    pairs = {(letter, place.after) for letter in place.before}
    strips_before = any(letter.isspace() for letter in place.before)
    return any(
        not pairs.isdisjoint(pairwise(token.text))
        or (token.rstrip and token.text[-1] in place.before)
        or (token.single_word and (token.text[0] == place.after or place.after != " "))
        or ((token.lstrip or token.rstrip) and strips_before)
        for token in tokens
    )


def _mapped(table: Mapping[int, str], place: Place) -> Place | None:
    before, after = [c.translate(table) for c in place.before], place.after.translate(table)
    if not all(before) or len(after) != 1:
        return None
    return Place(frozenset(text[-1] for text in before), after, place.is_split)
