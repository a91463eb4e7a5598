"""Names files that are sound, but of a kind that cannot be read here."""

import re
from typing import Any

from ..golden.errors import TokrtlError

SIGNATURES = {
    rb"\x1f\x8b": "packed with gzip: unpack it. If it is OpenCLIP's merges, give a CLIP model's "
    "tokenizer.json, folder or Hub name instead",
    rb"\xfd7zXZ\0|BZh[1-9]1AY|\x28\xb5\x2f\xfd": "packed with xz, bzip2 or zstd: unpack it",
    rb'"bpe_simple_vocab[^\n]*#version': "OpenCLIP's merges. They have no ids: give a CLIP model's "
    "tokenizer.json, folder or Hub name",
    rb"PK\x03\x04": "a zip archive, as PyTorch's weights are: give the model's folder",
    rb'(?s).{4}\0{4}\{"': "weights in safetensors: give the model's folder",
    rb"lmgg|fmgg|tjgg": "in GGML's old format: convert it to GGUF",
    rb"version https://git-lfs": "a pointer of Git LFS, and not the file itself: run git lfs pull",
    rb"(\xef\xbb\xbf)?[01] b?['\x22][^\n]*['\x22] \d+\r?\n": "an RWKV vocabulary. Its greedy "
    "matching of bytes is not supported",
    rb"\xff\xfe|\xfe\xff": "UTF-16: save it as UTF-8",
}


def refuse_foreign(start: bytes, name: str) -> None:
    for signature, what in SIGNATURES.items():
        if re.match(signature, start):
            raise TokrtlError(f"{name} is {what}")


def refuse_foreign_json(content: Any, name: str) -> None:
    """For what is no tokenizer.json, and has no merges beside it."""
    if not isinstance(content, dict) or not content:
        return
    if {"tokenizer_class", "model_type", "added_tokens_decoder"} & content.keys():
        raise TokrtlError(f"{name} is a model's config, and no vocabulary: give its folder")
    first = next(iter(content.values()))
    tokens = first if isinstance(first, dict) and "model" not in content else content
    if all(type(id_) is int for id_ in tokens.values()):
        if all(len(token) == 1 or token[:1] in "<[" for token in tokens):
            raise TokrtlError(
                f"{name} is a vocabulary of single characters, as wav2vec2 and other CTC models "
                "have. That kind is not supported"
            )
        raise TokrtlError(f"{name} is a table of tokens and ids, with no merges.txt beside it")
