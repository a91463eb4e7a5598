"""The whole tokenizer in software, stage by stage. It has no limits."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import Any, cast

from .chat.rules import USER, Message
from .document import Document, Output, Part
from .finish import LIMIT_PASSED, Token, fill_template, pad, truncate
from .front import front_stages
from .segment import segmenter
from .spec import Spec
from .text import AddedPass, Step, run_steps

LONGEST_REMEMBERED = 64


class Model:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.stages: dict[str, Callable[..., Iterable[Part]]] = {}
        """What each stage from the front to the model does to a text, by the hardware's names."""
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

    def outputs_after(self, stage: str | None, document: Document) -> list[Output]:
        """Of one of `stages`, or with None of the front. Their parts are made as they are read."""
        [(_, outputs)] = deque(front_stages(self.spec, document), maxlen=1)
        return [Output(self._through(stage, parts, document), status) for parts, status in outputs]

    def ids_of_content(self, text: str) -> list[Part]:
        """If it stood alone in a conversation."""
        conversation = Document(b"", messages=(Message(USER, b""),))
        return list(self._through(self.spec.model_name, [text], conversation))

    def _through(
        self, last: str | None, parts: Iterable[Part], document: Document
    ) -> Iterable[Part]:
        for name in list(self.stages)[: [None, *self.stages].index(last)]:
            work = self.stages[name]
            if isinstance(work, AddedPass):
                work = partial(
                    work, plain_text=document.plain_text, is_chat=bool(document.messages)
                )
            parts = _each_text(work, parts)
        return parts

    def trace(self, document: Document) -> Iterator[tuple[str, list[Output]]]:
        """The outputs of every stage that the spec uses, in order."""
        yield from front_stages(self.spec, document)
        for stage in self.stages:
            yield stage, self.outputs_after(stage, document)
        yield from self._finish(document).items()

    def encode(self, document: Document) -> tuple[list[Token], int]:
        """The tokens and the status."""
        [(tokens, status)] = self._finish(document)["packets"]
        return cast(list[Token], tokens), status

    def _finish(self, document: Document) -> dict[str, list[Output]]:
        """The outputs of the stages after the model."""
        spec, outputs = self.spec, {}
        halves = self.outputs_after(spec.model_name, document)
        ids: list[Any] = [list(half.parts) for half in halves]
        statuses = [half.status for half in halves]
        if spec.lacking_id is not None:
            for number, half in enumerate(ids):
                ids[number] = [id_ for id_ in half if id_ != spec.lacking_id]
                statuses[number] |= LIMIT_PASSED * (spec.lacking_id in half)
            outputs["lacking"] = list(map(Output, ids, statuses))
        kept, cut = truncate(spec, ids, document.has_template)
        if spec.truncation:
            outputs["truncate"] = [
                Output(half, status | cut) for half, status in zip(kept, statuses, strict=True)
            ]
        status = statuses[0] | statuses[-1] | cut
        tokens = fill_template(spec, kept, document.has_template)
        if spec.has_template:
            outputs["template"] = [Output(tokens, status)]
        tokens = pad(tokens, spec.padding)
        if spec.padding:
            outputs["pad"] = [Output(tokens, status)]
        return outputs | {"packets": [Output(tokens, status)]}


def _each_text(stage: Callable[[str], Iterable[Part]], parts: Iterable[Part]) -> Iterator[Part]:
    for part in parts:
        if isinstance(part, str):
            yield from stage(part)
        else:
            yield part
