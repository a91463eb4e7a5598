"""The reference for a tokenizer.json of version 2.0, which only `tokenizers` 1.0 opens.

`transformers` needs 0.23, so 1.0 cannot be installed beside it. It runs in a Python of its own,
which the user names. Without one, the golden model stands alone.
"""

import json
import os
import subprocess
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from importlib.resources import files
from typing import Any

from .decoder import Ids, before_stop
from .decoding import Decoding
from .document import Document, decode
from .errors import TokrtlError
from .finish import Token, shared_token
from .reference import ByGoldenModel, named_or_usual_id, side_of
from .spec import Spec

VARIABLE = "TOKRTL_TOKENIZERS_1"


class LibraryError(TokrtlError):
    pass


class Worker:
    """The library, with one tokenizer loaded."""

    def __init__(self, python: str, text: str) -> None:
        self._name = f"{VARIABLE}={python}"
        script = files(__package__).joinpath("tokenizers_1_worker.py").read_text()
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        try:
            self._process = subprocess.Popen(
                [python, "-I", "-c", script], stderr=subprocess.DEVNULL, text=True, **pipes
            )
        except OSError as error:
            raise TokrtlError(f"cannot run {self._name}: {error.strerror}") from None
        weakref.finalize(self, _end, self._process)
        try:
            self.version: str = self.ask(text)
        except LibraryError as error:
            raise TokrtlError(f"{self._name} cannot load the tokenizer: {error}") from None

    def ask(self, question: Any) -> Any:
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            print(json.dumps(question), file=self._process.stdin, flush=True)
        try:
            reply = json.loads(self._process.stdout.readline())
        except ValueError:
            raise TokrtlError(
                f"{self._name} gave no answer. It must be a Python that has tokenizers 1.0"
            ) from None
        if "error" in reply:
            raise LibraryError(reply["error"])
        return reply["answer"]


def _end(process: "subprocess.Popen[str]") -> None:
    process.kill()
    with suppress(BrokenPipeError):
        process.communicate()


class Tokenizers1(ByGoldenModel):
    """It has no offsets, windows, `--bos` or `--eos`. With those it gives only each half's ids."""

    library, version = "tokenizers", "1.0"

    def __init__(
        self,
        text: str,
        spec: Spec,
        ids: Mapping[str, int],
        *,
        roles: Mapping[str, str],
        read_decoding: Callable[[], Decoding],
    ) -> None:
        super().__init__(spec)
        self.read_decoding = read_decoding
        self._text, self._vocabulary, self._roles = text, ids, roles
        self._python = os.environ.get(VARIABLE)
        if not self._python:
            self.why_absent = f"{VARIABLE} names no Python that has tokenizers 1.0"
        self._finishes = True
        self._options: dict[str, Any] = {}

    @cached_property
    def _worker(self) -> Worker:
        assert self._python
        return Worker(self._python, self._text)

    @property
    def title(self) -> str | None:
        return None if self.why_absent else f"{self.library} {self._worker.version}"

    def follow(self, spec: Spec, *, read: Spec) -> None:
        super().follow(spec, read=read)
        self._finishes = spec.template == read.template and not spec.offsets and spec.stride is None
        self._options = {}
        if (cut := spec.truncation) != read.truncation:
            self._options["truncation"] = cut and {
                "max_length": cut.max_length,
                "strategy": cut.strategy,
                "direction": side_of(cut),
            }
        if (fill := spec.padding) != read.padding:
            self._options["padding"] = fill and {
                "direction": side_of(fill),
                "pad_id": fill.id,
                "pad_type_id": fill.type_id,
                "length": fill.length or None,
                "pad_to_multiple_of": fill.multiple,
            }

    def encode(self, document: Document) -> list[Token] | None:
        if self.why_absent or not self._finishes:
            return super().encode(document)
        texts = list(map(decode, document.halves))
        columns = self._ask(
            texts if len(texts) == 2 else texts[0],
            add_special_tokens=document.template,
            encode_special_tokens=document.plain_text,
            **self._options,
        )
        if columns is None:
            return None
        rows = zip(*columns, strict=True)
        return [shared_token(id_, type_id, not attended) for id_, type_id, attended in rows]

    def _ids(self, text: str, plain_text: bool) -> list[int] | None:
        if self.why_absent:
            return super()._ids(text, plain_text)
        bare = {"add_special_tokens": False, "truncation": None, "padding": None}
        columns = self._ask(text, encode_special_tokens=plain_text, **bare)
        return columns[0] if columns else None

    def _ask(self, given: str | list[str], **options: Any) -> list[list[int]] | None:
        """The ids, their types and the attention mask; or None if it cannot truncate as asked."""
        try:
            return list(self._worker.ask({"input": given, **options}))
        except LibraryError as error:
            if "Truncation error" in str(error):
                return None
            raise TokrtlError(f"{self.title} cannot encode a document: {error}") from None

    def decode_packet(self, rules: Decoding, packet: Ids) -> str | None:
        if self.why_absent:
            return None
        ids = before_stop(rules, packet)
        return str(self._worker.ask({"ids": ids, "skip_special_tokens": not packet.keep_special}))

    def id_of(self, role: str) -> int | None:
        return named_or_usual_id(role, self._roles, self._vocabulary.get)

    def highest_id(self) -> int:
        return max(self._vocabulary.values())
