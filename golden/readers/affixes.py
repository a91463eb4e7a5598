"""BPE whose symbols have a prefix inside a word, or a suffix at its end, as CLIP's have.

Such a symbol is one of its own, with nothing in common with the bare one. So `MarkPlaces` gives it
another code point, and the model is then plain BPE over those.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ..errors import UnsupportedError
from ..spec import UNPLACED, Bpe, MarkPlaces


@dataclass(frozen=True)
class Affixes:
    prefix: str = ""
    suffix: str = ""

    def __bool__(self) -> bool:
        return bool(self.prefix or self.suffix)

    @property
    def places(self) -> MarkPlaces:
        return MarkPlaces(later=bool(self.prefix), last=bool(self.suffix))

    def joined(self, left: str, right: str) -> str:
        """The token that a merge makes."""
        return left + right.removeprefix(self.prefix)

    def forms_of(self, symbol: str) -> set[str]:
        return {start + symbol + end for start in ("", self.prefix) for end in ("", self.suffix)}

    def readings(self, token: str) -> Iterator[tuple[str, bool, bool]]:
        """The texts that `token` may stand for, and whether each starts and ends its piece.

        What looks like an affix can also be the text itself.
        """
        rests = [(token, True)]
        if self.prefix and token.startswith(self.prefix):
            rests.append((token.removeprefix(self.prefix), False))
        for rest, starts in rests:
            yield rest, starts, False
            if self.suffix and rest.endswith(self.suffix):
                yield rest.removesuffix(self.suffix), starts, True


def over_places(model: Bpe, affixes: Affixes, symbols_of: Callable[[str], str | None]) -> Bpe:
    """The same model, over marked symbols. `symbols_of` gives None for what no text can hold."""
    for option, is_on in (("ignore_merges", model.whole_pieces), ("byte_fallback", model.byte_ids)):
        if is_on:
            raise UnsupportedError(f"BPE's {option}, with a subword prefix or a word suffix,")

    def spellings(token: str) -> Iterator[str]:
        for text, starts, ends in affixes.readings(token):
            if symbols := symbols_of(text):
                yield affixes.places.marked(symbols, starts=starts, ends=ends)

    spelled = {token: list(spellings(token)) for token in model.ids}
    every = {text: id_ for token, id_ in model.ids.items() for text in spelled[token]}
    if chr(UNPLACED) in every:
        raise UnsupportedError("a symbol from U+40000 up, with a subword prefix or a word suffix,")

    # Most readings are never made, and are left out. The operands of a merge are shorter than it.
    merges = [
        (left, right, rank)
        for (a, b), rank in model.pair_ranks.items()
        for left in spelled[a]
        for right in spelled[b]
        if left + right in spelled[affixes.joined(a, b)]
    ]
    made, ranks = {text for text in every if len(text) == 1}, {}
    for left, right, rank in sorted(merges, key=lambda merge: len(merge[0] + merge[1])):
        if left in made and right in made:
            made.add(left + right)
            ranks[left, right] = rank
    return replace(model, ids={t: id_ for t, id_ in every.items() if t in made}, pair_ranks=ranks)
