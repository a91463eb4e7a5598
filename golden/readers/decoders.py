"""The decoder of each format, read from its reference."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from sentencepiece.sentencepiece_model_pb2 import ModelProto

from .. import decoding as d
from ..auto_reference import ModelReference
from ..bounds import check_growth
from ..decoder import piece_of_text
from ..errors import UnsupportedError
from ..reference import GoldenAlone, Reference, SentencePiece, Tiktoken
from ..spec import Map
from ..symbols import MARK
from ..tokenizers_reference import Tokenizers
from .classes import TEXT_RULES
from .normalizers import read_replace
from .sentencepiece_model import Piece
from .tokenizer_json import flatten

MAX_TRIM = 255


def read_decoding(reference: Reference, stop_ids: Iterable[int]) -> d.Decoding:
    rules = _of_library(inner := reference.inner)
    if isinstance(inner, ModelReference):
        for name in inner.text_rules:
            rules = TEXT_RULES[name](rules)
    return replace(rules, stop_ids=frozenset(stop_ids))


def _of_library(reference: Reference) -> d.Decoding:
    if reference.read_decoding:
        return reference.read_decoding()
    if isinstance(reference, Tokenizers):
        return _of_tokenizers(reference.tokenizer)
    if isinstance(reference, SentencePiece):
        proto = ModelProto.FromString(reference.processor.serialized_model_proto())
        return of_sentencepiece(proto, {id_: text for text, id_ in reference.special.items()})
    if isinstance(reference, Tiktoken):
        ids = (*reference.ranks.values(), *reference.special.values())
        spell = reference.encoding.decode_single_token_bytes
        return d.Decoding(
            tokens={id_: spell(id_).decode("latin-1") for id_ in ids},
            special=frozenset(reference.special.values()),
            joining="raw",
        )
    assert isinstance(reference, GoldenAlone)
    special = frozenset(reference.special.values())
    tokens = {id_: token for token, id_ in reference.vocab.items()} | dict.fromkeys(special, "")
    return d.Decoding(tokens=tokens, special=special)


def _of_tokenizers(tokenizer: Any) -> d.Decoding:
    added = tokenizer.get_added_tokens_decoder()
    ids = {*tokenizer.get_vocab().values(), *range(tokenizer.get_vocab_size(False)), *added}
    tokens = {
        id_: token for id_ in sorted(ids) if (token := tokenizer.id_to_token(id_)) is not None
    }
    special = {token.content for token in added.values() if token.special}
    rules = d.Decoding(
        tokens=tokens, special=frozenset(id_ for id_, token in tokens.items() if token in special)
    )
    decoder = tokenizer.decoder
    return with_decoder(rules, None if decoder is None else json.loads(decoder.__getstate__()))


def with_decoder(rules: d.Decoding, decoder: dict[str, Any] | None) -> d.Decoding:
    """`decoder` is as a tokenizer.json has it."""
    if decoder is None:
        return replace(rules, steps=(d.WordSpaces(None, False),))

    joined_by = None  # the latest step that has made one token of several
    for step in flatten(decoder, "decoders"):
        kind = step["type"]
        if kind == "Fuse":
            joined_by = kind
        elif kind in ("ByteLevel", "ByteFallback") and joined_by is None:
            rules = replace(rules, joining="spelled" if kind == "ByteLevel" else "runs")
            joined_by = kind
        elif kind in ("ByteLevel", "ByteFallback"):
            raise UnsupportedError(f"the decoder {kind}, after {joined_by},")
        elif joined_by is None:
            rules = replace(rules, steps=(*rules.steps, _token_step(step)))
        else:
            rules = _after_joining(rules, _token_step(step), kind, joined_by)
    check_growth([step.rule for step in rules.steps if isinstance(step, d.Rewrite)], "decoder")
    if rules.returns_to_start:
        _check_word_ends(rules)
    return rules


def _check_word_ends(rules: d.Decoding) -> None:
    """The space of a suffix must give the same bytes before the next token as after its own."""
    ends, *steps = rules.steps
    are_maps = all(isinstance(step, d.Rewrite) and isinstance(step.rule, Map) for step in steps)
    if not (isinstance(ends, d.EndWords) and ends.suffix and are_maps) or rules.joining == "runs":
        raise UnsupportedError("BPEDecoder, with no suffix or beside these other decoders,")

    def spell(text: str) -> bytes:
        return piece_of_text(rules, steps, text, first=False).data

    for token in (token for token in rules.tokens.values() if ends.suffix in token):
        word = token.removesuffix(ends.suffix)
        if token.find(ends.suffix) != len(word) or spell(word + " ") != spell(word) + spell(" "):
            raise UnsupportedError(f"BPEDecoder, for the token {token!r},")


def _token_step(step: dict[str, Any]) -> d.TokenStep:
    match step["type"]:
        case "WordPiece":
            return d.WordSpaces(step["prefix"], step["cleanup"])
        case "Metaspace":
            return d.MarkSpaces(step["replacement"], step["prepend_scheme"] != "never")
        case "BPEDecoder":
            return d.EndWords(step["suffix"])
        case "Replace":
            return d.Rewrite(read_replace(step["pattern"], step["content"]))
        case "Strip" if max(step["start"], step["stop"]) <= MAX_TRIM:
            return d.Trim(step["content"], step["start"], step["stop"])
    raise UnsupportedError(f"the decoder {step['type']}")


def _after_joining(rules: d.Decoding, step: d.TokenStep, kind: str, joined_by: str) -> d.Decoding:
    if joined_by != "ByteFallback" and not rules.trim.start:
        match step:
            case d.Trim(character, _, 0) if character.isascii():
                return replace(rules, trim=step)
            case d.Rewrite(Map()) if rules.joining == "text":
                return replace(rules, steps=(*rules.steps, step))
    raise UnsupportedError(f"the decoder {kind} with these settings, after {joined_by},")


def of_sentencepiece(proto: Any, spelled: dict[int, str]) -> d.Decoding:
    """The library gives no text for a control token. One that text can spell has its own."""
    if proto.denormalizer_spec.precompiled_charsmap:
        raise UnsupportedError("SentencePiece's denormalizer")
    if MARK in (surface := proto.trainer_spec.unk_surface):
        raise UnsupportedError(f"a {MARK} in SentencePiece's unk_surface")
    pieces = list(enumerate(proto.pieces))
    stand_ins = {Piece.CONTROL: "", Piece.UNKNOWN: surface}
    trims = proto.normalizer_spec.remove_extra_whitespaces
    has_prefix = trims or proto.normalizer_spec.add_dummy_prefix
    drops = [d.DropDummyPrefix(MARK, trims)] if has_prefix else []
    return d.Decoding(
        tokens={id_: stand_ins.get(piece.type, piece.piece) for id_, piece in pieces} | spelled,
        special=frozenset(
            {id_ for id_, piece in pieces if piece.type == Piece.CONTROL} | {*spelled}
        ),
        verbatim=frozenset(spelled),
        steps=(*drops, d.MarkSpaces(MARK, False)),
        joining="pieces",
        byte_of={id_: int(p.piece[3:5], 16) for id_, p in pieces if p.type == Piece.BYTE},
    )
