"""Reads a SentencePiece .model file."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec

from ..errors import TokrtlError, UnsupportedError
from ..reference import SentencePiece
from ..spec import (
    AddedToken,
    Alignment,
    Bpe,
    Charsmap,
    Map,
    NormalizerStep,
    Prefix,
    ReplaceRun,
    ReplaceText,
    Spec,
    Strip,
    Suffix,
    Unigram,
)
from ..symbols import MARK
from .charsmap import read_charsmap
from .models import UNKNOWN_PENALTY
from .vocabulary import SpecialTokens, check_id

Piece = ModelProto.SentencePiece

REBASE_PAST = 100_000.0
PLACEHOLDER = "\ud800"
"""Holds the place of the dummy prefix, out of reach of the rules: no text has a surrogate."""
DELETED = "\ud801"
BLANK = ((ord(" "), ord(" ")),)


def is_sentencepiece(data: bytes) -> bool:
    """The file starts with the tag and length of a piece, and that with those of its text."""
    return len(data) > 4 and data[0] == data[2] == 0x0A and data[3] < data[1] and b"\0" in data


def read_sentencepiece(
    data: bytes, name: str, special: SpecialTokens
) -> tuple[Spec, SentencePiece]:
    try:
        proto = ModelProto.FromString(data)
    except DecodeError:
        raise TokrtlError(f"{name} is truncated, or is no SentencePiece model") from None
    # The pieces come first, so a file that is cut after one of them still parses.
    if not proto.pieces or not proto.HasField("normalizer_spec"):
        raise TokrtlError(f"{name} is empty or truncated: it has no pieces or no normalizer")
    if not all(isinstance(piece.piece, str) for piece in proto.pieces):
        raise TokrtlError(f"{name} is damaged: one of its pieces is not UTF-8")
    if (kind := proto.trainer_spec.model_type) not in (TrainerSpec.UNIGRAM, TrainerSpec.BPE):
        raise UnsupportedError(f"a SentencePiece {TrainerSpec.ModelType.Name(kind).lower()} model")
    pieces = _pieces(proto, name)
    normalizer = tuple(_normalizer(proto))
    if kind == TrainerSpec.BPE:
        frozen = (AddedToken(text, id_) for text, id_ in pieces[Piece.USER_DEFINED].items())
        model = _bpe(proto, pieces)
        spec = Spec(normalizer=normalizer, normalized_tokens=tuple(frozen), model=model)
    else:
        spec = Spec(normalizer=normalizer, model=_unigram(proto, pieces))
    alignment = Alignment(
        style="units",
        word_mark=_space_of(proto),
        normalizer=tuple(_normalizer(proto, for_offsets=True)),
    )
    spec = replace(spec, raw_tokens=_special_tokens(proto, special), alignment=alignment)
    return spec, SentencePiece(data, name, spec)


def with_one_space_in_chat(spec: Spec) -> Spec:
    """A template that writes a space after a token means the dummy prefix, and no second space."""
    if spec.normalizer[:1] != (Prefix(PLACEHOLDER),):
        return spec
    return replace(spec, normalizer=(Prefix(PLACEHOLDER, unless_in_chat=" "), *spec.normalizer[1:]))


def _special_tokens(proto: Any, special: SpecialTokens) -> tuple[AddedToken, ...]:
    ids = {
        piece.piece: id_
        for id_, piece in enumerate(proto.pieces)
        if special.with_control and piece.type in (Piece.CONTROL, Piece.UNKNOWN)
    }
    owners: dict[int, str] = {}
    for text, id_ in (ids := ids | dict(special.given)).items():
        check_id(text, id_)
        piece = proto.pieces[id_] if id_ < len(proto.pieces) else Piece(type=Piece.UNUSED)
        is_taken = piece.type == Piece.BYTE or (piece.type == Piece.NORMAL and piece.piece != text)
        if not text or is_taken:
            raise TokrtlError(
                f"the special token {text!r} is empty, or its id {id_} is an ordinary piece's"
            )
        if owners.setdefault(id_, text) != text:
            raise TokrtlError(f"the special tokens {owners[id_]!r} and {text!r} have one id, {id_}")
    return tuple(AddedToken(text, id_, special=True) for text, id_ in sorted(ids.items()))


def keeping(rules: dict[str, str], pieces: Iterable[str]) -> dict[str, str]:
    """The rules, where user-defined `pieces` are found first and left as they are."""
    if not (kept := set(pieces)):
        return rules
    return {
        key: new
        for key, new in rules.items()
        if not any(key[:n] in kept for n in range(1, len(key)))
    } | {text: text for text in sorted(kept)}


def _space_of(proto: Any) -> str:
    return MARK if proto.normalizer_spec.escape_whitespaces else " "


def _normalizer(proto: Any, *, for_offsets: bool = False) -> Iterator[NormalizerStep]:
    options = proto.normalizer_spec
    rules = read_charsmap(options.precompiled_charsmap) if options.precompiled_charsmap else {}
    rules = keeping(rules, (one.piece for one in proto.pieces if one.type == Piece.USER_DEFINED))
    space = _space_of(proto)
    trims, prefixes = options.remove_extra_whitespaces, options.add_dummy_prefix
    if trims and any("  " in new for new in rules.values()):
        raise UnsupportedError("a rule or user-defined piece with two spaces in a row")

    is_suffix = prefixes and proto.trainer_spec.treat_whitespace_as_suffix
    if is_suffix and trims:
        yield from _trimmed_before_suffix(rules, space)
        return
    if for_offsets and prefixes and trims and not all(rules.values()):
        yield from _prefixed_before_deleting(rules, space)
        return
    if prefixes and not trims:
        yield Suffix(PLACEHOLDER) if is_suffix else Prefix(PLACEHOLDER)
    if rules:
        yield Charsmap(rules, by_grapheme=False)
    if trims:
        yield from (Strip(BLANK, left=True, right=False), ReplaceRun(BLANK, 1, space))
        if prefixes:
            yield Prefix(space)
        yield _strip_end(space)
    else:
        yield Map({ord(" "): space, ord(PLACEHOLDER): space})


def _strip_end(space: str) -> Strip:
    return Strip(((ord(space), ord(space)),), left=False, right=True)


def _prefixed_before_deleting(rules: dict[str, str], space: str) -> Iterator[NormalizerStep]:
    """The prefix starts at the first character that is no space, even if that one is deleted."""
    yield Charsmap({key: new or DELETED for key, new in rules.items()}, by_grapheme=False)
    yield from (Strip(BLANK, left=True, right=False), Prefix(" "), Map({ord(DELETED): ""}))
    yield from (ReplaceRun(BLANK, 1, space), _strip_end(space))


def _trimmed_before_suffix(rules: dict[str, str], space: str) -> Iterator[NormalizerStep]:
    """A text of spaces gets no suffix. Any other does, even if nothing else is left of it.

    So the placeholder goes before such a text, and keeps it from being empty.
    """
    if rules:
        yield Charsmap({key: new or DELETED for key, new in rules.items()}, by_grapheme=False)
    yield from (Strip(BLANK, left=True, right=False), Prefix(PLACEHOLDER))
    if not all(rules.values()):
        yield Map({ord(DELETED): ""})
    yield ReplaceRun(BLANK, 1, " ")
    if not all(rules.values()):
        yield ReplaceText(PLACEHOLDER + " ", PLACEHOLDER)
    yield from (Map({ord(" "): space}), _strip_end(space), Suffix(space))
    yield Map({ord(PLACEHOLDER): ""})


def _pieces(proto: Any, name: str) -> dict[int, dict[str, int]]:
    """The ids of the pieces of each type."""
    check_id(proto.pieces[-1].piece, len(proto.pieces) - 1)
    pieces: dict[int, dict[str, int]] = defaultdict(dict)
    for id_, piece in enumerate(proto.pieces):
        if not math.isfinite(piece.score):
            raise TokrtlError(f"{name} is damaged: the score of {piece.piece!r} is {piece.score}")
        pieces[piece.type][piece.piece] = id_
    if not pieces[Piece.NORMAL] or not pieces[Piece.UNKNOWN]:
        raise TokrtlError(f"{name} is damaged: it has no ordinary pieces, or no unknown one")
    return pieces


def _byte_ids(proto: Any, pieces: dict[int, dict[str, int]]) -> dict[int, int] | None:
    """The reference refuses a model that lacks one."""
    ids = {byte: pieces[Piece.BYTE].get(f"<0x{byte:02X}>", 0) for byte in range(256)}
    return ids if proto.trainer_spec.byte_fallback else None


def _unigram(proto: Any, pieces: dict[int, dict[str, int]]) -> Unigram:
    scores = {text: proto.pieces[id_].score for text, id_ in pieces[Piece.NORMAL].items()}
    bonuses = {
        t: float(np.float32(0.1 * (len(t.encode()) - 1))) for t in pieces[Piece.USER_DEFINED]
    }
    return Unigram(
        ids=pieces[Piece.NORMAL] | pieces[Piece.USER_DEFINED],
        scores=scores | bonuses,
        unknown=min(pieces[Piece.UNKNOWN].values()),
        unknown_score=float(np.float32(min(scores.values())) - np.float32(UNKNOWN_PENALTY)),
        byte_ids=_byte_ids(proto, pieces),
        precision=24,
        rebase_past=REBASE_PAST,
    )


def _bpe(proto: Any, pieces: dict[int, dict[str, int]]) -> Bpe:
    ids = pieces[Piece.NORMAL]
    if unused := list(pieces[Piece.UNUSED]):
        raise UnsupportedError(f"the unused piece {unused[0]!r} in a BPE model")
    # The reference merges first, and only then sees what is unknown.
    for text in ids:
        if lacking := [c for c in text if c not in ids and c not in pieces[Piece.USER_DEFINED]]:
            raise UnsupportedError(f"the BPE piece {text!r}, where {lacking[0]!r} is no piece,")
    byte_ids = _byte_ids(proto, pieces)
    return Bpe(
        ids=ids,
        token_ranks={text: -proto.pieces[id_].score for text, id_ in ids.items()},
        of_bytes=False,
        unknown=None if byte_ids else min(pieces[Piece.UNKNOWN].values()),
        fuses_unknowns=True,
        byte_ids=byte_ids,
    )
