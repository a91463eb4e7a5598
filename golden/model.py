"""The whole tokenizer in software, stage by stage. It has no limits."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from .finish import INVALID_UTF8, Token, fill_template, pad, truncate
from .segment import segmenter
from .spec import Spec
from .text import AddedPass, Step, run_steps, with_origin

Part = str | int | Token
"""Text still to be tokenized, an id, or a token of the output."""


class Document(NamedTuple):
    data: bytes
    plain_text: bool = False
    template: bool = True
    pair: bytes | None = None

    @property
    def halves(self) -> list[bytes]:
        return [self.data] if self.pair is None else [self.data, self.pair]

    @property
    def size(self) -> int:
        return sum(map(len, self.halves))


class Output(NamedTuple):
    """What a stage sends for a document, or before the template for one half of it."""

    parts: Sequence[Part]
    status: int


def decode(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def is_valid(data: bytes) -> bool:
    return decode(data).encode() == data


class Model:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.stages: dict[str, Callable[..., Sequence[Part]]] = {}
        """What each stage up to the model does to one text, under the hardware's names."""
        if spec.raw_tokens:
            self.stages["added_raw"] = AddedPass(spec.raw_tokens)
        if spec.normalizer:
            self.stages["normalizer"] = partial(run_steps, list(map(Step, spec.normalizer)))
        if spec.normalized_tokens:
            self.stages["added"] = AddedPass(spec.normalized_tokens)
        self.stages |= {name: Step(step) for name, step in spec.pre_tokenizer_stages().items()}
        self.segment = lru_cache(maxsize=1 << 16)(segmenter(spec.model))
        self.stages[spec.model_name] = self.segment

    def trace(self, document: Document) -> dict[str, list[Output]]:
        """The outputs of every stage that the spec uses, in order."""
        spec = self.spec
        halves = [self._trace_half(half, document.plain_text) for half in document.halves]
        outputs = {name: [half[name] for half in halves] for name in halves[0]}
        statuses = [output.status for output in outputs["utf8"]]
        ids: list[Any] = [output.parts for output in outputs[spec.model_name]]
        kept, cut = truncate(spec, ids, document.template)
        if spec.truncation:
            outputs["truncate"] = [
                Output(half, status | cut) for half, status in zip(kept, statuses, strict=True)
            ]
        status = max(statuses) | cut
        tokens = fill_template(spec, kept, document.template)
        if spec.has_template:
            outputs["template"] = [Output(tokens, status)]
        tokens = pad(tokens, spec.padding)
        if spec.padding:
            outputs["pad"] = [Output(tokens, status)]
        return outputs | {"packets": [Output(tokens, status)]}

    def encode(self, document: Document) -> tuple[list[Token], int]:
        """The tokens and the status."""
        [(tokens, status)] = self.trace(document)["packets"]
        return [token for token in tokens if isinstance(token, Token)], status

    def _trace_half(self, data: bytes, plain_text: bool) -> dict[str, Output]:
        status = 0 if is_valid(data) else INVALID_UTF8
        parts: list[Part] = [with_origin(decode(data), 1)] if data else []
        outputs = {"utf8": Output(parts, status)}
        for name, stage in self.stages.items():
            if isinstance(stage, AddedPass):
                stage = partial(stage, plain_text=plain_text)
            parts = [
                new for old in parts for new in (stage(old) if isinstance(old, str) else [old])
            ]
            outputs[name] = Output(parts, status)
        return outputs
