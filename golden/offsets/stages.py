"""The stages of a tokenizer with offsets. They take texts with spans, and give tokens with them."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ..document import FLAG, Part
from ..finish import Span, Token
from ..segment import LONGEST_REMEMBERED, Cut, cutter
from ..spec import AddedToken, Bpe, Spec, Unigram
from ..text import AddedPass, Found
from .plan import planned_normalizer
from .spans import Spanned, SpannedStep, Spans, byte_spans, spanned
from .trimming import has_uneven_spaces


def spanned_stages(spec: Spec) -> dict[str, Callable[..., Any]]:
    """From the front to the model, by the hardware's names."""
    stages: dict[str, Callable[..., Any]] = {}
    if spec.raw_tokens:
        stages["added_raw"] = SpannedPass(spec.raw_tokens, spec)
    if spec.normalizer:
        stages["normalizer"] = SpannedNormalizer(spec)
    if spec.normalized_tokens:
        stages["added"] = SpannedPass(spec.normalized_tokens, spec)
    for name, step in spec.pre_tokenizer_stages().items():
        stages[name] = SpannedStep(step, spec.alignment.style)
    return stages | {spec.model_name: SpannedModel(spec)}


def span_over(spans: Spans, spec: Spec, *, starts_word: bool) -> Span:
    start = spans.item(0, 0)
    first_size = spans.item(0, 1) - start if spec.trims_offsets else 0
    return Span(start, spans.item(-1, 1), starts_word, first_size)


class SpannedPass(AddedPass):
    """A token has the blanks that it strips. If they will be trimmed, it has just a lone one."""

    def __init__(self, tokens: Sequence[AddedToken], spec: Spec) -> None:
        super().__init__(tokens)
        self._spec = spec

    def _between(self, text: Spanned, start: int, end: int) -> str:
        return text.cut(start, end)

    def _id(self, text: Spanned, found: Found) -> Token:
        token, start, end, own_start = found
        took_space = False
        if self._spec.trims_offsets:
            took_space = start == own_start - 1
            start, end = start if took_space else own_start, own_start + len(token.text)
        span = span_over(text.spans[start:end], self._spec, starts_word=True)
        return Token(token.id, span=span._replace(took_space=took_space))


class SpannedNormalizer:
    def __init__(self, spec: Spec) -> None:
        self._steps = [SpannedStep(step, spec.alignment.style) for step in planned_normalizer(spec)]
        self._checks_spaces = spec.trims_offsets

    def __call__(self, text: Spanned) -> list[Part]:
        texts, end = [text], text.spans.item(-1, 1)
        for step in self._steps:
            texts = [new for old in texts for new in step(old, end)]
        is_flagged = self._checks_spaces and any(map(has_uneven_spaces, texts))
        return [*texts, FLAG] if is_flagged else [*texts]


class SpannedModel:
    """A piece starts a word, and so does the word mark."""

    def __init__(self, spec: Spec) -> None:
        self._spec, self._cut = spec, cutter(spec.model)
        self._remembered = lru_cache(maxsize=1 << 16)(lambda piece: list(self._cut(piece)))

    def __call__(self, piece: Spanned) -> Iterator[Part]:
        spec, mark = self._spec, self._spec.alignment.word_mark
        kept = self._kept(piece)
        if not spec.alignment.is_tiled and not piece.startswith(kept):
            yield FLAG  # the reference loses count of its characters here
        if not kept:
            return
        cuts = self._remembered(str(kept)) if len(kept) <= LONGEST_REMEMBERED else self._cut(kept)
        at = 0
        for cut in cuts:
            for id_, start, spans in self._tokens(cut, kept.spans[at : at + len(cut[0])]):
                starts_word = start is not None and (at + start == 0 or cut[0][start] == mark)
                yield Token(id_, span=span_over(spans, spec, starts_word=starts_word))
            at += len(cut[0])

    def _kept(self, piece: Spanned) -> Spanned:
        """Without the symbols that the model drops."""
        model = self._spec.model
        if not (isinstance(model, Bpe) and model.may_drop):
            return piece
        is_known = [symbol in model.ids for symbol in piece]
        if all(is_known) or (model.whole_pieces and piece in model.ids):
            return piece
        text = "".join(filter(model.ids.__contains__, piece))
        return spanned(text, piece.spans[np.array(is_known)])

    def _tokens(self, cut: Cut, spans: Spans) -> Iterator[tuple[int, int | None, Spans]]:
        """Each id, the character of the cut that it starts if it starts one, and its spans."""
        (text, id_), model, style = cut, self._spec.model, self._spec.alignment.style
        if id_ is not None:
            yield id_, 0, spans
            return
        assert isinstance(model, Bpe | Unigram) and model.byte_ids
        shares_run = isinstance(model, Unigram) and style == "characters"
        for at, character in enumerate(text):
            own = byte_spans(character, spans[at : at + 1], style)
            for n, byte in enumerate(character.encode()):
                yield (
                    model.byte_ids[byte],
                    None if n else at,
                    spans if shares_run else own[n : n + 1],
                )
