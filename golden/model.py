"""The whole tokenizer in software, stage by stage. It has no limits."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache, partial

from .chat.rules import USER, Message
from .codes import with_code_as_id
from .document import FLAG, Document, Output, Part
from .finish import LIMIT_PASSED, Half, Token, as_token
from .front import front_stages
from .offsets.stages import spanned_stages
from .offsets.trimming import Trimmer
from .segment import LONGEST_REMEMBERED, segmenter
from .spec import Spec
from .text import AddedPass, Step, run_steps
from .windows import finishing_stages, in_one_list


class Model:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._segment = segmenter(spec.model)
        self._remembered = lru_cache(maxsize=1 << 16)(self._segment)
        self._trim = Trimmer(spec) if spec.trims_offsets else None
        self.stages = spanned_stages(spec) if spec.offsets else self._plain_stages()
        """What each stage from the front to the model does to a text, by the hardware's names."""

    def _plain_stages(self) -> dict[str, Callable[..., Iterable[Part]]]:
        spec = self.spec
        stages: dict[str, Callable[..., Iterable[Part]]] = {}
        if spec.raw_tokens:
            stages["added_raw"] = AddedPass(spec.raw_tokens)
        if spec.codes:
            stages["codes"] = partial(with_code_as_id, spec.codes)
        if spec.normalizer:
            stages["normalizer"] = partial(run_steps, list(map(Step, spec.normalizer)))
        if spec.normalized_tokens:
            stages["added"] = AddedPass(spec.normalized_tokens)
        stages |= {name: Step(step) for name, step in spec.pre_tokenizer_stages().items()}
        return stages | {spec.model_name: self.segment}

    @cached_property
    def _normalizer_in_chat(self) -> Callable[[str], list[str]]:
        return partial(run_steps, [Step(step, is_chat=True) for step in self.spec.normalizer])

    def segment(self, piece: str) -> list[int]:
        return (self._remembered if len(piece) <= LONGEST_REMEMBERED else self._segment)(piece)

    def outputs_after(self, stage: str | None, document: Document) -> list[Output]:
        """Of one of `stages`, or with None of the front. Their parts are made as they are read."""
        [(_, outputs)] = deque(front_stages(self.spec, document), maxlen=1)
        later = [Output(self._through(stage, parts, document), status) for parts, status in outputs]
        return list(map(_with_flags_in_status, later)) if self.spec.offsets else later

    def ids_of_content(self, text: str) -> list[Part]:
        """If it stood alone in a conversation."""
        conversation = Document(b"", messages=(Message(USER, b""),))
        return list(self._through(self.spec.model_name, [text], conversation))

    def _through(
        self, last: str | None, parts: Iterable[Part], document: Document
    ) -> Iterable[Part]:
        names = list(self.stages)
        count = 0 if last is None else names.index(last) + 1
        for name in names[:count]:
            work = self.stages[name]
            if isinstance(work, AddedPass):
                work = partial(
                    work, plain_text=document.plain_text, is_chat=bool(document.messages)
                )
            elif name == "normalizer" and (document.messages or document.is_rendered):
                work = self._normalizer_in_chat
            parts = _each_text(work, parts)
        return parts

    def trace(self, document: Document) -> Iterator[tuple[str, list[Output]]]:
        """The outputs of every stage that the spec uses, in order."""
        yield from front_stages(self.spec, document)
        for stage in self.stages:
            yield stage, self.outputs_after(stage, document)
        yield from self._finish(document).items()

    def encode(self, document: Document) -> tuple[list[Token], int]:
        """The tokens of all its windows, and the status."""
        return in_one_list(self._finish(document)["packets"])

    def _finish(self, document: Document) -> dict[str, list[Output]]:
        """The outputs of the stages after the model."""
        spec, outputs = self.spec, {}
        halves = self.outputs_after(spec.model_name, document)
        ids: list[Half] = [list(half.parts) for half in halves]
        statuses = [half.status for half in halves]
        if spec.lacking_id is not None:
            for number, half in enumerate(ids):
                ids[number] = [one for one in half if as_token(one).id != spec.lacking_id]
                if len(ids[number]) < len(half):
                    statuses[number] |= LIMIT_PASSED
            outputs["lacking"] = list(map(Output, ids, statuses))
        return outputs | finishing_stages(
            spec, ids, statuses, template=document.has_template, trim=self._trim
        )


def _with_flags_in_status(output: Output) -> Output:
    parts = list(output.parts)
    kept = [part for part in parts if part != FLAG]
    is_flagged = len(kept) < len(parts)
    return Output(kept, output.status | LIMIT_PASSED if is_flagged else output.status)


def _each_text(stage: Callable[[str], Iterable[Part]], parts: Iterable[Part]) -> Iterator[Part]:
    for part in parts:
        if isinstance(part, str):
            yield from stage(part)
        else:
            yield part
