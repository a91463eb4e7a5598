"""Reads a model's folder through `transformers`, into one file of vocabulary and an `About`."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ..golden.errors import TokrtlError, UnsupportedError
from ..golden.readers.classes import CLIP_SUFFIX
from ..golden.readers.tokenizer_json import refuse_before_loading
from ..golden.settings import MAX_LENGTH
from ..golden.tokenizers_reference import Tokenizers
from ..sim.progress import log
from .about import About
from .auto import ARCHIVE, copies_of, load_auto, packed, put_back
from .classes import is_known_python_class, kept_of, refuse_dictionaries
from .configs import SENTENCES, Configs
from .formats import JSON, PYTHON_CLASS
from .rebuilt import Root, steps_rebuilt_unasked

CLIP_DECODER = [
    {"type": "BPEDecoder", "suffix": CLIP_SUFFIX},
    {"type": "Replace", "pattern": {"String": " "}, "content": "Ġ"},
    {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True, "use_regex": True},
]
"""What the class of CLIP's tokenizer does to each token, as steps of `tokenizers`."""
BARE = "To use the bare vocabulary, with ids that may not be the model's, name its file"


class Converted(NamedTuple):
    files: dict[str, bytes]
    about: About
    auto: Any
    """The `AutoTokenizer`, so that it need not be loaded again."""


def converted(vocabulary: Mapping[str, bytes], configs: Configs, about: About) -> Converted:
    copies = copies_of(vocabulary, configs)
    own = _own_tokenizer(copies[JSON], str(configs.folder / JSON)) if JSON in copies else None
    file = None if own is None else json.loads(own.to_str())  # with all defaults
    auto = _loaded(copies, configs, about.hub_name)
    about = replace(
        about,
        tokens={role: str(token) for role, token in auto.special_tokens_map.items()},
        max_length=_sentence_length(auto, configs),
        truncates_left=auto.truncation_side == "left",
        pads_left=auto.padding_side == "left",
        splits_special_tokens=bool(auto.split_special_tokens),
    )
    if is_known_python_class(auto):
        rules = ["clean_up"] if auto.clean_up_tokenization_spaces else []
        files = {PYTHON_CLASS: kept_of(auto).as_bytes(), ARCHIVE: packed(copies)}
        return Converted(files, replace(about, text_rules=rules), auto)

    root = _root_of(auto)
    steps = steps_rebuilt_unasked(auto, root, file, configs.tokenizer) if file else []
    if steps:
        put_back(auto, own, steps)
        root = _root_of(auto)
    about = replace(
        about,
        is_converted=file is None,
        steps_of_file=steps,
        has_exact_scores=root["model"]["type"] == "Unigram" and root != file,
        fill_token=str(getattr(auto, "fill_token", None) or ""),
        text_rules=_text_rules(auto, root),
    )
    if "clip" in about.text_rules and (root["decoder"] or {}).get("type") == "ByteLevel":
        root["decoder"] = {"type": "Sequence", "decoders": CLIP_DECODER}
    # A file that the configs leave as it is keeps its bytes, and so its images keep their id.
    data = vocabulary[JSON] if root == file else json.dumps(root, ensure_ascii=False).encode()
    return Converted({JSON: data, ARCHIVE: packed(copies)}, about, auto)


def _own_tokenizer(data: bytes, name: str) -> Any:
    """A file that could make the library run away is refused first."""
    refuse_before_loading(data, name)
    return Tokenizers.from_json(data.decode(), name).tokenizer


def _loaded(copies: Mapping[str, bytes], configs: Configs, hub_name: str) -> Any:
    label = f"{hub_name or configs.folder} is a {configs.kind or 'model'!s:.60}"
    if _has_own_code(configs):
        raise TokrtlError(f"{label} with code of its own, which is never run. {BARE}")
    refuse_dictionaries(configs, label)
    log.info("Reading %s with transformers", hub_name or configs.folder)
    try:
        auto = load_auto(copies, hub_name, label)
    except TokrtlError as error:
        raise TokrtlError(f"{error}. {BARE}") from None
    if is_known_python_class(auto):
        return auto
    if getattr(auto, "backend_tokenizer", None) is None:
        raise TokrtlError(f"{label}, which has no form as a tokenizer.json. {BARE}")
    # A class that finds none of the files that it looks for makes up a few special tokens.
    is_made_up = auto.backend_tokenizer.get_vocab_size(False) <= len(auto.all_special_tokens) + 1
    if JSON not in copies and is_made_up:
        raise TokrtlError(f"{label}, which does not read {next(iter(copies))}. {BARE}")
    return auto


def _has_own_code(configs: Configs) -> bool:
    """A model may have code of its own, and yet an ordinary tokenizer."""
    own = configs.tokenizer.get("auto_map")
    named: list[Any] = [own] if isinstance(own, list) else []
    for mapping in (own, configs.model.get("auto_map")):
        named += [mapping.get("AutoTokenizer")] if isinstance(mapping, dict) else []
    return any(named)


def _root_of(auto: Any) -> Root:
    """The library truncates and pads only if its caller asks, whatever the file has saved."""
    root = json.loads(auto.backend_tokenizer.to_str())
    return dict(root, truncation=None, padding=None)


def _sentence_length(auto: Any, configs: Configs) -> int:
    """sentence-transformers always truncates. Without a length of its own, it takes the model's."""
    if (config := configs.other_file(SENTENCES)) is None:
        return 0
    if config.get("do_lower_case") and auto.tokenize("A") != auto.tokenize("a"):
        raise UnsupportedError(f"do_lower_case in {SENTENCES}, for a tokenizer that keeps case,")
    lengths: list[Any] = [config.get("max_seq_length")]
    if lengths == [None]:
        lengths = [auto.model_max_length, configs.model.get("max_position_embeddings", MAX_LENGTH)]
    if not all(isinstance(length, int | float) and length >= 1 for length in lengths):
        raise TokrtlError(f"the max_seq_length of {configs.folder / SENTENCES} is no length")
    return int(min(lengths)) if min(lengths) < MAX_LENGTH else 0


def _text_rules(auto: Any, root: Root) -> list[str]:
    """In the order in which `decode` applies them."""
    classes = {kind.__name__ for kind in type(auto).__mro__}
    even_for_bpe = auto.clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output
    may_clean_up = root["model"]["type"] != "BPE" or even_for_bpe
    rules = {
        "clip": "CLIPTokenizer" in classes
        and root["model"].get("end_of_word_suffix") == CLIP_SUFFIX,
        "clean_up": auto.clean_up_tokenization_spaces and may_clean_up,
        "whisper": "WhisperTokenizer" in classes,
    }
    return [name for name, applies in rules.items() if applies]
