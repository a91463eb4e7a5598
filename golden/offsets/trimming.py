"""The software model of `trim_offsets`: a token's offsets leave out the spaces at its ends."""

from functools import cached_property

import numpy as np

from ..finish import Half, Span, Token
from ..spec import Spec
from .plan import spaced_texts
from .spans import Spanned


def has_uneven_spaces(text: Spanned) -> bool:
    """Whether a space is not one byte of the original, right after any space before it.

    For each space the reference trims an original character, which then may not be one byte.
    """
    is_space = np.array([character == " " for character in text], dtype=bool)
    starts, ends = text.spans.T
    is_apart = is_space[1:] & is_space[:-1] & (starts[1:] != ends[:-1])
    return bool((is_space & (ends - starts != 1)).any() or is_apart.any())


class Trimmer:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec

    @cached_property
    def _texts(self) -> dict[int, str]:
        return spaced_texts(self._spec)

    def __call__(self, half: Half) -> Half:
        return [one._replace(span=self._trimmed(one, n == 0)) for n, one in enumerate(half)]

    def _trimmed(self, token: Token, is_first: bool) -> Span:
        start, end, starts_word, first_size, took_space = token.span
        text = f" {self._texts[token.id]}" if took_space else self._texts[token.id]
        leading, trailing = len(text) - len(text.lstrip(" ")), len(text) - len(text.rstrip(" "))
        stays = self._spec.alignment.keeps_first_space and leading == 1 and (is_first or not start)
        if leading == len(text):
            return Span(start, start, starts_word) if stays else Span(end, end, starts_word)
        if leading and not stays:
            start = min(start + first_size + leading - 1, end)
        return Span(start, max(end - trailing, start), starts_word)
