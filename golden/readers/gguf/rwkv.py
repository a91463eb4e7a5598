"""RWKV's World vocabulary in a GGUF file, where tokens spell their bytes with backslashes."""

import re
from dataclasses import replace

from ...decoding import Decoding
from ...errors import TokrtlError
from ...spec import Greedy, Spec
from ..rwkv import greedy_spec
from .tokens import Tokens, stored_bytes

TEMPLATE_NAME = "rwkv-world"
"""Older files have this in place of a chat template."""

_ESCAPE = re.compile(r"(?s)\\(x[0-9a-f]{2}|[^x])|\\")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r"}


def _bytes_of(token: str) -> str:
    def unescaped(escape: re.Match[str]) -> str:
        if (code := escape[1]) is None:
            raise TokrtlError(f"the token {token!a:.60} has a damaged escape")
        return chr(int(code[1:], 16)) if len(code) == 3 else _CONTROLS.get(code, code)

    return _ESCAPE.sub(unescaped, stored_bytes(token))


def of_longest_matches(tokens: Tokens, name: str) -> Spec:
    """llama.cpp matches tokens of every type, so even plain text can give a control token."""
    return greedy_spec({_bytes_of(text): id_ for id_, text in enumerate(tokens.texts)}, name)


def flagging_control_tokens(spec: Spec, tokens: Tokens) -> Spec:
    """For chat, where no content may become one. A text that would is flagged."""
    control = {token.id for token in spec.added_tokens if token.special}
    ids = {t: tokens.unused_id if id_ in control else id_ for t, id_ in spec.model.ids.items()}
    return replace(spec, model=Greedy(ids=ids), lacking_id=tokens.unused_id) if control else spec


def decoding_of(tokens: Tokens, spec: Spec) -> Decoding:
    return Decoding(
        tokens=dict(enumerate(map(_bytes_of, tokens.texts))),
        special=frozenset(token.id for token in spec.added_tokens if token.special),
        joining="raw",
    )
