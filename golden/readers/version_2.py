"""Reads a tokenizer.json of version 2.0, as `tokenizers` 1.0 saves it.

Most parts are those of version 1.0 in another spelling. They are written back into that, and go to
its reader. What 1.0 of the library does otherwise than 0.23 is followed here, or refused by name.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

from ..bounds import check_growth
from ..decoding import Decoding
from ..errors import TokrtlError, UnsupportedError
from ..files import parse_json, parse_text
from ..spec import Bpe, Bytes, Prefix, PreTokenizerStep, Spec, Split
from ..symbols import as_bytes
from ..text import Keys
from ..tokenizers_1 import Tokenizers1
from ..unicode import TOKENIZERS_1, regex
from .byte_level import UTF8_BYTES, unspell
from .decoders import with_decoder
from .models import read_affixes
from .pre_tokenizers import SPELL_BYTES, read_pre_tokenizer
from .tokenizer_json import flatten, keeps_start, normalizer_of, read_with_steps, refuse_unsupported

Root = dict[str, Any]

KEYS = {"version", "truncation", "padding", "added_tokens", "role_to_token", "model", "decoder"}
KEYS |= {"normalizer", "piece_normalizer", "pre_tokenizer", "post_processor"}
DEFAULTS = {"behavior": "Isolated", "invert": False, "individual_digits": False}
"""Of the pre-tokenizers."""
BEHAVIOURS = ("Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous")
SYNTAXES = ("oniguruma", "fancy_regex")
NO_WORD_LIMIT = 1 << 32


def is_version_2(content: Any) -> bool:
    return isinstance(content, dict) and content.get("version") == "2.0"


def read_version_2(data: bytes, name: str) -> tuple[Spec, Tokenizers1]:
    root, text = parse_json(data, name), parse_text(data, name)
    if unknown := sorted(root.keys() - KEYS):
        raise UnsupportedError(f"the key {unknown[0]!r:.60} of a tokenizer.json")
    try:
        refuse_unsupported(root)
        plain, splits = _as_version_1(root), list(_pre_tokenizer(root))
        roles = {str(role): str(one) for role, one in (root.get("role_to_token") or {}).items()}
        normalizer = normalizer_of(plain, name, TOKENIZERS_1)
        check_growth([*normalizer, *splits], "normalizer or pre-tokenizer")
        spec, older = read_with_steps(plain, _text_of(plain, text), name, normalizer, splits)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise TokrtlError(
            f"{name} is not as tokenizers 1.0 saves it: {type(error).__name__} {error!s:.60}"
        ) from None
    if plain["model"].get("max_input_chars_per_word") == NO_WORD_LIMIT:
        spec = replace(spec, model=replace(spec.model, longest_word=None))  # type: ignore[arg-type]
    ids = _ids_with_added_tokens(root, older.tokenizer)
    _refuse_what_differs(spec)
    if root["model"].get("byte_level"):
        _refuse_unspelled_tokens(root["model"], spec)

    def read_decoding() -> Decoding:
        return _decoding(root, plain, spec, ids)

    return spec, Tokenizers1(text, spec, ids, roles=roles, read_decoding=read_decoding)


def _as_version_1(root: Root) -> Root:
    """All but the steps that split. The library's 1.0 sends no windows, whatever the stride."""
    return {
        "version": "1.0",
        "truncation": root.get("truncation") and root["truncation"] | {"stride": 0},
        "padding": root.get("padding"),
        "added_tokens": root.get("added_tokens") or [],
        "normalizer": _with_plain_patterns(root.get("normalizer")),
        "post_processor": _template(root.get("post_processor")),
        "decoder": _with_plain_patterns(root.get("decoder")),
        "model": _model(root["model"]),
    }


def _with_plain_patterns(part: Any) -> Any:
    """For Replace. The few regexes that a core takes there mean the same in both syntaxes."""
    match part:
        case {"Regex": {"pattern": str(pattern), "syntax": syntax}} if syntax in SYNTAXES:
            return {"Regex": pattern}
        case dict():
            return {key: _with_plain_patterns(value) for key, value in part.items()}
        case list():
            return list(map(_with_plain_patterns, part))
    return part


