"""Reads llama2.c's tokenizer.bin, by restoring the SentencePiece model that it was made from."""

import struct
from collections.abc import Iterator

from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec

from ..errors import TokrtlError
from ..reference import SentencePiece
from ..spec import Spec
from ..symbols import MARK
from .sentencepiece_model import Piece, read_sentencepiece
from .vocabulary import SpecialTokens

HEAD = struct.Struct("<fi")
"""Before each token's bytes: its score and their number. The file starts with the greatest."""

FIXED = (
    *((Piece.UNKNOWN, "<unk>"), (Piece.CONTROL, "<s>"), (Piece.CONTROL, "</s>")),
    *((Piece.BYTE, f"<0x{byte:02X}>") for byte in range(256)),
)


def is_llama2_bin(data: bytes) -> bool:
    return data[2:4] == b"\0\0" and data[8:17] == b"\5\0\0\0<unk>"


def _tokens(data: bytes, name: str) -> Iterator[tuple[float, bytes]]:
    longest, at = int.from_bytes(data[:4], "little"), 4
    while at < len(data):
        score, size = HEAD.unpack(data[at : at + HEAD.size].ljust(HEAD.size, b"\xff"))
        at += HEAD.size + size
        if not 0 < size <= longest or at > len(data):
            raise TokrtlError(f"{name} is truncated or damaged")
        yield score, data[at - size : at]


def read_llama2_bin(data: bytes, name: str, special: SpecialTokens) -> tuple[Spec, SentencePiece]:
    tokens = list(_tokens(data, name))
    if len(tokens) <= len(FIXED):
        raise TokrtlError(f"{name} is truncated: it ends within its {len(FIXED)} fixed tokens")
    proto = ModelProto()
    proto.trainer_spec.model_type, proto.trainer_spec.byte_fallback = TrainerSpec.BPE, True
    proto.normalizer_spec.remove_extra_whitespaces = False
    for id_, ((kind, text), (_, stored)) in enumerate(zip(FIXED, tokens, strict=False)):
        if kind == Piece.BYTE and stored not in (text.encode(), chr(id_ - 3).encode()):
            raise TokrtlError(f"token {id_} of {name} is {stored!r}, where {text} belongs")
        proto.pieces.add(piece=text, type=kind)
    for id_, (score, stored) in enumerate(tokens[len(FIXED) :], len(FIXED)):
        try:
            proto.pieces.add(piece=stored.decode().replace(" ", MARK), score=score)
        except UnicodeDecodeError:
            raise TokrtlError(f"token {id_} of {name} is not UTF-8") from None
    return read_sentencepiece(proto.SerializeToString(), name, special)
