"""Reads RWKV's World vocabulary. Each line has an id, a token as a Python literal, and its size."""

import ast
import re
from collections.abc import Mapping
from dataclasses import replace

from ..decoding import Decoding
from ..errors import TokrtlError, UnsupportedError
from ..files import parse_text
from ..reference import ByGoldenModel
from ..spec import MAX_TOKEN_CHARACTERS, AddedToken, Bytes, Greedy, Spec
from ..symbols import as_bytes
from .byte_level import UTF8_BYTES
from .vocabulary import check_id

END_OF_TEXT = 0
"""The models know this id, and the file has no line for it."""
END_OF_TURN = "\n\n"
CHAT_TEMPLATE = """\
{%- for message in messages -%}
{{ message.role | capitalize }}: {{ message.content | trim }}{{ "\\n\\n" }}
{%- endfor -%}
{%- if add_generation_prompt %}Assistant:{% endif -%}"""
"""The World models' way to chat, which llama.cpp calls `rwkv-world`."""

_ESCAPE = r"""\\[\\'"abfnrtv]|\\x[0-9a-fA-F]{2}"""
_TEXT_ESCAPE = rf"{_ESCAPE}|\\u[0-9a-fA-F]{{4}}|\\U[0-9a-fA-F]{{8}}"
_LITERAL = "|".join(
    rf"{prefix}{quote}(?:[^\\{quote}]|{escape})*+{quote}"
    for prefix, escape in (("", _TEXT_ESCAPE), ("b", _ESCAPE))
    for quote in "'\""
)
_LINE = re.compile(rf"([0-9]{{1,10}}) ({_LITERAL}) ([0-9]{{1,10}})")
"""It lets nothing through to Python's parser but one plain string."""


def is_rwkv(data: bytes) -> bool:
    return bool(re.match(rb"""(\xef\xbb\xbf)?\d+ b?['"][^\n]*['"] \d+[ \t]*[\r\n]""", data[:4096]))


def greedy_spec(ids: Mapping[str, int], name: str) -> Spec:
    """`ids` has tokens of bytes, as code points."""
    for byte in UTF8_BYTES:
        if chr(byte) not in ids:
            raise UnsupportedError(f"{name}, with no token for the byte 0x{byte:02X},")
    if (longest := max(map(len, ids))) > MAX_TOKEN_CHARACTERS:
        raise UnsupportedError(f"a token of {longest:,} bytes, over {MAX_TOKEN_CHARACTERS},")
    return Spec(pre_tokenizer=(Bytes(),), model=Greedy(ids=ids))


def read_rwkv(data: bytes, name: str, special: Mapping[str, int]) -> tuple[Spec, "World"]:
    tokens: dict[int, str] = {}
    ids: dict[str, int] = {}
    lines = re.split(r"\r\n?|\n", parse_text(data, name).rstrip())
    for number, line in enumerate(lines, 1):
        id_, token = _entry(line.rstrip(), f"line {number} of {name}")
        if id_ in tokens or token in ids:
            raise TokrtlError(f"line {number} of {name} repeats an earlier id or token")
        tokens[id_], ids[token] = token, id_
    for text, id_ in special.items():
        check_id(text, id_)
        if not text or id_ in tokens:
            raise TokrtlError(f"the special token {text!r} is empty, or its id {id_} is taken")
        tokens[id_] = as_bytes(text)
    added = tuple(AddedToken(text, id_, special=True) for text, id_ in special.items())
    spec = replace(greedy_spec(ids, name), raw_tokens=added)
    return spec, World(spec, {END_OF_TEXT: ""} | tokens)


def _entry(line: str, place: str) -> tuple[int, str]:
    parts = _LINE.fullmatch(line)
    try:
        value = ast.literal_eval(parts[2]) if parts else None
        token = value.encode() if isinstance(value, str) else value
    except (SyntaxError, ValueError):
        token = None
    if not (parts and token):
        raise TokrtlError(f"{place} is not an id, a quoted token and its size: {line!a:.60}")
    if len(token) != int(parts[3]):
        raise TokrtlError(f"{place} is damaged: its token has {len(token)} bytes, not {parts[3]}")
    check_id(parts[2], int(parts[1]))
    return int(parts[1]), token.decode("latin-1")


class World(ByGoldenModel):
    why_absent = "RWKV's own encoder would run the lines of the file as code"
    chat_template = CHAT_TEMPLATE

    def __init__(self, spec: Spec, tokens: Mapping[int, str]) -> None:
        super().__init__(spec)
        special = frozenset(tokens.keys() - spec.model.ids.values())
        self._highest_id = max(tokens)
        self._end = END_OF_TEXT if END_OF_TEXT in special else None
        self.read_decoding = lambda: Decoding(tokens=tokens, special=special, joining="raw")
        stops = (self._end, spec.model.ids.get(END_OF_TURN))
        self.stop_ids = [id_ for id_ in stops if id_ is not None]

    def id_of(self, role: str) -> int | None:
        return self._end

    def highest_id(self) -> int:
        return self._highest_id
