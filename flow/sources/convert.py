"""Makes a tokenizer.json of a folder that has none, through `transformers`."""

import json
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..golden.errors import TokrtlError
from ..golden.files import parse_text
from ..golden.readers.vocab_txt import CONFIG
from ..sim.progress import log
from .configs import MODEL_CONFIG, Configs

CLIP_DECODER = [
    {"type": "BPEDecoder", "suffix": "</w>"},
    {"type": "Replace", "pattern": {"String": " "}, "content": "Ġ"},
    {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True, "use_regex": True},
]
"""What the class of CLIP's tokenizer does to the text, as steps of `tokenizers`."""


def converted(vocabulary: Mapping[str, bytes], configs: Configs) -> bytes:
    """The library sees only copies of the vocabulary and the configs, and so no code to run."""
    kind = f"{configs.folder} is a {configs.kind!s:.60}"
    bare = "To use the bare vocabulary, with ids that may not be the model's, name its file"
    if _has_own_code(configs):
        raise TokrtlError(f"{kind} with code of its own, which is never run. {bare}")
    log.info("Converting %s with transformers", configs.folder)
    from transformers import AutoTokenizer  # slow to import, and seldom needed

    with TemporaryDirectory(prefix="tokrtl-") as scratch:
        for name, data in {**vocabulary, **_without_paths(configs)}.items():
            Path(scratch, name).write_bytes(_clean(name, data))
        try:
            tokenizer = AutoTokenizer.from_pretrained(
                scratch, trust_remote_code=False, local_files_only=True
            )
        except Exception as error:  # each class fails in its own way
            cause = " ".join(str(error).replace(scratch, str(configs.folder)).split())
            raise TokrtlError(
                f"{kind} that transformers cannot convert: {cause:.200}. {bare}"
            ) from None
    backend = getattr(tokenizer, "backend_tokenizer", None)
    if backend is None:
        raise TokrtlError(f"{kind}, which has no form as a tokenizer.json. {bare}")
    # A class that finds none of the files that it looks for makes up a few special tokens.
    if backend.get_vocab_size(False) <= len(tokenizer.all_special_tokens) + 1:
        raise TokrtlError(f"{kind}, which does not read {' or '.join(vocabulary)}. {bare}")
    return str(backend.to_str()).encode()


def _has_own_code(configs: Configs) -> bool:
    """A model may have code of its own, and yet an ordinary tokenizer."""
    own = configs.tokenizer.get("auto_map")
    named: list[Any] = [own] if isinstance(own, list) else []
    for mapping in (own, configs.model.get("auto_map")):
        named += [mapping.get("AutoTokenizer")] if isinstance(mapping, dict) else []
    return any(named)


def _without_paths(configs: Configs) -> dict[str, bytes]:
    files: dict[str, dict[str, Any]] = dict(configs.files)
    files[CONFIG] = {
        key: value
        for key, value in configs.tokenizer.items()
        if not key.endswith(("_file", "_files", "_path"))
        and key not in ("auto_map", "init_inputs", "vocab", "merges")
    }
    if configs.model:
        wanted = ("model_type", "tokenizer_class")
        files[MODEL_CONFIG] = {key: configs.model[key] for key in wanted if key in configs.model}
    return {name: json.dumps(content).encode() for name, content in files.items()}


def _clean(name: str, data: bytes) -> bytes:
    """Text without a byte-order mark, CRLF or blank last lines, which the library would keep."""
    if name.endswith(".model"):
        return data
    return parse_text(data, name).replace("\r\n", "\n").rstrip("\n").encode() + b"\n"


def with_clips_decoder(data: bytes, configs: Configs) -> bytes:
    """CLIP's tokenizer.json leaves `</w>` in the text, and its class makes a space of that."""
    if not (configs.kind or "").lower().startswith("clip"):
        return data
    match json.loads(parse_text(data, "tokenizer.json")):
        case {"model": {"end_of_word_suffix": "</w>"}, "decoder": {"type": "ByteLevel"}} as root:
            decoder = {"type": "Sequence", "decoders": CLIP_DECODER}
            return json.dumps({**root, "decoder": decoder}).encode()
    return data
