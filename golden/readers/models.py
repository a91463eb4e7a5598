"""The models of tokenizer.json."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from ..errors import TokrtlError, UnsupportedError
from ..spec import Bpe, Unigram, WordPiece
from .affixes import Affixes
from .byte_level import UTF8_BYTES
from .vocabulary import check_id, checked_ids, read_merges

MODELS = ("BPE", "WordPiece", "Unigram")
UNKNOWN_PENALTY = 10.0


def model_type(model: dict[str, Any]) -> Any:
    """Old files, GPT-2's among them, leave the type to be told from the fields."""
    if "type" in model:
        return model["type"]
    if "merges" in model:
        return "BPE"
    if "max_input_chars_per_word" in model:
        return "WordPiece"
    return "Unigram" if isinstance(model.get("vocab"), list) else "WordLevel"


def read_affixes(model: dict[str, Any]) -> Affixes:
    texts = [model.get(key) or "" for key in ("continuing_subword_prefix", "end_of_word_suffix")]
    if not all(isinstance(text, str) for text in texts):
        raise TokrtlError("BPE's continuing_subword_prefix or end_of_word_suffix is not a string")
    return Affixes(*texts)


def read_bpe(model: dict[str, Any]) -> Bpe:
    """Its tokens are as the file spells them."""
    if model.get("dropout"):
        raise UnsupportedError("BPE's dropout")
    if not isinstance(model.get("merges"), list):
        raise TokrtlError('the BPE model has no list of "merges"')
    # In the older spelling, a line of text for each merge, the reference skips version lines.
    merges = (
        (f"merge {number}", merge)
        for number, merge in enumerate(model["merges"], 1)
        if not (isinstance(merge, str) and merge.startswith("#version"))
    )
    bpe = read_merges(model.get("vocab"), merges, read_affixes(model).prefix)
    byte_ids = _byte_ids(model, bpe.ids)
    lacks_bytes = bool(byte_ids and needed_bytes(bpe.ids) - byte_ids.keys())
    unknown = None if byte_ids and not lacks_bytes else model.get("unk_token")
    if unknown is not None and (not isinstance(unknown, str) or unknown not in bpe.ids):
        raise TokrtlError(f"the vocabulary has no unknown token {unknown!r}")
    unknown_id = None if unknown is None else bpe.ids[unknown]
    stand_ins = {*(byte_ids or {}).values(), unknown_id} - {None}
    for token in chain.from_iterable(bpe.pair_ranks if stand_ins else ()):
        if bpe.ids[token] in stand_ins:
            raise UnsupportedError(f"a merge of {token!r}, which stands in for unknown text,")
    return replace(
        bpe,
        whole_pieces=bool(model.get("ignore_merges")),
        unknown=unknown_id,
        fuses_unknowns=bool(model.get("fuse_unk")),
        byte_ids=byte_ids,
        lacks_bytes=lacks_bytes,
    )


def _byte_ids(model: dict[str, Any], ids: Mapping[str, int]) -> dict[int, int] | None:
    byte_ids = {b: ids[name] for b in UTF8_BYTES if (name := f"<0x{b:02X}>") in ids}
    return byte_ids if model.get("byte_fallback") and byte_ids else None


def needed_bytes(ids: Mapping[str, int]) -> set[int]:
    """Those that byte fallback may come to. Gemma's tab, for one, is a token and needs none."""
    return {byte for byte in UTF8_BYTES if byte > 0x7F or chr(byte) not in ids}


def read_word_piece(model: dict[str, Any]) -> WordPiece:
    ids = checked_ids(model["vocab"])
    if model["unk_token"] not in ids:
        raise TokrtlError(f"the vocabulary has no unknown token {model['unk_token']!r}")
    return WordPiece(
        ids=ids,
        prefix=model["continuing_subword_prefix"],
        unknown=ids[model["unk_token"]],
        longest_word=model["max_input_chars_per_word"],
    )


def read_unigram(model: dict[str, Any]) -> Unigram:
    """`model` must have the reference's scores: the parser of `tokenizers` changes last bits."""
    if (unknown := model["unk_id"]) is None:
        raise UnsupportedError("a Unigram model with no unk_id, on which the reference can fail,")
    vocab = model["vocab"]
    check_id(vocab[-1][0], len(vocab) - 1)
    ids = {text: id_ for id_, (text, _) in enumerate(vocab) if text}
    _check_fused_unknowns(vocab, ids, unknown)
    byte_ids = _byte_ids(model, ids)
    # Beside other unknown text, the unknown token's own name is spelled too.
    needed = needed_bytes(ids) | set(vocab[unknown][0].encode())
    return Unigram(
        ids=ids,
        scores={text: float(score) for text, score in vocab if text},
        unknown=unknown,
        unknown_score=min(score for _, score in vocab) - UNKNOWN_PENALTY,
        byte_ids=byte_ids,
        lacks_bytes=bool(byte_ids and needed - byte_ids.keys()),
        precision=53,
    )


def _check_fused_unknowns(vocab: list[Any], ids: dict[str, int], unknown: int) -> None:
    """The reference looks a fused run of unknowns up again. That must never find another token."""
    name = vocab[unknown][0]
    for text, score in vocab:
        if score >= UNKNOWN_PENALTY:
            raise UnsupportedError(f"the score {score} of {text!r}, 10 or more,")
        if name and name in text != name and not any(map(ids.__contains__, text.replace(name, ""))):
            raise UnsupportedError(f"the token {text!r}, which is made of unknown ones,")
