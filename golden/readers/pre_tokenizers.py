"""The pre-tokenizers of tokenizer.json, as steps of the spec."""

import re
from collections.abc import Iterator
from typing import Any

from ..spec import Bytes, Map, Prefix, PreTokenizerStep, Split
from ..unicode import named_class
from .byte_level import BYTE_OF_LETTER, GPT2_PATTERN

PRE_TOKENIZERS = (
    *("BertPreTokenizer", "Whitespace", "WhitespaceSplit", "Punctuation", "Digits"),
    *("ByteLevel", "Metaspace"),
)

SPELL_BYTES = Map({byte: letter for letter, byte in BYTE_OF_LETTER.items() if ord(letter) != byte})
UNSPELL_BYTES = Map({ord(letter): chr(byte) for byte, letter in SPELL_BYTES.table.items()})

# How each behaviour splits at single characters of a class.
_BEHAVIOURS = {
    "Isolated": "[{0}]|[^{0}]+",
    "Contiguous": "[{0}]+|[^{0}]+",
    "Removed": "[{0}]+|[^{0}]+",
    "MergedWithPrevious": "[^{0}]+[{0}]?|[{0}]",
    "MergedWithNext": "[{0}][^{0}]*|[^{0}]+",
}


def read_pre_tokenizer(step: dict[str, Any]) -> Iterator[PreTokenizerStep]:
    match step["type"]:
        case "BertPreTokenizer":
            pattern = r"\p{:space}+|\p{:punctuation}|[^\p{:space}\p{:punctuation}]+"
            yield Split(pattern, named_class("space"))
        case "Whitespace":
            yield Split(r"\p{:space}+|\p{:word}+|[^\p{:space}\p{:word}]+", named_class("space"))
        case "WhitespaceSplit":
            yield _split_at("space", "Removed")
        case "Punctuation":
            yield _split_at("punctuation", step["behavior"])
        case "Digits":
            yield _split_at("numeric", "Isolated" if step["individual_digits"] else "Contiguous")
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
                yield Split(_BEHAVIOURS["MergedWithNext"].format(re.escape(mark)))


def _split_at(name: str, behaviour: str) -> Split:
    drop = named_class(name) if behaviour == "Removed" else ()
    return Split(_BEHAVIOURS[behaviour].format(f"\\p{{:{name}}}"), drop)
