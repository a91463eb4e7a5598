"""Reads Mistral's tekken.json: ranks, a pattern, and control tokens whose ids come first."""

import base64
import binascii
from dataclasses import replace
from typing import Any

from ..errors import TokrtlError
from ..files import parse_json
from ..reference import Tiktoken
from ..spec import Spec
from .rank_file import Rules, spec_of_ranks
from .vocabulary import check_id

EARLY_CONTROL_TOKENS = """<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS]
    [TOOL_RESULTS] [/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE]
    [SUFFIX] [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]"""
"""Files up to version 7 do not list theirs."""


def is_tekken(content: Any) -> bool:
    match content:
        case {"config": {"pattern": _}, "vocab": _}:
            return True
    return False


def read_tekken(data: bytes, name: str, *, with_control: bool) -> tuple[Spec, Tiktoken]:
    """As in `mistral-common`, text spells no control token, unless `with_control`."""
    match parse_json(data, name):
        case {
            "config": {
                "pattern": str(pattern),
                "default_vocab_size": int(size),
                "default_num_special_tokens": int(first),
            },
            "vocab": list(vocab),
        } as root if 0 <= first < size:
            check_id("at the end", size - 1)
        case _:
            raise TokrtlError(f"{name} is no whole tekken.json: its config or its vocab is damaged")
    if len(vocab) < size - first:
        raise TokrtlError(
            f"{name} has {len(vocab):,} tokens, and its config needs {size - first:,}"
        )
    ranks = {
        _token(entry, rank, name): first + rank for rank, entry in enumerate(vocab[: size - first])
    }
    if len(ranks) < size - first:
        raise TokrtlError(f"{name} is damaged: it has a token twice")
    special = _control_tokens(root.get("special_tokens"), first, name)
    spec = spec_of_ranks(ranks, Rules(pattern, special))
    spec = spec if with_control else replace(spec, raw_tokens=())
    return spec, Tiktoken(ranks, pattern, special, spec)


def _token(entry: Any, rank: int, name: str) -> bytes:
    try:
        if entry["rank"] == rank:
            return base64.b64decode(entry["token_bytes"])
    except (TypeError, KeyError, ValueError, binascii.Error):
        pass
    raise TokrtlError(f"entry {rank} of {name} does not have that rank, and a token in base64")


def _control_tokens(listed: Any, count: int, name: str) -> dict[str, int]:
    try:
        texts = [entry["token_str"] for entry in listed or ()]
    except (TypeError, KeyError):
        texts = [None]
    texts = EARLY_CONTROL_TOKENS.split() if listed is None else texts
    texts += [f"<SPECIAL_{id_}>" for id_ in range(len(texts), count)]
    different = {text for text in texts if isinstance(text, str)}
    if len(texts) != count or len(different) != count:
        raise TokrtlError(f"{name} is damaged: it does not have {count:,} different special tokens")
    return {text: id_ for id_, text in enumerate(texts)}
