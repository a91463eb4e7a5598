"""The pre-tokenizers of tokenizer.json, as steps of the spec."""

import re
from collections.abc import Iterator
from typing import Any

from ..dialects import translate
from ..spec import Bytes, Map, Prefix, PreTokenizerStep, Split
from .byte_level import BYTE_OF_LETTER, GPT2_PATTERN

PRE_TOKENIZERS = (
    *("BertPreTokenizer", "Whitespace", "WhitespaceSplit", "Punctuation", "Digits"),
    *("ByteLevel", "Metaspace", "Split"),
)

SPELL_BYTES = Map({byte: letter for letter, byte in BYTE_OF_LETTER.items() if ord(letter) != byte})


def read_pre_tokenizer(step: dict[str, Any]) -> Iterator[PreTokenizerStep]:
    match step["type"]:
        case "BertPreTokenizer":
            yield Split(r"\p{:punctuation}|[^\p{:space}\p{:punctuation}]+", "Removed", invert=True)
        case "Whitespace":
            yield Split(r"\p{:word}+|[^\p{:space}\p{:word}]+", "Removed", invert=True)
        case "WhitespaceSplit":
            yield Split(r"\p{:space}", "Removed")
        case "Punctuation":
            yield Split(r"\p{:punctuation}", step["behavior"])
        case "Digits":
            yield Split(r"\p{:numeric}", "Isolated" if step["individual_digits"] else "Contiguous")
        case "Split":
            [(kind, text)] = step["pattern"].items()
            pattern = translate(text, "oniguruma") if kind == "Regex" else re.escape(text)
            yield Split(pattern, step["behavior"], step["invert"])
        case "ByteLevel":
            if step["add_prefix_space"]:
                yield Prefix(" ", unless_present=True)
            if step["use_regex"]:
                yield Split(GPT2_PATTERN)
            yield from (Bytes(), SPELL_BYTES)
        case "Metaspace":
            mark, scheme = step["replacement"], step["prepend_scheme"]
            yield Map({ord(" "): mark})
            if scheme != "never":
                yield Prefix(mark, unless_present=True, only_at_origin=scheme == "first")
            if step["split"]:
                yield Split(re.escape(mark), "MergedWithNext")
