"""Reads tokenizer.json, the format of `tokenizers` 0.x."""

from typing import Any

from .byte_level import GPT2_PATTERN, UTF8_BYTES, check_id, read_bpe
from .errors import TokrtlError, UnsupportedError
from .files import parse_json, parse_text
from .reference import Reference
from .spec import AddedToken, Bpe, Spec


def read_tokenizer_json(data: bytes, name: str) -> tuple[Spec, Reference]:
    root = parse_json(data, name)
    if not isinstance(root, dict) or not isinstance(root.get("model"), dict):
        raise TokrtlError(f'{name} is not a tokenizer.json: it has no "model"')
    if root.get("version", "1.0") != "1.0":
        raise TokrtlError(
            f"{name} has format version {root['version']!r}, as tokenizers 1.0 saves it; "
            "only version '1.0', from tokenizers 0.x, can be read"
        )
    if refused := _unsupported_components(root):
        raise UnsupportedError(", with ".join(refused) + "," * (len(refused) > 1))
    model = _read_model(root["model"])
    # From here on the file is known to be well formed: the reference has loaded it.
    reference = Reference.from_json(parse_text(data, name), name)

    passes: dict[bool, list[AddedToken]] = {False: [], True: []}
    for id_, token in reference.added_tokens():
        check_id(token.content, id_)
        for option in ("lstrip", "rstrip", "single_word"):
            if getattr(token, option):
                raise UnsupportedError(f"{option} on the added token {token.content!r}")
        passes[token.normalized].append(AddedToken(token.content, id_, token.special))
    [byte_level] = _flatten(root["pre_tokenizer"], "pretokenizers")
    spec = Spec(
        raw_tokens=tuple(passes[False]),
        normalized_tokens=tuple(passes[True]),
        pattern=GPT2_PATTERN if byte_level.get("use_regex", True) else None,
        model=model,
    )
    return spec, reference


def _flatten(component: Any, members: str) -> list[dict[str, Any]]:
    """The steps of a component that may be absent, or a Sequence."""
    if component is None:
        return []
    if not isinstance(component, dict):
        raise TokrtlError(f"one of the {members} is not a JSON object: {component!r:.60}")
    if component.get("type") == "Sequence" and isinstance(component.get(members), list):
        return [step for member in component[members] for step in _flatten(member, members)]
    return [component]


def _model_type(model: dict[str, Any]) -> Any:
    """Old files, GPT-2's among them, leave the type to be told from the fields."""
    if "type" in model:
        return model["type"]
    if "merges" in model:
        return "BPE"
    if "max_input_chars_per_word" in model:
        return "WordPiece"
    return "Unigram" if isinstance(model.get("vocab"), list) else "WordLevel"


def _adds_no_ids(processor: dict[str, Any]) -> bool:
    match processor:
        case {"type": "ByteLevel"}:
            return True
        case {"type": "TemplateProcessing", "single": [{"Sequence": {"id": "A", "type_id": 0}}]}:
            return True
    return False


def _unsupported_components(root: dict[str, Any]) -> list[str]:
    refused = []
    if (model_type := _model_type(root["model"])) != "BPE":
        refused.append(f"the model {model_type}")
    for step in _flatten(root.get("normalizer"), "normalizers"):
        refused.append(f"the normalizer {step.get('type')}")
    steps = _flatten(root.get("pre_tokenizer"), "pretokenizers")
    if others := [step.get("type") for step in steps if step.get("type") != "ByteLevel"]:
        refused += [f"the pre-tokenizer {other}" for other in others]
    elif len(steps) != 1:
        refused.append("a second ByteLevel" if steps else "having no ByteLevel pre-tokenizer")
    elif steps[0].get("add_prefix_space"):
        refused.append("ByteLevel's add_prefix_space")
    for step in _flatten(root.get("post_processor"), "processors"):
        if not _adds_no_ids(step):
            refused.append(f"the post-processor {step.get('type')}")
    return refused + [setting for setting in ("truncation", "padding") if root.get(setting)]


def _read_model(model: dict[str, Any]) -> Bpe:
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
