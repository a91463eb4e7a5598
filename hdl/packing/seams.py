"""The seams that cores with lanes know, and the bits with which an image says which are safe.

Stored cores are built for these lists, so they never change: other seams are another layout. No
analysis is called from here. Its answer is an argument, and any answer that is true will do.
"""

from collections.abc import Callable, Sequence

from ...golden.cuts import Characters, Seam
from .store import Packer, Store
from .words import Constants, pack_constants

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
TYPOGRAPHY: Characters = (((0xE2, 0xE2), (0x80, 0x80), (0x90, 0xA7)),)
"""Dashes, curly quotes, bullets and the ellipsis."""

STOPS = _ascii("!", ",", ".", ":;", "?")
OPERATORS = _ascii('"&', "(+", "-", "=", "@", "\\", "^", "`", "{", "}~")
UNDERSCORE, BRACKETS, TAG_SIGNS = _ascii("_"), _ascii("[", "]"), _ascii("/", "<", ">")
"""Added tokens often have these beside letters. So each kind is safe or unsafe by itself."""


LAYOUT_2 = (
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
LAYOUT_1 = LAYOUT_2[:1]
SEAMS = LAYOUT_2
"""Those of a new core."""


def _on_both_sides(name: str, signs: Characters) -> tuple[Seam, Seam]:
    return (
        Seam(f"between an ASCII letter or digit and {name}", LETTERS + DIGITS, signs),
        Seam(f"between {name} and an ASCII letter or digit", signs, LETTERS + DIGITS),
    )


WORD_LAYOUT_1 = (
    *LAYOUT_2,
    *_on_both_sides("a stop or a comma", STOPS),
    *_on_both_sides("an operator, a parenthesis or a quote", OPERATORS),
    *_on_both_sides("an underscore", UNDERSCORE),
    *_on_both_sides("a square bracket", BRACKETS),
    *_on_both_sides("a slash or an angle bracket", TAG_SIGNS),
    *_on_both_sides("a dash or a curly quote", TYPOGRAPHY),
    Seam("between a dash or a curly quote and a space", TYPOGRAPHY, SPACE),
    Seam("between an ASCII letter and an apostrophe", LETTERS, _ascii("'")),
    Seam("before a line end that follows a sign", STOPS + OPERATORS, LINE_END),
    Seam("before the last of several spaces, if a letter follows", SPACE, SPACE, LETTERS),
    Seam("the same, if a sign follows", SPACE, SPACE, STOPS + OPERATORS + UNDERSCORE),
    Seam("at a space between a stop and an ASCII letter", STOPS, SPACE, LETTERS, drops_space=True),
)
WORD_SEAMS = WORD_LAYOUT_1
"""Those of a new core with a cache of words. Shorter words come again more often."""

SAFE_SEAMS = "may_cut"
"""The name of the table."""

SafeAmong = Callable[[Sequence[Seam]], Sequence[Seam]]
"""Chooses those of some seams at which a tokenizer's text may be cut."""


def _bits(store: Store, name: str, seams: Sequence[Seam], safe_among: SafeAmong) -> Constants:
    bits = sum(1 << seams.index(seam) for seam in safe_among(seams))
    return pack_constants(store, name, [bits], len(seams))


def _one_bit_1(store: Store, name: str, safe_among: SafeAmong) -> Constants:
    return _bits(store, name, LAYOUT_1, safe_among)


def _bit_for_each_2(store: Store, name: str, safe_among: SafeAmong) -> Constants:
    return _bits(store, name, LAYOUT_2, safe_among)


pack_seams = Packer("seams", _one_bit_1, _bit_for_each_2)
"""A bit for each seam of the core, which is set if it is safe."""


def _bit_for_each_word_seam_1(store: Store, name: str, safe_among: SafeAmong) -> Constants:
    return _bits(store, name, WORD_LAYOUT_1, safe_among)


pack_word_seams = Packer("word seams", _bit_for_each_word_seam_1)
"""The same, for a core with a cache of words."""


def seams_of(*, has_word_cache: bool) -> Sequence[Seam]:
    return WORD_SEAMS if has_word_cache else SEAMS
