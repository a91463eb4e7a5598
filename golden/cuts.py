"""Cuts: places at which a text can be divided with no change to its ids.

A *seam* is a kind of place, such as between a letter and a space. Which seams are safe depends on
the tokenizer. This finds them in a text, as the hardware's `CutFinder` does.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

ByteRange = tuple[int, int]
"""The lowest and the highest value of one byte."""
Characters = tuple[tuple[ByteRange, ...], ...]
"""A set of characters, as each way in which one of them may be spelled in UTF-8."""

NOT_IN_AN_ESCAPE = rb"(?<=[^\\][g-tv-zG-TV-Z])(?= )"
"""Before a space, and after a letter that can be neither a hex digit nor what a backslash names."""


class Seam(NamedTuple):
    """A cut goes between a character of `before` and one of `after`."""

    about: str
    before: Characters
    after: Characters
    then: Characters = ()
    """If there are any, one of them must follow."""
    drops_space: bool = False
    """The space after the cut is left out, since the tokenizer puts one before each text."""


class Cut(NamedTuple):
    end: int
    """Of the text before it."""
    start: int
    """Of the text after it. It is one more if a space is dropped."""


@cache
def characters_in(characters: Characters) -> frozenset[str]:
    spellings = (product(*(range(low, high + 1) for low, high in form)) for form in characters)
    return frozenset(bytes(one).decode() for each in spellings for one in each)


def cuts_in(text: bytes, seams: Iterable[Seam], *, has_escapes: bool = False) -> list[Cut]:
    """In order. If the text `has_escapes` of JSON, it is cut only where none can be near."""
    starts: dict[int, int] = {}
    for seam in seams:
        for found in _pattern_of(seam).finditer(text):
            end = found.start()
            starts[end] = end + 1 if seam.drops_space else starts.get(end, end)
    if has_escapes:
        plain = {found.start() for found in re.finditer(NOT_IN_AN_ESCAPE, text)}
        starts = {end: start for end, start in starts.items() if end in plain}
    return [Cut(end, start) for end, start in sorted(starts.items())]


def pieces_between(text: bytes, cuts: Sequence[Cut]) -> list[bytes]:
    starts, ends = [0, *(cut.start for cut in cuts)], [*(cut.end for cut in cuts), len(text)]
    return [text[start:end] for start, end in zip(starts, ends, strict=True)]


@cache
def _pattern_of(seam: Seam) -> re.Pattern[bytes]:
    def spellings(characters: Characters) -> list[bytes]:
        return [b"".join(rb"[\x%02x-\x%02x]" % ends for ends in form) for form in characters]

    before = b"|".join(b"(?<=%b)" % spelling for spelling in spellings(seam.before))
    after, then = b"|".join(spellings(seam.after)), b"|".join(spellings(seam.then))
    return re.compile(b"(?:%b)(?=(?:%b)(?:%b))" % (before, after, then))
