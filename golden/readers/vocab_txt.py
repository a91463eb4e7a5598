"""Reads vocab.txt, a token a line, as BERT's tokenizer."""

import json
from typing import Any

from ..errors import TokrtlError, UnsupportedError
from ..files import parse_json, parse_text
from ..spec import Spec
from ..tokenizers_reference import Tokenizers
from ..unicode import codes_in, named_class
from .tokenizer_json import read_tokenizer_json

CONFIG = "tokenizer_config.json"
SPECIAL_TOKENS = {"pad": "[PAD]", "unk": "[UNK]", "cls": "[CLS]", "sep": "[SEP]", "mask": "[MASK]"}
BERT_CLASSES = (
    *("Bert", "DistilBert", "Electra", "MobileBert", "SqueezeBert", "ConvBert"),
    *("LayoutLM", "Lxmert", "DPRContextEncoder", "DPRQuestionEncoder"),
)


def read_vocab_txt(
    data: bytes, config_data: bytes | None, lowercase: bool | None
) -> tuple[Spec, Tokenizers]:
    config = _read_config(config_data)
    blanks = "".join(map(chr, codes_in(named_class("space"))))
    lines = parse_text(data, "vocab.txt").split("\n")
    vocab = {token: id_ for id_, line in enumerate(lines) if (token := line.rstrip(blanks))}
    if not vocab:
        raise TokrtlError("vocab.txt is empty")
    if len(lines) == 1 and "\r" in lines[0]:
        raise TokrtlError("the lines of vocab.txt end in CR alone: save it with LF or CRLF")
    special = {role: _name(config, role) for role in SPECIAL_TOKENS}
    if special["unk"] not in vocab:
        raise TokrtlError(f"vocab.txt has no unknown token: no line is {special['unk']}")
    lowercase = config.get("do_lower_case") if lowercase is None else lowercase
    if not isinstance(lowercase, bool):
        raise TokrtlError(
            "vocab.txt does not say whether its model is cased: give --lowercase or --cased, "
            f"or put a {CONFIG} with do_lower_case beside it"
        )

    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    ends = {role: [special[role], vocab.get(special[role])] for role in ("cls", "sep")}
    has_ends = all(token in vocab for token, _ in ends.values())
    tokenizer = {
        "added_tokens": [
            {"id": vocab[token], "content": token, "special": True, **flags}
            for token in special.values()
            if token in vocab
        ],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": bool(config.get("tokenize_chinese_chars", True)),
            "strip_accents": config.get("strip_accents"),
            "lowercase": lowercase,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
        "post_processor": {"type": "BertProcessing", **ends} if has_ends else None,
        "model": {
            "type": "WordPiece",
            "unk_token": special["unk"],
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": vocab,
        },
    }
    return read_tokenizer_json(json.dumps(tokenizer).encode(), f"vocab.txt with its {CONFIG}")


def _read_config(data: bytes | None) -> dict[str, Any]:
    config = {} if data is None else parse_json(data, CONFIG)
    if not isinstance(config, dict):
        raise TokrtlError(f"{CONFIG} is not a JSON object")
    kind = str(config.get("tokenizer_class") or "Bert")
    if kind.removesuffix("Fast").removesuffix("Tokenizer") not in BERT_CLASSES:
        raise UnsupportedError(f"vocab.txt for the tokenizer_class {kind}")
    if config.get("never_split"):
        raise UnsupportedError(f"never_split in {CONFIG}")
    if not config.get("do_basic_tokenize", True):
        raise UnsupportedError(f"turning do_basic_tokenize off in {CONFIG}")
    added = config.get("added_tokens_decoder")
    special = [_name(config, role) for role in SPECIAL_TOKENS]
    for token in added.values() if isinstance(added, dict) else ():
        if not isinstance(token, dict) or token.get("content") not in special:
            raise UnsupportedError(f"an added token in {CONFIG}, where tokenizer.json is missing,")
    return config


def _name(config: dict[str, Any], role: str) -> str:
    match config.get(f"{role}_token"):
        case str(name) | {"content": str(name)}:
            return name
    return SPECIAL_TOKENS[role]
