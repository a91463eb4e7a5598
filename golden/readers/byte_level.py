"""What the byte-level formats share: GPT-2's pattern, and its spelling of bytes as letters."""

from collections.abc import Iterable

from ..errors import TokrtlError, UnsupportedError
from ..spec import Bpe
from .vocabulary import checked_ids

GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"

# A visible Latin-1 character spells its own byte; the other bytes are spelled from U+0100 up.
_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_HIDDEN = sorted(set(range(256)) - set(_VISIBLE))
BYTE_OF_LETTER = {chr(byte): byte for byte in _VISIBLE} | {
    chr(0x100 + index): byte for index, byte in enumerate(_HIDDEN)
}

UTF8_BYTES = (*range(0xC0), *range(0xC2, 0xF5))
"""The bytes that valid UTF-8 can hold."""


def unspell(token: str) -> bytes | None:
    """The bytes that `token` spells, or None if no text can produce it."""
    if token and all(letter in BYTE_OF_LETTER for letter in token):
        return bytes(BYTE_OF_LETTER[letter] for letter in token)
    return None


def read_bpe(vocab: object, merges: Iterable[tuple[str, object]]) -> Bpe:
    """Checks a vocabulary and its merges, each of which comes with its place for messages."""
    vocab = checked_ids(vocab)
    owners: dict[int, str] = {}
    for token, id_ in vocab.items():
        if owners.setdefault(id_, token) != token:
            raise UnsupportedError(f"one id, {id_}, for both {owners[id_]!r} and {token!r}")
    texts = {token: text for token in vocab if (text := unspell(token))}

    ranks = {}
    for rank, (place, merge) in enumerate(merges):
        match merge.split(" ") if isinstance(merge, str) else merge:
            case [str(left), str(right)]:
                for token in (left, right, left + right):
                    if token not in vocab:
                        raise TokrtlError(f"{place} needs {token!r}, which the vocabulary lacks")
                if left in texts and right in texts:
                    ranks[texts[left], texts[right]] = rank
            case _:
                raise TokrtlError(f"{place} is not two tokens: {merge!r:.60}")
    return Bpe({text: vocab[token] for token, text in texts.items()}, ranks)
