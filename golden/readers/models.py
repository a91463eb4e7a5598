"""The models of tokenizer.json."""

from typing import Any

from ..errors import TokrtlError, UnsupportedError
from ..spec import Bpe, Unigram, WordPiece
from .byte_level import UTF8_BYTES, read_bpe
from .vocabulary import check_id, checked_ids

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


def read_byte_level_bpe(model: dict[str, Any]) -> Bpe:
    for option in ("dropout", "continuing_subword_prefix", "end_of_word_suffix", "ignore_merges"):
        if model.get(option):
            raise UnsupportedError(f"BPE's {option}")
    if not isinstance(model.get("merges"), list):
        raise TokrtlError('the BPE model has no list of "merges"')
    # In the older spelling, a line of text for each merge, the reference skips version lines.
    merges = (
        (f"merge {number}", merge)
        for number, merge in enumerate(model["merges"], 1)
        if not (isinstance(merge, str) and merge.startswith("#version"))
    )
    bpe = read_bpe(model.get("vocab"), merges)
    if any(bytes([byte]) not in bpe.ids for byte in UTF8_BYTES):
        if model.get("unk_token") is not None:
            raise UnsupportedError("BPE's unk_token, in a vocabulary that lacks some bytes,")
        if model.get("byte_fallback"):
            raise UnsupportedError("BPE's byte_fallback, in a vocabulary that lacks some bytes,")
    return bpe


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
    """`model` must come from the reference, whose parser gives some scores other last bits."""
    if (unknown := model["unk_id"]) is None:
        raise UnsupportedError("a Unigram model with no unk_id, on which the reference can fail,")
    vocab = model["vocab"]
    check_id(vocab[-1][0], len(vocab) - 1)
    ids = {text: id_ for id_, (text, _) in enumerate(vocab) if text}
    _check_fused_unknowns(vocab, ids, unknown)
    byte_ids = {b: ids[name] for b in UTF8_BYTES if (name := f"<0x{b:02X}>") in ids}
    if model["byte_fallback"] and 0 < len(byte_ids) < len(UTF8_BYTES):
        raise UnsupportedError("Unigram's byte_fallback, in a vocabulary that lacks some bytes,")
    return Unigram(
        ids=ids,
        scores={text: float(score) for text, score in vocab if text},
        unknown=unknown,
        unknown_score=min(score for _, score in vocab) - UNKNOWN_PENALTY,
        byte_ids=byte_ids if model["byte_fallback"] and byte_ids else None,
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
