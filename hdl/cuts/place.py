"""What is known of the characters around a cut, as it goes through a tokenizer's steps."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ...golden.unicode import Ranges, members_of

Known = frozenset[str] | None
"""The characters that may stand somewhere. With None it may be any, or there may be none."""


class Place(NamedTuple):
    """A cut, as one step sees it in the whole text."""

    before: Known
    after: frozenset[str]
    then: Known
    """What follows `after`."""
    instead: str | None
    """What the second side has in place of `after` when it is alone, if that differs."""
    is_split: bool = False
    """A piece ends here in any case."""
    may_start: bool = False
    """A text or a piece may start here."""

    @property
    def differs_alone(self) -> bool:
        """The second side does not start as it does in the whole text. A step must mend that."""
        return self.instead is not None


class Unsafe(Exception):
    """A step might treat the two sides otherwise when they are apart. It gives the reason."""


def refuse_if_it_differs(place: Place, step: str) -> None:
    if place.differs_alone:
        raise Unsafe(f"{step} would see the second side start otherwise when it is alone")


def may_be(known: Known, characters: Iterable[str]) -> bool:
    return known is None or not known.isdisjoint(characters)


def may_be_among(known: Known, ranges: Ranges) -> bool:
    return known is None or bool(members_of(ranges)[list(map(ord, known))].any())


def may_be_blank(known: Known) -> bool:
    return known is None or any(character.isspace() for character in known)


def each(known: Known, becomes: Callable[[str], str]) -> Known:
    """What they become. If one of them is deleted, anything may stand there."""
    if known is None:
        return None
    changed = frozenset(map(becomes, known))
    return None if "" in changed else changed
