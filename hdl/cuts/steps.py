"""What each kind of step makes of the place of a cut.

Each function gives the place as the next step sees it. It raises `Unsafe` unless it can tell that
the step treats the two sides alike, whether they are together or apart.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from ...golden import spec
from ...golden.errors import unknown_step
from ...golden.unicode import codes_in, compositions, mark_order, named_class
from ..text.splitter.automaton import compile_split
from .place import (
    Known,
    Place,
    Unsafe,
    each,
    may_be,
    may_be_among,
    may_be_blank,
    refuse_if_it_differs,
)


def past_step(step: object, place: Place) -> Place:
    """`step` is one of a normalizer or a pre-tokenizer, or a tuple of added tokens."""
    if step == ():
        return place
    if isinstance(step, spec.Map):
        return _past_map(step.table, place)
    if place.instead:
        raise Unsafe("only a map can turn a prefix back into the space that it stands for")
    match step:
        case tuple(tokens):
            return _past_tokens(tokens, place)
        case spec.SortMarks(tables) | spec.Compose(tables):
            return _past_normal_form(tables, place)
        case spec.Charsmap():
            return _past_charsmap(step, place)
        case spec.Strip():
            return _past_strip(step, place)
        case spec.ReplaceRun():
            return _past_runs(step, place)
        case spec.ReplaceText(old):
            return _past_replacement(old, place)
        case spec.Prefix():
            return _past_prefix(step, place)
        case spec.Split():
            return _past_split(step, place)
        case spec.Bytes():
            return _past_bytes(place)
        case spec.MarkPlaces() if place.is_split:
            return place
        case spec.MarkPlaces() | spec.Suffix():
            raise Unsafe("it would mark the cut as the end of a piece or a text")
    raise unknown_step(step)


def _past_map(table: Mapping[int, str], place: Place) -> Place:
    texts = [character.translate(table) for character in place.after]
    instead = place.instead and place.instead.translate(table)
    if not all(texts) or (place.instead and not instead):
        raise Unsafe("the character after the cut may be deleted")
    stays_single = all(len(text) == 1 for text in texts)
    if not stays_single:
        refuse_if_it_differs(place, "a map that lengthens the text")
    after = frozenset(text[0] for text in texts)
    return place._replace(
        before=each(place.before, lambda c: c.translate(table)[-1:]),
        after=after,
        then=each(place.then, lambda c: c.translate(table)[:1]) if stays_single else None,
        instead=None if after == {instead} else instead,
    )


def _past_tokens(tokens: Sequence[spec.AddedToken], place: Place) -> Place:
    before, after, then = place.before, place.after, place.then
    blank_before, blank_after = may_be_blank(before), may_be_blank(after)
    word_after = any(character.isalnum() or character == "_" for character in after)
    for token in tokens:
        text = token.text
        ends_here, starts_here = may_be(before, text[-1]), text[0] in after
        if any(right in after and may_be(before, left) for left, right in pairwise(text)):
            raise Unsafe("an added token may lie across the cut")
        if token.rstrip and blank_after and (ends_here or blank_before):
            raise Unsafe("an added token may strip the blanks after the cut")
        if token.lstrip and blank_before and (starts_here or blank_after):
            raise Unsafe("an added token may strip the blanks before the cut")
        if token.single_word and (starts_here or (ends_here and word_after)):
            raise Unsafe("an added token that must be a whole word may touch the cut")

        starts_next = may_be(then, text[0])
        covers_next = starts_here and (len(text) == 1 or may_be(then, text[1]))
        if starts_next or covers_next:
            refuse_if_it_differs(place, "an added token")
            place = place._replace(then=None)
        if ends_here:
            place = place._replace(may_start=True)
    return place


def _past_normal_form(tables: str, place: Place) -> Place:
    marks, pairs = set(mark_order(tables)), compositions(tables)
    firsts, seconds = ({pair[n] for pair in pairs} | marks for n in (0, 1))
    if may_be(place.after, firsts | seconds):
        raise Unsafe("the character after the cut may move or compose")

    def widened(known: Known, changing: set[str]) -> Known:
        return known | marks | set(pairs.values()) if known and known & changing else known

    return place._replace(before=widened(place.before, seconds), then=widened(place.then, firsts))


def _past_charsmap(step: spec.Charsmap, place: Place) -> Place:
    refuse_if_it_differs(place, "a charsmap")
    rules, before, then = step.rules, place.before, place.then
    if any(may_be(place.after, key) for key in rules if len(key) > 1):
        raise Unsafe("a rule for several characters may lie across the cut")
    if step.by_grapheme:  # a grapheme is replaced whole, by the rule for its start
        if not _starts_grapheme(place, rules):
            raise Unsafe("the cut may lie inside a grapheme")
        before, then = _if_ascii(before), _if_ascii(then)
    after = [rules.get(character, character) for character in place.after]
    if any(len(text) != 1 for text in after):
        raise Unsafe("the character after the cut may become several, or none")

    def with_rules(known: Known, end: int) -> Known:
        """A rule may replace a character at that `end` of its key."""
        if not known:
            return known
        outputs = {new and new[end] for old, new in rules.items() if old[end] in known}
        return None if "" in outputs else known | outputs

    return place._replace(
        before=with_rules(before, -1), after=frozenset(after), then=with_rules(then, 0)
    )


def _starts_grapheme(place: Place, rules: Mapping[str, str]) -> bool:
    """Or if a space does not, then no rule is for the grapheme that it is in."""
    joining = set(map(chr, codes_in(named_class("prepend"))))
    if " " in rules or any(key[0] in joining for key in rules):
        return False
    return place.after == {" "} or (place.after == {"\n"} and not may_be(place.before, "\r"))


def _if_ascii(known: Known) -> Known:
    return known if known and "".join(known).isascii() else None


def _past_strip(step: spec.Strip, place: Place) -> Place:
    in_before, in_after, in_then = (may_be_among(known, step.members) for known in place[:3])
    if in_before and (step.left or step.right or not in_after):
        raise Unsafe("what is before the cut may be stripped")
    if not in_after:
        refuse_if_it_differs(place, "stripping")
        return place
    if in_then or len(place.after) > 1:
        raise Unsafe("more than one known character may be stripped after the cut")
    if not step.left:
        return place
    if place.may_start:
        raise Unsafe("the whole text may be stripped at the cut too")
    return place._replace(instead="")


def _past_runs(step: spec.ReplaceRun, place: Place) -> Place:
    in_before, in_after, in_then = (may_be_among(known, step.members) for known in place[:3])
    if in_before and in_after:
        raise Unsafe("a run may lie across the cut")
    is_too_short = step.least > 1 and not in_then
    if in_after and not is_too_short and place.after != {step.new}:
        refuse_if_it_differs(place, "a run's replacement")
        if not step.new:
            raise Unsafe("a run after the cut may be deleted")
        place = place._replace(after=place.after | {step.new[0]}, then=None)
    if in_then:
        refuse_if_it_differs(place, "a run's replacement")
        place = place._replace(then=None)
    return place._replace(before=None) if in_before else place


def _past_replacement(old: str, place: Place) -> Place:
    refuse_if_it_differs(place, "a replacement")
    if may_be(place.after, old):
        raise Unsafe("the text that is replaced may lie across the cut, or start there")
    before = None if may_be(place.before, old[-1:]) else place.before
    return place._replace(before=before, then=None)


def _past_prefix(step: spec.Prefix, place: Place) -> Place:
    """A cut makes its second side look like the start of a document, so it gets the prefix."""
    text = step.text
    if place.differs_alone:  # it has lost a space, which the prefix may bring back
        if place.may_start or place.before is None or len(text) != 1:
            raise Unsafe("the prefix need not take the place of the space that was dropped")
        if step.only_at_origin:
            raise Unsafe("the character that would get the prefix may have been stripped")
        if place.then is None or (step.unless_present and text in place.then):
            raise Unsafe("the second side may get no prefix")
        return place._replace(instead=None if place.after == {text} else text)
    if step.unless_present and place.after == {text}:
        return place
    if step.only_at_origin or not place.is_split:
        raise Unsafe("the second side would get a prefix that the whole text lacks")
    return place._replace(after=frozenset(text[0]), then=None)


def _past_split(step: spec.Split, place: Place) -> Place:
    refuse_if_it_differs(place, "a split")
    machine = compile_split(step)
    if place.is_split or machine.restarts_between(place.before, place.after):
        return place._replace(is_split=True)
    if place.then and machine.has_restarted_by(place.before, place.after, place.then):
        return place._replace(is_split=True)
    if not machine.goes_on_between(place.before, place.after):
        raise Unsafe("the pattern may split the second side by what came before it")
    return place._replace(may_start=True, then=None)


def _past_bytes(place: Place) -> Place:
    refuse_if_it_differs(place, "the step to bytes")
    before = each(place.before, lambda c: chr(c.encode()[-1]))
    after = frozenset(chr(c.encode()[0]) for c in place.after)
    return place._replace(before=before, after=after, then=None)
