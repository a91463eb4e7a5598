"""The software model of the decoder."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import chain, dropwhile, groupby, takewhile
from typing import NamedTuple

from . import decoding as d
from .document import is_valid
from .errors import unknown_step
from .finish import BAD_ID, INVALID_UTF8, STOPPED
from .readers.byte_level import unspell
from .text import Step, run_steps

REPLACEMENT = "\ufffd"

_CLEAN_UP = {
    **{f" {sign}": sign for sign in ".?!,"},
    **{" ' ": "'", " n't": "n't", " 'm": "'m", " do not": " don't"},
    **{f" '{ending}": f"'{ending}" for ending in ("s", "ve", "re")},
}


class Ids(NamedTuple):
    """One packet for the decoder."""

    ids: Sequence[int]
    keep_special: bool = False


class Piece(NamedTuple):
    """What one id gives."""

    data: bytes
    is_byte: bool = False
    """It is a byte token, of a run that is judged apart from other text."""
    leaves_start: bool = True
    """The next id no longer counts as the first."""


def piece_of(rules: d.Decoding, id_: int, *, first: bool) -> Piece:
    if id_ in rules.byte_of:
        return Piece(bytes([rules.byte_of[id_]]), is_byte=True)
    if id_ in rules.verbatim:
        return Piece(rules.tokens[id_].encode(), leaves_start=id_ not in rules.restarting)
    match rules.steps:
        case (d.EndWords(suffix), *steps):
            token = rules.tokens[id_]
            space = b"" if first else piece_of_text(rules, steps, " ", first=False).data
            piece = piece_of_text(rules, steps, token.removesuffix(suffix), first=False)
            return Piece(space + piece.data, leaves_start=token.endswith(suffix))
    return piece_of_text(rules, rules.steps, rules.tokens[id_], first=first)


def piece_of_text(
    rules: d.Decoding, steps: Sequence[d.TokenStep], token: str, *, first: bool
) -> Piece:
    leaves_start = True
    for step in steps:
        match step:
            case d.WordSpaces(prefix, cleans_up):
                if not first:
                    joined = prefix is not None and token.startswith(prefix)
                    token = token.removeprefix(prefix or "") if joined else f" {token}"
                if cleans_up:
                    token = _cleaned_up(token)
            case d.MarkSpaces(mark, drops_first):
                token = token.replace(mark, "" if first and drops_first else " ")
            case d.DropDummyPrefix(mark, repeats):
                if first:
                    is_empty = not token or (repeats and token == mark)
                    leaves_start = not is_empty
                    token = token.removeprefix(mark)
            case d.Trim(character, start, stop):
                for _ in range(start):
                    token = token.removeprefix(character)
                for _ in range(stop):
                    token = token.removesuffix(character)
            case d.Rewrite(rule):
                token = "".join(Step(rule)(token))
            case _:
                raise unknown_step(step)
    if rules.joining == "runs" and re.fullmatch("<0x[+0-9A-Fa-f][0-9A-Fa-f]>", token):
        return Piece(bytes([int(token[3:5], 16)]), is_byte=True)
    return Piece(_bytes_of(token, rules), leaves_start=leaves_start)


def _bytes_of(token: str, rules: d.Decoding) -> bytes:
    if rules.joining in ("raw", "valid"):
        return token.encode("latin-1")
    if rules.joining == "spelled" and (unspelled := unspell(token)):
        return unspelled.encode("latin-1")
    return token.encode()


def _cleaned_up(token: str) -> str:
    for old, new in _CLEAN_UP.items():
        token = token.replace(old, new)
    return token


def before_stop(rules: d.Decoding, packet: Ids) -> list[int]:
    return list(takewhile(lambda id_: id_ not in rules.stop_ids, packet.ids))


def remaining(rules: d.Decoding, packet: Ids) -> list[int]:
    """The ids that are not skipped."""
    ids = before_stop(rules, packet)
    if (prompt := rules.prompt) and ids[:1] == [prompt.opens] and not packet.keep_special:
        ids = list(dropwhile(lambda id_: id_ != prompt.ends, ids))
    known = filter(rules.tokens.__contains__, ids)
    return [id_ for id_ in known if packet.keep_special or id_ not in rules.special]


def _stretches(rules: d.Decoding, packet: Ids) -> Iterator[tuple[bool, bytes]]:
    """The bytes of each run of byte tokens and of each run of others, after which it is."""
    pieces, first, piece = [], True, cache(partial(piece_of, rules))
    for id_ in remaining(rules, packet):
        pieces.append(piece(id_, first=first))
        may_start = first or rules.returns_to_start or id_ in rules.restarting
        first = may_start and not pieces[-1].leaves_start
    for is_byte, group in groupby(pieces, lambda piece: piece.is_byte):
        yield is_byte, bytes(chain.from_iterable(piece.data for piece in group))


def byte_runs(rules: d.Decoding, packet: Ids) -> list[bytes]:
    return [data for is_byte, data in _stretches(rules, packet) if is_byte]


def spelled(rules: d.Decoding, packet: Ids) -> tuple[str, int]:
    """The text before the `text_steps`, and the status."""
    read = before_stop(rules, packet)
    status = 0 if all(map(rules.tokens.__contains__, read)) else BAD_ID
    status |= STOPPED if len(read) < len(packet.ids) else 0
    texts = []
    for is_byte, data in _stretches(rules, packet):
        status |= 0 if is_valid(data) else INVALID_UTF8
        if is_valid(data) or not is_byte:
            texts.append(data.decode("utf-8", "ignore" if rules.joining == "valid" else "replace"))
        elif rules.joining == "runs":
            texts.append(REPLACEMENT * len(data))
        else:
            texts.append(
                re.sub("[\udc80-\udcff]", REPLACEMENT, data.decode(errors="surrogateescape"))
            )
    text = "".join(texts)
    for _ in range(rules.trim.start):
        text = text.removeprefix(rules.trim.character)
    return text, status


def decode(rules: d.Decoding, packet: Ids) -> tuple[str, int]:
    """The text and the status."""
    text, status = spelled(rules, packet)
    return "".join(run_steps(list(map(Step, rules.text_steps)), text)), status
