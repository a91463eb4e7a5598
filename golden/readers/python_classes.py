"""Marian and ByT5, whose classes in `transformers` are Python and have no tokenizer.json.

What such a class has loaded is kept in a file of our own, a `PythonClass`. The spec follows from
that alone, so no later `transformers` can change it.
"""

import base64
import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from sentencepiece.sentencepiece_model_pb2 import ModelProto

from ..codes import code_of
from ..decoding import Decoding
from ..errors import TokrtlError, UnsupportedError
from ..files import parse_json
from ..spec import (
    AddedToken,
    Bpe,
    Bytes,
    Greedy,
    LanguageCodes,
    Map,
    Slot,
    Spec,
    Strip,
    Template,
    Unigram,
)
from ..symbols import MARK, as_bytes
from ..text import Keys
from ..unicode import named_class
from .decoders import of_sentencepiece
from .sentencepiece_model import Piece, read_sentencepiece
from .vocabulary import SpecialTokens, checked_ids

MARIAN, BYT5 = "MarianTokenizer", "ByT5Tokenizer"
BLANKS = "python_blank"


@dataclass(frozen=True, kw_only=True)
class PythonClass:
    python_class: str
    ids: dict[str, int] = field(repr=False)
    """What each token of a text becomes. ByT5 spells a byte as that code point."""
    added: list[dict[str, Any]] = field(repr=False)
    """Each has its `text`, its `id`, and whether it has `lstrip` and `rstrip`."""
    special: dict[str, int]
    """The tokens that `decode` skips."""
    unknown: int
    eos: int
    decoded: dict[str, int] = field(repr=False)
    """The tokens that `decode` makes of ids, but for the added ones."""
    model: str = field(default="", repr=False)
    """Marian's SentencePiece model, in base 64."""
    decoder_model: str = field(default="", repr=False)
    """The one that decodes, if that is another."""

    def as_bytes(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def of(cls, data: bytes, name: str) -> Self:
        try:
            return cls(**parse_json(data, name))
        except TypeError:
            raise TokrtlError(f"{name} is damaged") from None


def is_python_class(content: Any) -> bool:
    return isinstance(content, dict) and content.get("python_class") in (MARIAN, BYT5)


def spec_of(kept: PythonClass, name: str) -> Spec:
    """These models have no type ids, so both halves of a pair are of type 0."""
    ids, text, end = checked_ids(kept.ids), Slot(None), Slot(kept.eos)
    if kept.python_class == MARIAN:
        spec = replace(_marian(kept, name), template=Template((text, end), (text, text, end)))
    else:
        template = Template((text, end), (text, end, text, end), ends_once=True)
        model = Greedy(ids={chr(byte): ids[chr(byte)] for byte in range(256)})
        spec = Spec(pre_tokenizer=(Bytes(),), model=model, template=template)
    return replace(spec, raw_tokens=_added_tokens(kept))


def _added_tokens(kept: PythonClass) -> tuple[AddedToken, ...]:
    """All count as special, since the class finds none of them in plain text."""
    tokens = tuple(AddedToken(**one, special=True, blanks=BLANKS) for one in kept.added)
    keys, strips = Keys(t.text for t in tokens), any(t.lstrip or t.rstrip for t in tokens)
    for text in (token.text for token in tokens):
        # There the class does not always find the leftmost, longest one.
        if any(keys.find(text[1:-1])):
            raise UnsupportedError(f"the added token {text!r}, with another inside it,")
        if strips and text != text.strip():
            raise UnsupportedError(f"stripping, beside the added token {text!r},")
    return tokens


def _marian(kept: PythonClass, name: str) -> Spec:
    """SentencePiece cuts the text, and vocab.json gives the id of each piece by its text."""
    plain, reference = read_sentencepiece(base64.b64decode(kept.model), name, SpecialTokens())
    model = plain.model
    assert isinstance(model, Bpe | Unigram)

    def renumbered(id_: int) -> int:
        return kept.ids.get(reference.processor.id_to_piece(id_), kept.unknown)

    byte_ids = model.byte_ids and {byte: renumbered(id_) for byte, id_ in model.byte_ids.items()}
    ids = {text: renumbered(id_) for text, id_ in model.ids.items()}
    frozen = tuple(replace(token, id=renumbered(token.id)) for token in plain.normalized_tokens)
    runs = {} if byte_ids else dict(_tokens_of_unknown_text(kept, ids))
    if isinstance(model, Unigram):
        model = replace(model, ids=ids, unknown=kept.unknown, byte_ids=byte_ids, runs=runs)
    elif runs:
        raise UnsupportedError(
            f"a Marian model with BPE, where only vocab.json has {next(iter(runs))!r},"
        )
    else:
        unknown = None if byte_ids else kept.unknown
        model = replace(model, ids=ids, unknown=unknown, byte_ids=byte_ids)
    codes = {text: id_ for text, id_ in kept.ids.items() if text and code_of(text) == text}
    return Spec(
        codes=LanguageCodes(ids=codes, unknown=kept.unknown),
        normalizer=plain.normalizer,
        normalized_tokens=frozen,
        model=model,
    )


def _tokens_of_unknown_text(
    kept: PythonClass, pieces: Mapping[str, int]
) -> Iterator[tuple[str, int]]:
    """vocab.json also serves the target language, so it has letters that the model lacks."""
    for text, id_ in kept.ids.items():
        if text and id_ != kept.unknown and not any(map(pieces.__contains__, text)):
            yield text, id_


def decoding_of(kept: PythonClass) -> Decoding:
    added = {one["id"]: one["text"] for one in kept.added}
    tokens = {id_: text for text, id_ in kept.decoded.items()}
    special = frozenset(kept.special.values())
    if kept.python_class == BYT5:
        texts = {*added.values()}
        tokens = {
            id_: as_bytes(text) if text in texts else text for id_, text in (tokens | added).items()
        }
        return Decoding(tokens=tokens, special=special, joining="valid")
    return _marian_decoding(kept, tokens | added, special)


def _marian_decoding(
    kept: PythonClass, tokens: Mapping[int, str], special: frozenset[int]
) -> Decoding:
    """SentencePiece decodes each stretch between special tokens, and a space follows each of those.

    It leaves a token that is not its own as it is. In the end all marks become spaces.
    """
    proto = ModelProto.FromString(base64.b64decode(kept.decoder_model or kept.model))
    own = of_sentencepiece(proto, {})
    numbers = {piece.piece: number for number, piece in enumerate(proto.pieces)}
    spaced = frozenset(id_ for id_, text in tokens.items() if text in kept.special)
    pieces = {id_: numbers[t] for id_, t in tokens.items() if t in numbers and id_ not in spaced}
    others = {
        id_: text.replace(MARK, " ") + (" " if id_ in spaced else "")
        for id_, text in tokens.items()
        if id_ not in pieces
    }
    has_bytes = any(piece.type == Piece.BYTE for piece in proto.pieces)
    ends = Strip(named_class(BLANKS), left=True, right=True)
    return replace(
        own,
        tokens={id_: own.tokens[number] for id_, number in pieces.items()} | others,
        special=special,
        verbatim=frozenset(others),
        byte_of={id_: own.byte_of[n] for id_, n in pieces.items() if n in own.byte_of},
        restarting=spaced,
        text_steps=(Map({ord(MARK): " "}), ends) if has_bytes else (ends,),
    )
