"""Finds the steps that a class of `transformers` rebuilds unasked, unlike the model's own file.

A class builds its steps from its defaults and from the config. Where a key of the config asks for
something that tokenizer.json does not have, the key wins. Where none does, the class has only
replaced the model's step by a usual one, and the file is right. To learn what a key asks for, the
class is built with no vocabulary, once with the key as it is and once with another value.
"""

import inspect
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from ..golden.errors import TokrtlError
from ..golden.readers.post_processors import read_template
from ..golden.readers.tokenizer_json import flatten
from ..golden.spec import Template

Root = dict[str, Any]
"""The content of a tokenizer.json, as `tokenizers` writes it."""
Fields = dict[tuple[str, str, str], Any]
"""All that is set in the steps, by the step, the type of its part, and the field."""

TEXT_STEPS = {"normalizer", "pre_tokenizer", "model"}
"""They share their work, so all must come from one side. The decoder undoes what they do."""
MEMBERS = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pretokenizers",
    "model": "",
    "post_processor": "processors",
    "decoder": "decoders",
}


def steps_rebuilt_unasked(
    auto: Any, built: Root, file: Root, config: Mapping[str, Any]
) -> list[str]:
    """`built` is what `auto` has made of the model's `file` and `config`."""
    ours, theirs = _fields_of(file), _fields_of(built)
    differing = {key[0] for key in _differences(ours, theirs)} - _silent_steps(built, file)
    if not differing:
        return []
    set_by_keys = (key for key in _fields_set_by(auto, config) if key[2] != "order")
    asked = {key[0] for key in set_by_keys if ours.get(key) != theirs.get(key)}
    if _asks_for_template(auto, config, built, file):
        asked.add("post_processor")
    if asked & TEXT_STEPS:
        asked |= {*TEXT_STEPS, "decoder"}
    return [step for step in MEMBERS if step in differing - asked]


def _fields_of(root: Root) -> Fields:
    fields: Fields = {}
    for step, members in MEMBERS.items():
        parts = flatten(root[step], members)
        fields[step, "", "order"] = [part["type"] for part in parts]
        for part in parts:
            for name in filter(None, (_if_it_matters(step, part, name) for name in part)):
                fields.setdefault((step, part["type"], name), []).append(part[name] or None)
    return fields


def _if_it_matters(step: str, part: Mapping[str, Any], name: str) -> str | None:
    is_idle = {
        "vocab": True,
        "merges": True,
        "trim_offsets": step == "pre_tokenizer",
        "fuse_unk": not part.get("unk_token") or part.get("byte_fallback"),
    }
    is_byte_decoder = (step, part["type"]) == ("decoder", "ByteLevel")
    return None if is_byte_decoder or is_idle.get(name) else name


def _differences(one: Fields, other: Fields) -> set[tuple[str, str, str]]:
    return {key for key in one.keys() | other.keys() if one.get(key) != other.get(key)}


def _template_of(root: Root) -> Template | None:
    with suppress(TokrtlError, KeyError):
        return read_template(flatten(root["post_processor"], MEMBERS["post_processor"]))
    return None


def _silent_steps(built: Root, file: Root) -> set[str]:
    """Those of which the file says nothing else. There a class only fills a gap."""
    has_own_template = _template_of(file) not in (Template(), _template_of(built))
    silent = {"post_processor": not has_own_template, "decoder": file["decoder"] is None}
    return {step for step, is_silent in silent.items() if is_silent}


def _asks_for_template(auto: Any, config: Mapping[str, Any], built: Root, file: Root) -> bool:
    """These keys show nothing in a class with no vocabulary, or beside a tokenizer.json."""
    new, own = ((_template_of(root) or Template()).single for root in (built, file))
    for key, end in (("add_bos_token", 0), ("add_eos_token", -1)):
        class_adds, file_adds = new[end].id is not None, own[end].id is not None
        if class_adds != file_adds and config.get(key) == class_adds:
            return True
    named = {_plain(config[key]) for key in auto.special_tokens_map if config.get(key)}
    ids = set(map(auto.backend_tokenizer.token_to_id, named))
    return bool(ids & {slot.id for slot in new} - {slot.id for slot in own})


def _fields_set_by(auto: Any, config: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    if config.get("unk_token"):
        yield "model", "Unigram", "unk_id"
    makers = (vars(kind)["__init__"] for kind in type(auto).__mro__ if "__init__" in vars(kind))
    known = {key for maker in makers for key in inspect.signature(maker).parameters}
    given = {key: _plain(value) for key, value in config.items() if key in known}

    def fields(arguments: Mapping[str, Any]) -> Fields:
        try:
            return _fields_of(json.loads(type(auto)(**arguments).backend_tokenizer.to_str()))
        except Exception:  # then the key may set anything
            return {}

    if not (as_given := fields(given)):
        yield from _fields_of(json.loads(auto.backend_tokenizer.to_str()))
    for key, value in given.items():
        others = {name: one for name, one in given.items() if name != key}
        if isinstance(value, bool) or (value is None and not key.endswith(("_token", "_tokens"))):
            variants = [others | {key: other} for other in (True, False) if other is not value]
        elif key.endswith("_token") and value:
            variants = [others | {key: f"{value}2"}]
        else:
            variants = [others]
        for variant in variants:
            yield from _differences(as_given, fields(variant))


def _plain(value: Any) -> Any:
    """A config may spell a token out with its flags."""
    if isinstance(value, list):
        return list(map(_plain, value))
    return value["content"] if isinstance(value, dict) and "content" in value else value
