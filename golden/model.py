"""The whole tokenizer in software, stage by stage. It has no limits."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple, cast

from .finish import INVALID_UTF8, LIMIT_PASSED, Token, fill_template, pad, truncate
from .segment import segmenter
from .spec import Spec
from .text import AddedPass, Step, run_steps, with_origin

LONGEST_REMEMBERED = 64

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

    parts: Iterable[Part]
    """They can be read once."""
    status: int


def decode(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def is_valid(data: bytes) -> bool:
    return decode(data).encode() == data


def status_of(data: bytes) -> int:
    return 0 if is_valid(data) else INVALID_UTF8


class Model:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.stages: dict[str, Callable[..., Iterable[Part]]] = {}
        """What each stage up to the model does to one text, under the hardware's names."""
        if spec.raw_tokens:
            self.stages["added_raw"] = AddedPass(spec.raw_tokens)
        if spec.normalizer:
            self.stages["normalizer"] = partial(run_steps, list(map(Step, spec.normalizer)))
        if spec.normalized_tokens:
            self.stages["added"] = AddedPass(spec.normalized_tokens)
        self.stages |= {name: Step(step) for name, step in spec.pre_tokenizer_stages().items()}
        self._segment = segmenter(spec.model)
        self._remembered = lru_cache(maxsize=1 << 16)(self._segment)
        self.stages[spec.model_name] = self.segment

    def segment(self, piece: str) -> list[int]:
        return (self._remembered if len(piece) <= LONGEST_REMEMBERED else self._segment)(piece)

    def parts_after(self, stage: str, data: bytes, plain_text: bool) -> Iterator[Part]:
        """What `utf8`, or one of `stages`, makes of half a document. It is made as it is read."""
        parts: Iterator[Part] = iter([with_origin(decode(data), 1)] if data else [])
        for name in list(self.stages)[: ["utf8", *self.stages].index(stage)]:
            work = self.stages[name]
            if isinstance(work, AddedPass):
                work = partial(work, plain_text=plain_text)
            parts = _through(work, parts)
        return parts

    def trace(self, document: Document) -> Iterator[tuple[str, list[Output]]]:
        """The outputs of every stage that the spec uses, in order."""
        for stage in ("utf8", *self.stages):
            yield (
                stage,
                [
                    Output(self.parts_after(stage, half, document.plain_text), status_of(half))
                    for half in document.halves
                ],
            )
        yield from self._finish(document).items()

    def encode(self, document: Document) -> tuple[list[Token], int]:
        """The tokens and the status."""
        [(tokens, status)] = self._finish(document)["packets"]
        return cast(list[Token], tokens), status

    def _finish(self, document: Document) -> dict[str, list[Output]]:
        """The outputs of the stages after the model."""
        spec, outputs = self.spec, {}
        statuses = list(map(status_of, document.halves))
        ids: list[Any] = [
            list(self.parts_after(spec.model_name, half, document.plain_text))
            for half in document.halves
        ]
        if spec.lacking_id is not None:
            for number, half in enumerate(ids):
                ids[number] = [id_ for id_ in half if id_ != spec.lacking_id]
                statuses[number] |= LIMIT_PASSED * (spec.lacking_id in half)
            outputs["lacking"] = list(map(Output, ids, statuses))
        kept, cut = truncate(spec, ids, document.template)
        if spec.truncation:
            outputs["truncate"] = [
                Output(half, status | cut) for half, status in zip(kept, statuses, strict=True)
            ]
        status = statuses[0] | statuses[-1] | cut
        tokens = fill_template(spec, kept, document.template)
        if spec.has_template:
            outputs["template"] = [Output(tokens, status)]
        tokens = pad(tokens, spec.padding)
        if spec.padding:
            outputs["pad"] = [Output(tokens, status)]
        return outputs | {"packets": [Output(tokens, status)]}


def _through(stage: Callable[[str], Iterable[Part]], parts: Iterable[Part]) -> Iterator[Part]:
    for part in parts:
        if isinstance(part, str):
            yield from stage(part)
        else:
            yield part
