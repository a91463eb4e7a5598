"""Checks that the vocabularies of all formats share."""

from ..errors import TokrtlError, UnsupportedError
from ..spec import ID_BITS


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