def _template(processor: Root | None) -> Root | None:
    if processor is None:
        return None
    if processor["type"] != "TemplateProcessing":
        raise UnsupportedError(f"in version 2.0, the post-processor {processor['type']}")
    runs: Root = {}

    def piece_of(piece: Root) -> Root:
        type_id = piece.get("type_id", 0)
        if "seq" in piece:
            return {"Sequence": {"id": piece["seq"], "type_id": type_id}}
        key = f"run {len(runs)}"
        runs[key] = {"id": key, "ids": piece["ids"], "tokens": [key] * len(piece["ids"])}
        return {"SpecialToken": {"id": key, "type_id": type_id}}

    templates = {key: list(map(piece_of, processor[key])) for key in ("single", "pair")}
    return {"type": "TemplateProcessing", **templates, "special_tokens": runs}


def _model(model: Root) -> Root:
    if model["type"] == "WordPiece" and model["max_input_chars_per_word"] is None:
        return model | {"max_input_chars_per_word": NO_WORD_LIMIT}
    if model["type"] != "BPE" or not model["byte_level"]:
        return model
    letters = (chr(byte).translate(SPELL_BYTES.table) for byte in UTF8_BYTES)
    needs_unknown = read_affixes(model) or not all(map(model["vocab"].__contains__, letters))
    return model | {"byte_fallback": False} | ({} if needs_unknown else {"unk_token": None})


def _text_of(plain: Root, original: str) -> str:
    """Unigram's scores keep their very digits, since the library's parser rounds by those."""
    if plain["model"]["type"] != "Unigram":
        return json.dumps(plain)
    vocab = json.loads(original, parse_float=Decimal)["model"]["vocab"]
    entries = ",".join(f"[{json.dumps(token)},{Decimal(score)}]" for token, score in vocab)
    model = {key: plain["model"].get(key) for key in ("type", "unk_id")}
    model["byte_fallback"] = bool(plain["model"].get("byte_fallback"))
    others = {key: value for key, value in plain.items() if key != "model"}
    return json.dumps(others | {"model": model}).removesuffix("}}") + f',"vocab":[{entries}]}}}}'


def _pre_tokenizer(root: Root) -> Iterator[PreTokenizerStep]:
    splits: list[PreTokenizerStep] = []
    for step in (DEFAULTS | one for one in flatten(root.get("pre_tokenizer"), "pretokenizers")):
        if step["type"] in ("Metaspace", "ByteLevel"):
            raise UnsupportedError(f"in version 2.0, the pre-tokenizer {step['type']}")
        flags = (step["invert"], step["individual_digits"])
        if step["behavior"] not in BEHAVIOURS or not all(type(flag) is bool for flag in flags):
            raise ValueError(f"in the pre-tokenizer {step['type']}")
        splits += read_pre_tokenizer(step, TOKENIZERS_1)
    yield from _piece_normalizer(root.get("piece_normalizer"), splits)
    yield from splits
    if root["model"]["type"] == "BPE" and root["model"]["byte_level"]:
        yield from (Bytes(), SPELL_BYTES)


def _piece_normalizer(step: Any, splits: list[PreTokenizerStep]) -> Iterator[PreTokenizerStep]:
    match step:
        case None:
            return
        case {"type": "PrefixSpace"}:
            yield Prefix(" ", unless_present=True)
        case {
            "type": "Metaspace",
            "replacement": str(mark),
            "prepend": "always" | "first" | "never" as scheme,
            "whitespace_match": "only_space" | "any_unicode" as blanks,
        } if len(mark) == 1:
            if blanks == "any_unicode":
                # Each word gets its mark, and the words are joined. A split must part them again.
                if scheme != "always" or splits[:1] != [Split(re.escape(mark), "MergedWithNext")]:
                    raise UnsupportedError(
                        "Metaspace's any_unicode, unless it always prepends and a split at its "
                        "mark follows,"
                    )
                yield from read_pre_tokenizer({"type": "WhitespaceSplit"})
            older = {"replacement": mark, "prepend_scheme": scheme, "split": False}
            yield from read_pre_tokenizer({"type": "Metaspace", **older})
        case _:
            raise UnsupportedError(f"the piece normalizer {step!a:.100}")


