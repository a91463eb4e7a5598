"""Where the characters of a text lie in the bytes of its packet."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..escapes import ESCAPE

Edges = NDArray[np.int64]
"""The byte at which each character starts, and then the size of the packet."""

# A character, or as much of one as is there: Python reads that as one U+FFFD.
_CHARACTER = re.compile(
    rb"""(?xs) [\xc2-\xdf] T?
        | (?: \xe0 [\xa0-\xbf] | \xed [\x80-\x9f] | [\xe1-\xec\xee\xef] T ) T?
        | (?: \xf0 [\x90-\xbf] | \xf4 [\x80-\x8f] | [\xf1-\xf3] T ) T{0,2}
        | .""".replace(b"T", rb"[\x80-\xbf]")
)


def edges_of(data: bytes) -> Edges:
    if data.isascii():
        return np.arange(len(data) + 1)
    starts = (character.start() for character in _CHARACTER.finditer(data))
    return np.append(np.fromiter(starts, dtype=np.int64), len(data))


def edges_once_unescaped(text: str, edges: Edges) -> Edges:
    """Each escape becomes one character."""
    stays = np.ones(len(edges), dtype=bool)
    for escape in ESCAPE.finditer(text):
        stays[escape.start() + 1 : escape.end()] = False
    return np.asarray(edges[stays])


def original_offsets(offsets: Any, text: str, edges: Edges) -> Edges:
    """From bytes of `text` to those of its packet.

    A place inside a character that has another size there moves to the character's start.
    """
    own = edges_of(text.encode())
    is_alike = np.append(np.diff(own) == np.diff(edges), True)
    characters = np.searchsorted(own, offsets, side="right") - 1
    return np.asarray(edges[characters] + (offsets - own[characters]) * is_alike[characters])
