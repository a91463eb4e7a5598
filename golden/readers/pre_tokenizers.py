"""The pre-tokenizers of tokenizer.json, as steps of the spec."""

import re
from collections.abc import Iterator
from typing import Any

from ..dialects import translate
from ..errors import UnsupportedError
from ..spec import Bytes, Map, Prefix, PreTokenizerStep, Split
from .byte_level import BYTE_OF_LETTER
from .presets import GPT2_PATTERN

PRE_TOKENIZERS = (
    *("BertPreTokenizer", "Whitespace", "WhitespaceSplit", "Punctuation", "Digits"),
    *("ByteLevel", "Metaspace", "Split"),
)

SPELL_BYTES = Map({byte: letter for letter, byte in BYTE_OF_LETTER.items() if ord(letter) != byte})


def read_pre_tokenizer(step: dict[str, Any], tables: str = "") -> Iterator[PreTokenizerStep]:
    """`tables` is as in `unicode`."""
    punctuation = rf"\p{{:{tables}punctuation}}"
    match step["type"]:
        case "BertPreTokenizer":
            yield Split(rf"{punctuation}|[^\p{{:space}}{punctuation}]+", "Removed", invert=True)
        case "Whitespace":
            yield Split(r"\p{:word}+|[^\p{:space}\p{:word}]+", "Removed", invert=True)
        case "WhitespaceSplit":
            yield Split(r"\p{:space}", "Removed")
        case "Punctuation" if step["behavior"] in ("Isolated", "Removed"):
            yield Split(punctuation, step["behavior"])
        case "Punctuation":  # in the other behaviours, 1.0 has the class of 0.23
            yield Split(r"\p{:punctuation}", step["behavior"])
        case "Digits":
            behaviour = "Isolated" if step["individual_digits"] else "Contiguous"
            yield Split(rf"\p{{:{tables}numeric}}", behaviour)
        case "Split":
            yield Split(_pattern(step["pattern"]), step["behavior"], step["invert"])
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


def _pattern(given: dict[str, Any]) -> str:
    """A file of version 2.0 says in which syntax its regex is."""
    match given:
        case {"String": str(text)}:
            return re.escape(text)
        case {"Regex": str(text)} | {"Regex": {"pattern": str(text), "syntax": "oniguruma"}}:
            return translate(text, "oniguruma")
        case {"Regex": {"pattern": str(text), "syntax": "fancy_regex"}}:
            return GPT2_PATTERN if text == GPT2_PATTERN else translate(text, "rust")
    raise UnsupportedError(f"the split pattern {given!a:.100}")