def _ids_with_added_tokens(root: Root, older: Any) -> dict[str, int]:
    """An added token that the model lacks takes the next id, whatever id the file gives it."""
    ids, next_id = dict(older.get_vocab(False)), older.get_vocab_size(False)
    theirs = {token.content: id_ for id_, token in older.get_added_tokens_decoder().items()}
    for text in filter(None, (token["content"] for token in root.get("added_tokens") or ())):
        if text not in ids:
            ids[text], next_id = next_id, next_id + 1
        if theirs.get(text) != ids[text]:
            raise UnsupportedError(f"the added token {text!r}, whose id differs between releases,")
    return ids


def _refuse_what_differs(spec: Spec) -> None:
    """In these corners the two releases give other ids, and a core has the logic of 0.23."""
    if isinstance(spec.model, Bpe) and spec.model.lacks_bytes:
        raise UnsupportedError("a byte fallback that lacks bytes, which tokenizers 1.0 refuses,")
    is_kept = all(map(keeps_start, spec.normalizer)) and not spec.normalized_tokens
    if spec.needs_origin and spec.normalizer and not is_kept:
        raise UnsupportedError(
            "Metaspace's prepend 'first', after a normalizer that may move the text's start,"
        )
    for tokens in (spec.raw_tokens, spec.normalized_tokens):
        keys = Keys(token.text for token in tokens)
        starts = {token.text[:n] for token in tokens for n in range(1, len(token.text))}
        for text in (token.text for token in tokens if token.single_word):
            if any(keys.find(text[1:])) or any(text[n:] in starts for n in range(1, len(text))):
                raise UnsupportedError(f"single_word on {text!r}, in which a token may start,")
        blank = [token.text for token in tokens if regex(r"\p{:space}").match(token.text)]
        if blank and any(token.rstrip for token in tokens):
            raise UnsupportedError(f"rstrip, beside the token {blank[0]!r} with its leading blank,")


def _bytes_spelled_by(token: str) -> str:
    """To the library's 1.0, a character that spells no byte stands for its own bytes."""
    return "".join(unspell(letter) or as_bytes(letter) for letter in token)


def _refuse_unspelled_tokens(model: Root, spec: Spec) -> None:
    """So 1.0 may find such a token in a text, and 0.23 never does."""
    spelled = set(map(unspell, model["vocab"]))
    always_added = {t.text for t in spec.added_tokens if not (t.special or t.single_word)}
    for token in (one for one in model["vocab"] if one and not unspell(one)):
        own = _bytes_spelled_by(token)
        is_found = model.get("ignore_merges") or own in spelled or len(own) == 1
        if is_found and token not in always_added:
            raise UnsupportedError(f"the token {token!r}, which is not spelled as byte-level,")


def _decoding(root: Root, plain: Root, spec: Spec, ids: dict[str, int]) -> Decoding:
    """A byte-level model gives its bytes, whatever decoder the file names."""
    special = frozenset(token.id for token in spec.added_tokens if token.special)
    vocab = root["model"]["vocab"]
    tokens = {id_: text for text, id_ in ids.items()}
    if root["model"]["type"] == "Unigram":  # it may list a token twice
        tokens |= {id_: text for id_, (text, _) in enumerate(vocab)}
    if not root["model"].get("byte_level"):
        tokens |= {token.id: token.text for token in spec.added_tokens}
        return with_decoder(Decoding(tokens=tokens, special=special), plain["decoder"])
    tokens = {token.id: as_bytes(token.text) for token in spec.added_tokens}
    tokens |= {id_: _bytes_spelled_by(token) for token, id_ in vocab.items()}
    return Decoding(tokens=tokens, special=special, joining="raw")
