"""The kinds of place at which lanes may cut a document, as patterns of UTF-8 bytes."""

from functools import cache
from itertools import product
from typing import NamedTuple

Bytes = tuple[int, int]
"""The lowest and the highest value of one byte."""
Characters = tuple[tuple[Bytes, ...], ...]
"""Each way in which one of them may be spelled."""

REST = (0x80, 0xBF)


def _ascii(*ranges: str) -> Characters:
    return tuple(((ord(ends[0]), ord(ends[-1])),) for ends in ranges)


SPACE, LINE_END = _ascii(" "), _ascii("\n")
LETTERS = _ascii("AZ", "az")
DIGITS = _ascii("09")
SIGNS = _ascii("!@", "[`", "{~")
OTHER_SCRIPTS: Characters = (
    ((0xC3, 0xDF), REST),
    ((0xE0, 0xE0), (0xA0, 0xBF), REST),
    ((0xE1, 0xE1), (0x80, 0x8F), REST),
    ((0xE4, 0xEC), REST, REST),
    ((0xED, 0xED), (0x80, 0x9F), REST),
)
"""From accented Latin to Ethiopic, ideographs and Hangul. There is no white space among them."""
IDEOGRAPHS: Characters = (
    ((0xE4, 0xE4), (0xB8, 0xBF), REST),
    ((0xE5, 0xE8), REST, REST),
    ((0xE9, 0xE9), (0x80, 0x9F), REST),
)
HIRAGANA: Characters = (
    ((0xE3, 0xE3), (0x81, 0x81), (0x81, 0xBF)),
    ((0xE3, 0xE3), (0x82, 0x82), (0x80, 0x93)),
)
CJK_STOPS: Characters = (
    ((0xE3, 0xE3), (0x80, 0x80), (0x81, 0x82)),
    ((0xEF, 0xEF), (0xBC, 0xBC), (0x8C, 0x8C)),
)
"""The two commas and the full stop."""


class Seam(NamedTuple):
    """A cut goes between a character of `before` and one of `after`."""

    about: str
    before: Characters
    after: Characters
    then: Characters = ()
    """If there are any, one of them must follow."""
    drops_space: bool = False
    """The space after the cut is left out, since the tokenizer puts one before each text."""


SEAMS = (
    Seam("between an ASCII letter and a space", LETTERS, SPACE),
    Seam("between a digit or a sign and a space", SIGNS, SPACE),
    Seam("between a letter of another script and a space", OTHER_SCRIPTS, SPACE),
    Seam("before a line end that follows an ASCII letter or a digit", LETTERS + DIGITS, LINE_END),
    Seam("after a line end, before an ASCII letter or a digit", LINE_END, LETTERS + DIGITS),
    Seam("between an ideograph and a comma or a full stop", IDEOGRAPHS, CJK_STOPS),
    Seam("between hiragana and a comma or a full stop", HIRAGANA, CJK_STOPS),
    Seam("before a space between ASCII letters", LETTERS, SPACE, LETTERS),
    Seam("at a space between ASCII letters", LETTERS, SPACE, LETTERS, drops_space=True),
    Seam("at a space in another script", OTHER_SCRIPTS, SPACE, OTHER_SCRIPTS, drops_space=True),
)
"""An image has a bit for each, in this order. Another list is another layout."""


@cache
def characters_in(characters: Characters) -> frozenset[str]:
    spellings = (product(*(range(low, high + 1) for low, high in form)) for form in characters)
    return frozenset(bytes(one).decode() for each in spellings for one in each)
