"""The normalizers of tokenizer.json, as steps of the spec."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from .. import spec
from ..errors import UnsupportedError
from ..unicode import Ranges, codes_in, escaped_class, mapping, named_class
from .charsmap import read_charsmap

NORMALIZERS = (
    *("BertNormalizer", "Lowercase", "StripAccents", "NFC", "NFD", "NFKC", "NFKD"),
    *("Strip", "Prepend", "Replace", "Precompiled", "Nmt"),
)
MAX_LEAST_RUN = 1024

NMT_DELETED = ((0x01, 0x08), (0x0B, 0x0B), (0x0E, 0x1F), (0x7F, 0x7F), (0x8F, 0x8F), (0x9F, 0x9F))
NMT_BLANKS = "\t\n\f\r\u1680\u200b\u200c\u200d\u200e\u200f\u2028\u2029\u2581\ufeff\ufffd"

# The part of regex syntax that is sure to mean the same to the reference's engine as it does here.
_CHARACTER = r"[^\\\[\]().|?*+{}^$]|\\[^0-9A-Za-z]|\\[tnrf]|\\u[0-9A-Fa-f]{4}"
_MEMBER = r"[^\\\[\]&^-]|\\[^0-9A-Za-z]|\\[tnrf]|\\u[0-9A-Fa-f]{4}"
_CLASS = r"\\[sSd]|\\p\{\w+\}"
_RANGE = rf"({_CLASS})|({_MEMBER})(?:-({_MEMBER}))?"
_RUN = rf"(?P<one>{_CLASS}|{_CHARACTER}|\[(?:{_RANGE})+\])(?P<repeat>\+|\{{[1-9]\d{{0,9}},\}})?"


def read_normalizer(step: dict[str, Any], tables: str = "") -> Iterator[spec.NormalizerStep]:
    """`tables` is as in `unicode`."""
    match step["type"]:
        case "BertNormalizer":
            yield from _bert(step, tables)
        case "Lowercase":
            yield spec.Map(mapping(f"{tables}lowercase"))
        case "StripAccents":
            yield _each(named_class("mark"), "")
        case "NFC" | "NFD" | "NFKC" | "NFKD" as form:
            yield spec.Map(mapping(tables + ("nfkd" if "K" in form else "nfd")))
            yield spec.SortMarks(tables)
            if form.endswith("C"):
                yield spec.Compose(tables)
        case "Strip" if step["strip_left"] or step["strip_right"]:
            yield spec.Strip(named_class("space"), step["strip_left"], step["strip_right"])
        case "Prepend" if step["prepend"]:
            yield spec.Prefix(step["prepend"])
        case "Nmt":
            yield _each(NMT_DELETED, "")
            yield spec.Map(dict.fromkeys(map(ord, NMT_BLANKS), " "))
        case "Replace":
            yield read_replace(step["pattern"], step["content"])
        case "Precompiled":
            rules = read_charsmap(base64.b64decode(step["precompiled_charsmap"]))
            yield spec.Charsmap(rules, by_grapheme=True)


def _each(members: Ranges, new: str) -> spec.Map:
    return spec.Map(dict.fromkeys(codes_in(members), new))


def _bert(step: dict[str, Any], tables: str) -> Iterator[spec.NormalizerStep]:
    if step["clean_text"]:
        yield _each(named_class("bert_control"), "")
        yield _each(named_class("bert_space"), " ")
    if step["handle_chinese_chars"]:
        yield spec.Map({code: f" {chr(code)} " for code in codes_in(named_class("bert_chinese"))})
    strips_accents = step["lowercase"] if step["strip_accents"] is None else step["strip_accents"]
    if strips_accents:
        yield from read_normalizer({"type": "NFD"}, tables)
        yield _each(named_class("bert_accent"), "")
    if step["lowercase"]:
        yield spec.Map(mapping(f"{tables}lowercase"))


def read_replace(pattern: dict[str, str], content: str) -> spec.NormalizerStep:
    [(kind, text)] = pattern.items()
    if kind == "Regex" and (run := re.fullmatch(_RUN, text)):
        members, repeat = _members(run["one"]), run["repeat"]
        if repeat is None:
            return _each(members, content)
        if (least := int(repeat.strip("+{,}") or 1)) <= MAX_LEAST_RUN:
            return spec.ReplaceRun(members, least, content)
    if kind == "Regex" and re.fullmatch(f"(?:{_CHARACTER})+", text):
        kind, text = "String", "".join(map(_character, re.findall(_CHARACTER, text)))
    if kind == "Regex" or not text:
        raise UnsupportedError(
            f"Replace with {text!r:.60}, which is no string or run of one class,"
        )
    return spec.Map({ord(text): content}) if len(text) == 1 else spec.ReplaceText(text, content)


def _character(spelling: str) -> str:
    is_code = spelling[1:2].isalpha() and spelling.isascii()
    return spelling.encode().decode("unicode_escape") if is_code else spelling[-1]


def _members(one: str) -> Ranges:
    if one.startswith("["):
        parts = re.findall(_RANGE, one[1:-1])
    else:
        parts = [(one, "", "") if re.fullmatch(_CLASS, one) else ("", one, "")]
    members: Ranges = ()
    for escape, low, high in parts:
        if escape:
            members += escaped_class(escape)
        else:
            members += ((ord(_character(low)), ord(_character(high or low))),)
    return members
