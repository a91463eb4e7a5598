"""Checks that the vocabularies of all formats share."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from ..errors import TokrtlError, UnsupportedError
from ..spec import ID_BITS, Bpe


class SpecialTokens(NamedTuple):
    """What a user asks for, where the file's own text spells none."""

    given: Mapping[str, int] = MappingProxyType({})
    with_control: bool = False
    """The file's control tokens too."""


def check_id(token: str, id_: object) -> None:
    if type(id_) is not int or id_ < 0:
        raise TokrtlError(f"the id of the token {token!r} is {id_!r}, not a whole number")
    if id_ >> ID_BITS:
        raise UnsupportedError(f"the id {id_} of {token!r}, over {(1 << ID_BITS) - 1:,},")


def checked_ids(vocab: object) -> dict[str, int]:
    if not isinstance(vocab, dict) or not vocab:
        raise TokrtlError("the vocabulary is not a table from tokens to ids, or is empty")
    for token, id_ in vocab.items():
        check_id(token, id_)
    return vocab


def read_merges(vocab: object, merges: Iterable[tuple[str, object]], prefix: str = "") -> Bpe:
    """Checks a vocabulary and its merges, each of which comes with its place for messages.

    The right side of a merge has the subword `prefix`, and loses it.
    """
    ids = checked_ids(vocab)
    owners: dict[int, str] = {}
    for token, id_ in ids.items():
        if owners.setdefault(id_, token) != token:
            raise UnsupportedError(f"one id, {id_}, for both {owners[id_]!r} and {token!r}")
    ranks = {}
    for rank, (place, merge) in enumerate(merges):
        left, right = _sides_of(merge, place)
        if not right.startswith(prefix):
            raise TokrtlError(f"{place} has {right!r}, without the prefix {prefix!r}")
        for token in (left, right, left + right.removeprefix(prefix)):
            if token not in ids:
                raise TokrtlError(f"{place} needs {token!r}, which the vocabulary lacks")
        ranks[left, right] = rank
    return Bpe(ids=ids, pair_ranks=ranks, of_bytes=False)


def _sides_of(merge: object, place: str) -> tuple[str, str]:
    """A merge is a list of two tokens, or one text with a space between them."""
    match merge.split(" ") if isinstance(merge, str) else merge:
        case [left, right] if isinstance(left, str) and isinstance(right, str):
            return left, right
    raise TokrtlError(f"{place} is not two tokens: {merge!r:.60}")
