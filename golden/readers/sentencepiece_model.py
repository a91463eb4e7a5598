"""Reads a SentencePiece .model file."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec

from ..errors import TokrtlError, UnsupportedError
from ..reference import SentencePiece
from ..spec import Charsmap, Map, NormalizerStep, Prefix, ReplaceRun, Spec, Strip, Unigram
from .charsmap import read_charsmap
from .models import UNKNOWN_PENALTY
from .vocabulary import check_id

Piece = ModelProto.SentencePiece

REBASE_PAST = 100_000.0
PLACEHOLDER = "\ud800"
"""Holds the place of the dummy prefix, out of reach of the rules: no text has a surrogate."""


def is_sentencepiece(data: bytes) -> bool:
    """The file starts with the tag and length of a piece, and that with those of its text."""
    return len(data) > 4 and data[0] == data[2] == 0x0A and data[3] < data[1] and b"\0" in data


def read_sentencepiece(data: bytes, name: str) -> tuple[Spec, SentencePiece]:
    try:
        proto = ModelProto.FromString(data)
    except DecodeError:
        raise TokrtlError(f"{name} is truncated, or is no SentencePiece model") from None
    # The pieces come first, so a file that is cut after one of them still parses.
    if not proto.pieces or not proto.HasField("normalizer_spec"):
        raise TokrtlError(f"{name} is empty or truncated: it has no pieces or no normalizer")
    if not all(isinstance(piece.piece, str) for piece in proto.pieces):
        raise TokrtlError(f"{name} is damaged: one of its pieces is not UTF-8")
    if (kind := proto.trainer_spec.model_type) != TrainerSpec.UNIGRAM:
        raise UnsupportedError(f"a SentencePiece {TrainerSpec.ModelType.Name(kind).lower()} model")
    if proto.trainer_spec.treat_whitespace_as_suffix:
        raise UnsupportedError("SentencePiece's treat_whitespace_as_suffix")
    spec = Spec(normalizer=tuple(_normalizer(proto)), model=_unigram(proto, name))
    return spec, SentencePiece(data, name, spec)


def _normalizer(proto: Any) -> Iterator[NormalizerStep]:
    options = proto.normalizer_spec
    rules = read_charsmap(options.precompiled_charsmap) if options.precompiled_charsmap else {}
    # User-defined pieces are found first, and left as they are.
    kept = {piece.piece for piece in proto.pieces if piece.type == Piece.USER_DEFINED}
    if kept:
        rules = {
            key: new
            for key, new in rules.items()
            if not any(key[:n] in kept for n in range(1, len(key)))
        } | {text: text for text in sorted(kept)}
    space = "▁" if options.escape_whitespaces else " "
    trims, prefixes = options.remove_extra_whitespaces, options.add_dummy_prefix
    if trims and any("  " in new for new in rules.values()):
        raise UnsupportedError("a rule or user-defined piece with two spaces in a row")

    if prefixes and not trims:
        yield Prefix(PLACEHOLDER)
    if rules:
        yield Charsmap(rules, by_grapheme=False)
    if trims:
        blank = ((ord(" "), ord(" ")),)
        yield from (Strip(blank, left=True, right=False), ReplaceRun(blank, 1, space))
        if prefixes:
            yield Prefix(space)
        yield Strip(((ord(space), ord(space)),), left=False, right=True)
    else:
        yield Map({ord(" "): space, ord(PLACEHOLDER): space})


def _unigram(proto: Any, name: str) -> Unigram:
    check_id(proto.pieces[-1].piece, len(proto.pieces) - 1)
    ids, scores, byte_ids, normal, unknown = {}, {}, {}, [], []
    bytes_by_name = {f"<0x{byte:02X}>": byte for byte in range(256)}
    for id_, piece in enumerate(proto.pieces):
        text = piece.piece
        if piece.type == Piece.NORMAL:
            ids[text], scores[text] = id_, piece.score
            normal.append(piece.score)
        elif piece.type == Piece.USER_DEFINED:
            ids[text], scores[text] = id_, float(np.float32(0.1 * (len(text.encode()) - 1)))
        elif piece.type == Piece.BYTE and text in bytes_by_name:
            byte_ids[bytes_by_name[text]] = id_
        elif piece.type == Piece.UNKNOWN:
            unknown.append(id_)
    if not normal or not unknown:
        raise TokrtlError(f"{name} is damaged: it has no ordinary pieces, or no unknown one")
    return Unigram(
        ids=ids,
        scores=scores,
        unknown=unknown[0],
        unknown_score=float(np.float32(min(normal)) - np.float32(UNKNOWN_PENALTY)),
        byte_ids=byte_ids if proto.trainer_spec.byte_fallback else None,
        precision=24,
        rebase_past=REBASE_PAST,
    )
