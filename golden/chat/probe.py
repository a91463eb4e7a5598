"""Asks a template what it writes, in a form that can be cut and compared.

In that form, a *script*, each added token is one private character, and the blanks that it strips
are gone. To find where a content goes, it is given as a *marker*, another private character.
"""

import re
import sys
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

from ..spec import Spec
from ..text import AddedPass
from .rules import Fixed
from .sandbox import Conversation, Sandbox

FIRST_TOKEN, FIRST_MARKER = 0xF0000, 0x100000
_ANY_MARKER = re.compile(f"[{chr(FIRST_MARKER)}-{chr(sys.maxunicode)}]")


def marker(number: int) -> str:
    return chr(FIRST_MARKER + number)


def markers_in(script: str) -> str:
    return "".join(_ANY_MARKER.findall(script))


class Probe:
    def __init__(self, sandbox: Sandbox, spec: Spec) -> None:
        self.sandbox = sandbox
        # Runs of blanks are tokens in some vocabularies. They stay text, and join with contents.
        passes = (
            [replace(token, special=False) for token in tokens if not token.text.isspace()]
            for tokens in (spec.raw_tokens, spec.normalized_tokens)
        )
        self._passes = [AddedPass(tokens) for tokens in passes if tokens]
        self._characters: dict[int, str] = {}
        self._ids: dict[str, int] = {}
        self._remembered = lru_cache(maxsize=1 << 11)(self._script)

    def script(self, conversation: Conversation) -> str | None:
        """None if the template rejects it."""
        return self._remembered(tuple(conversation))

    def _script(self, conversation: Conversation) -> str | None:
        text = self.sandbox.render(conversation)
        return None if text is None else self.script_of(text)

    def script_of(self, text: str) -> str:
        """`text` may be a script already, in part."""
        parts: list[str | int] = [text]
        for find in self._passes:
            found = (find(p, plain_text=False) if isinstance(p, str) else [p] for p in parts)
            parts = [part for some in found for part in some]
        return self.joined(parts)

    def joined(self, parts: "Fixed | list[str | int]") -> str:
        return "".join(part if isinstance(part, str) else self.character(part) for part in parts)

    def character(self, id_: int) -> str:
        character = self._characters.setdefault(id_, chr(FIRST_TOKEN + len(self._characters)))
        self._ids[character] = id_
        return character

    def fixed(self, script: str) -> Fixed:
        parts: list[str | int] = []
        for is_token, run in groupby(script, self._ids.__contains__):
            text = "".join(run)
            parts += map(self._ids.__getitem__, text) if is_token else [text]
        return tuple(parts)
