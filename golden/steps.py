"""What can be done to text, as plain data: the steps of normalizers and pre-tokenizers.

A spec is made of them, and so is a part of its decoder. `spec` has all of these names too.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # it brings numpy, which `--help` should not wait for
    from .unicode import Ranges


@dataclass(frozen=True)
class Map:
    """Replaces each code point of `table` by any number of others."""

    table: Mapping[int, str] = field(repr=False)


@dataclass(frozen=True)
class SortMarks:
    """Puts each run of combining marks in canonical order. `tables` is as in `unicode`."""

    tables: str = ""


@dataclass(frozen=True)
class Compose:
    """Canonical composition, of text that is decomposed and in order."""

    tables: str = ""


@dataclass(frozen=True)
class Strip:
    members: "Ranges"
    left: bool
    right: bool


@dataclass(frozen=True)
class ReplaceText:
    old: str
    new: str


@dataclass(frozen=True)
class ReplaceRun:
    """Replaces each whole run of `least` or more `members`."""

    members: "Ranges"
    least: int
    new: str


@dataclass(frozen=True)
class Charsmap:
    """SentencePiece's rules: the longest key wins, or `by_grapheme` as `tokenizers` has it."""

    rules: Mapping[str, str] = field(repr=False)
    by_grapheme: bool


@dataclass(frozen=True)
class Prefix:
    """Puts `text` before each piece, or only before those that come from the first character."""

    text: str
    unless_present: bool = False
    only_at_origin: bool = False
    unless_in_chat: str = ""
    """In a conversation, a text that starts with this character gets no prefix."""


@dataclass(frozen=True)
class Suffix:
    """Puts `character` after each text."""

    character: str


@dataclass(frozen=True)
class Split:
    """Splits at delimiters: the matches, or with `invert` the text between them.

    The pattern is in the form that `dialects` gives, and the behaviours are those of `tokenizers`.
    """

    pattern: str
    behaviour: str = "Isolated"
    invert: bool = False


@dataclass(frozen=True)
class Bytes:
    """Replaces each character by its UTF-8, as code points below 256."""


PLACED = 0x40000
LATER, LAST, UNPLACED = PLACED, 2 * PLACED, 4 * PLACED


@dataclass(frozen=True)
class MarkPlaces:
    """Tells symbols apart by their place in a piece, as BPE's subword prefix and word suffix do.

    It adds `LATER` to each code point but the first, or `LAST` to the last, or both. That leaves
    room for code points below `PLACED`. All others become `UNPLACED`, which no token has.
    """

    later: bool
    last: bool

    def marked(self, text: str, *, starts: bool = True, ends: bool = True) -> str:
        """`text` may be a part of a piece."""
        codes = list(map(ord, text))
        if self.later:
            first_later = 1 if starts else 0
            codes[first_later:] = [code + LATER for code in codes[first_later:]]
        if self.last and ends:
            codes[-1] += LAST
        pairs = zip(text, codes, strict=True)
        return "".join(chr(code if ord(old) < PLACED else UNPLACED) for old, code in pairs)

    def unmarked(self, token: str) -> str:
        """For people to read: the end of a piece shows as a space."""
        text = "".join(chr(ord(symbol) % PLACED) for symbol in token)
        return f"{text} " if ord(token[-1]) & LAST else text


NormalizerStep = (
    Map | SortMarks | Compose | Strip | ReplaceText | ReplaceRun | Charsmap | Prefix | Suffix
)
PreTokenizerStep = Map | Prefix | Split | Bytes | MarkPlaces
