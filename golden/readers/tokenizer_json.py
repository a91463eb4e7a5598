"""Reads a tokenizer.json of version 1.0, the format of `tokenizers` 0.x."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..bounds import check_growth
from ..errors import TokrtlError, UnsupportedError
from ..files import parse_json, parse_text
from ..spec import (
    MAX_TOKEN_CHARACTERS,
    AddedToken,
    AnyModel,
    Bpe,
    Compose,
    Map,
    NormalizerStep,
    PreTokenizerStep,
    SortMarks,
    Spec,
)
from ..text import Step, run_steps
from ..tokenizers_reference import Tokenizers
from ..unicode import regex
from . import models
from .affixes import Affixes, over_places
from .byte_level import UTF8_BYTES, over_bytes, unspell
from .normalizers import NORMALIZERS, read_normalizer
from .post_processors import (
    PROCESSORS,
    read_alignment,
    read_padding,
    read_stride,
    read_template,
    read_truncation,
)
from .pre_tokenizers import PRE_TOKENIZERS, SPELL_BYTES, read_pre_tokenizer
from .vocabulary import check_id

MAX_STEPS = 32

# Each component: its name in messages, the key of a Sequence's members, and the types it may have.
_COMPONENTS = {
    "normalizer": ("normalizer", "normalizers", NORMALIZERS),
    "pre_tokenizer": ("pre-tokenizer", "pretokenizers", PRE_TOKENIZERS),
    "post_processor": ("post-processor", "processors", PROCESSORS),
}


def refuse_before_loading(data: bytes, name: str) -> None:
    """For a caller that is about to give the file to the library."""
    _text_steps(_root_of(data, name), name)


def _root_of(data: bytes, name: str) -> dict[str, Any]:
    root = parse_json(data, name)
    if not isinstance(root, dict) or not isinstance(root.get("model"), dict):
        raise TokrtlError(f'{name} is not a tokenizer.json: it has no "model"')
    if root.get("version", "1.0") != "1.0":
        raise TokrtlError(
            f"{name} has format version {root['version']!r:.20}, which is unknown here"
        )
    refuse_unsupported(root)
    return root


def read_tokenizer_json(data: bytes, name: str) -> tuple[Spec, Tokenizers]:
    root = _root_of(data, name)
    return read_with_steps(root, parse_text(data, name), name, *_text_steps(root, name))


def read_with_steps(
    root: dict[str, Any],
    text: str,
    name: str,
    normalizer: tuple[NormalizerStep, ...],
    pre_tokenizer: list[PreTokenizerStep],
) -> tuple[Spec, Tokenizers]:
    """The rest of a file, whose `text` holds `root`."""
    kind = models.model_type(root["model"])
    bpe = models.read_bpe(root["model"]) if kind == "BPE" else None
    # From here on the file is well formed, and the reference gives its parts with all defaults.
    reference = Tokenizers.from_json(text, name)
    loaded = reference.tokenizer
    if bpe:
        bpe, pre_tokenizer = _over_symbols(bpe, models.read_affixes(root["model"]), pre_tokenizer)
    raw, normalized = _added_tokens(loaded, list(map(Step, normalizer)))
    processors = _steps(loaded, "post_processor")
    model: AnyModel
    if bpe:
        model = bpe
    elif kind == "WordPiece":
        model = models.read_word_piece(root["model"])
    else:
        model = models.read_unigram(json.loads(loaded.model.__getstate__()))
    spec = Spec(
        raw_tokens=raw,
        normalizer=normalizer,
        normalized_tokens=normalized,
        pre_tokenizer=tuple(pre_tokenizer),
        model=model,
        template=read_template(processors),
        truncation=read_truncation(loaded.truncation),
        stride=read_stride(loaded.truncation),
        padding=read_padding(loaded.padding),
        alignment=read_alignment(processors),
    )
    _check_origin(spec)
    return spec, reference


def _text_steps(
    root: dict[str, Any], name: str
) -> tuple[tuple[NormalizerStep, ...], list[PreTokenizerStep]]:
    """The normalizer and the pre-tokenizer."""
    normalizer = normalizer_of(root, name)
    steps = _steps(_loaded_alone(root, "pre_tokenizer", name), "pre_tokenizer")
    splits = [new for step in steps for new in read_pre_tokenizer(step)]
    check_growth([*normalizer, *splits], "normalizer or pre-tokenizer")
    return normalizer, splits


def _loaded_alone(root: dict[str, Any], key: str, name: str) -> Any:
    bare = json.dumps({key: root.get(key), "model": {"type": "BPE", "vocab": {}, "merges": []}})
    return Tokenizers.from_json(bare, name).tokenizer


def normalizer_of(root: dict[str, Any], name: str, tables: str = "") -> tuple[NormalizerStep, ...]:
    """The library normalizes added tokens as it loads a file, however much memory that takes.

    So the normalizer is loaded alone first, and checked. `tables` is as in `unicode`.
    """
    parts = _steps(_loaded_alone(root, "normalizer", name), "normalizer")
    normalizer = tuple(new for part in parts for new in read_normalizer(part, tables))
    check_growth(normalizer, "normalizer or pre-tokenizer")
    if normalizer and isinstance(tokens := root.get("added_tokens"), list):
        _refuse_long_tokens(tokens, list(map(Step, normalizer)))
    return normalizer


def _refuse_long_tokens(tokens: list[Any], steps: Sequence[Step]) -> None:
    for token in tokens:
        match token:
            case {"content": str(text), "normalized": True}:
                longest = MAX_TOKEN_CHARACTERS
                if len(text) > 16 * longest or len("".join(run_steps(steps, text))) > longest:
                    raise UnsupportedError(
                        f"the token {text[:20]!r}..., normalized to over {longest} characters,"
                    )


def _steps(loaded: Any, key: str) -> list[dict[str, Any]]:
    component = getattr(loaded, key)
    state = None if component is None else json.loads(component.__getstate__())
    return flatten(state, _COMPONENTS[key][1])


def flatten(component: Any, members: str) -> list[dict[str, Any]]:
    """The steps of a component that may be absent, or a Sequence."""
    if component is None:
        return []
    if not isinstance(component, dict):
        raise TokrtlError(f"one of the {members} is not a JSON object: {component!r:.60}")
    if component.get("type") == "Sequence" and isinstance(component.get(members), list):
        return [step for member in component[members] for step in flatten(member, members)]
    return [component]


def refuse_unsupported(root: dict[str, Any]) -> None:
    kind = models.model_type(root["model"])
    refused = [] if kind in models.MODELS else [f"the model {kind}"]
    for key, (label, _, known) in _COMPONENTS.items():
        types = [step.get("type") for step in flatten(root.get(key), _COMPONENTS[key][1])]
        refused += [f"the {label} {type_}" for type_ in types if type_ not in known]
        if len(types) > MAX_STEPS:
            refused.append(f"a {label} of over {MAX_STEPS} steps")
    if len(refused) > 1:
        raise UnsupportedError(", with ".join(refused) + ",")
    if refused:
        raise UnsupportedError(refused[0])


def _over_symbols(
    model: Bpe, affixes: Affixes, steps: list[PreTokenizerStep]
) -> tuple[Bpe, list[PreTokenizerStep]]:
    """The model over the symbols that a core gives it, and the steps that lead to those.

    Where it can do without the letters that spell bytes, that saves two tables.
    """
    drops = model.unknown is None and model.byte_ids is None
    letters = (chr(byte).translate(SPELL_BYTES.table) for byte in UTF8_BYTES)
    has_all = all(form in model.ids for letter in letters for form in affixes.forms_of(letter))
    if steps[-1:] != [SPELL_BYTES] or not (drops or has_all):
        if not affixes:
            return model, steps
        return over_places(model, affixes, str), [*steps, affixes.places]
    if not affixes:
        return over_bytes(model), steps[:-1]
    known = replace(model, unknown=None, byte_ids=None, lacks_bytes=False)
    return over_places(known, affixes, unspell), [*steps[:-1], affixes.places]


def _added_tokens(loaded: Any, normalizer: Sequence[Step]) -> list[tuple[AddedToken, ...]]:
    """Those of the raw pass and of the normalized one, with the ids that the reference gives."""
    raw: dict[str, AddedToken] = {}
    normalized: dict[str, AddedToken] = {}
    for id_, token in sorted(loaded.get_added_tokens_decoder().items()):
        check_id(token.content, id_)
        text = "".join(run_steps(normalizer if token.normalized else (), token.content))
        if not text:
            raise UnsupportedError(f"the added token {token.content!r}, normalized to nothing,")
        tokens = normalized if token.normalized else raw
        if text in tokens:
            raise UnsupportedError(f"a second added token that is normalized to {text!r}")
        tokens[text] = AddedToken(
            text, id_, token.special, token.lstrip, token.rstrip, token.single_word
        )
    for tokens in (raw, normalized):
        blank = [t for t in tokens.values() if t.lstrip and regex(r"\p{:space}+").fullmatch(t.text)]
        if blank and any(token.rstrip for token in tokens.values()):
            raise UnsupportedError(f"lstrip on the blank token {blank[0].text!r}, beside rstrip,")
    return [tuple(raw.values()), tuple(normalized.values())]


def _check_origin(spec: Spec) -> None:
    """Once marks are sorted, a core knows only whether the text's start is still its origin."""
    sorts = [n for n, step in enumerate(spec.normalizer) if isinstance(step, SortMarks)]
    if not (spec.needs_origin and sorts):
        return
    last = max(n for n, s in enumerate(spec.pre_tokenizer) if getattr(s, "only_at_origin", False))
    between = spec.normalizer[sorts[0] :] + spec.pre_tokenizer[:last]
    if spec.normalized_tokens or not all(map(keeps_start, between)):
        raise UnsupportedError(
            "Metaspace's prepend scheme 'first', where text is cut after a Unicode normal form,"
        )


def keeps_start(step: NormalizerStep | PreTokenizerStep) -> bool:
    """Whether a text still starts with what its first character has become."""
    return (
        all(step.table.values()) if isinstance(step, Map) else isinstance(step, SortMarks | Compose)
    )
