"""Attention-guided BPE: merges by frequency, plus the attention that neighbours pay each other."""

from collections.abc import Callable, Sequence

from ..sim.progress import bar
from .merger import Floats, Ints, Merger
from .models import BYTE_LETTERS, ByteLevelBpe, Pair

FIRST_REFRESH, REFRESH_GROWTH = 256, 4
"""Attention is measured before the first merge, after so many, and each time they grow so much."""
MOST_TEXT = 8_000_000
"""The bytes that the encoder may learn from."""

Attention = Callable[[Ints, Sequence[tuple[int, int]]], tuple[Ints, Floats]]
"""From the ids of a text and the merges so far: some positions in it, and the attention between the
token at each and the one before."""


class GuidedBpe(ByteLevelBpe):
    """With no `attention` it goes by frequency alone."""

    def __init__(
        self,
        passages: list[str],
        special: Sequence[str],
        longest: int | None,
        *,
        attention: Attention | None,
        strength: float,
    ) -> None:
        super().__init__(passages, special, longest)
        self._attention, self._strength, self._refresh_at = attention, strength, 0
        split = self._pre_tokenizer().pre_tokenize_str
        words = (word for passage in passages for word, _ in split(passage))
        self._merger = Merger(words, BYTE_LETTERS, self._longest)

    def _learn(self, size: int) -> Sequence[Pair]:
        merger = self._merger
        with bar("merging", size - self.least - len(merger.merges), " merges") as progress:
            while self.least + len(merger.merges) < size:
                if len(merger.merges) == self._refresh_at:
                    self._refresh()
                if not merger.merge():
                    break
                progress.update()
        return [(merger.tokens[left], merger.tokens[right]) for left, right in merger.merges]

    def _refresh(self) -> None:
        self._refresh_at = max(FIRST_REFRESH, REFRESH_GROWTH * self._refresh_at)
        if self._attention:
            ids, places = self._merger.text(MOST_TEXT)
            positions, attention = self._attention(ids, self._merger.merges)
            self._merger.weigh(places[positions], attention, self._strength)
