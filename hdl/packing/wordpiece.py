"""WordPiece's tokens: under one root those that start a word, under another those that go on."""

from collections.abc import Callable

from ...golden.spec import WordPiece
from .store import Packer, Store
from .trie import PackedMatches, pack_matches


def _wordpiece_1(
    store: Store, name: str, model: WordPiece, can_occur: Callable[[str], bool], longest_word: int
) -> PackedMatches:
    roots = [
        {
            text: id_
            for token, id_ in model.ids.items()
            if token.startswith(prefix)
            and 0 < len(text := token[len(prefix) :]) <= longest_word
            and can_occur(text)
        }
        for prefix in ("", model.prefix)
    ]
    bits = store.bits(f"{name}_values", "id", max(2, *model.ids.values()))
    return pack_matches(store, name, roots, value=bits, main=True)


pack_wordpiece = Packer("wordpiece", _wordpiece_1)
"""`can_occur` says whether some piece could hold a text. Other tokens are left out."""
