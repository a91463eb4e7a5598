"""What the byte-level formats share: GPT-2's spelling of bytes as letters."""

from dataclasses import replace

from ..spec import Bpe

# A visible Latin-1 character spells its own byte; the other bytes are spelled from U+0100 up.
_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_HIDDEN = sorted(set(range(256)) - set(_VISIBLE))
BYTE_OF_LETTER = {chr(byte): byte for byte in _VISIBLE} | {
    chr(0x100 + index): byte for index, byte in enumerate(_HIDDEN)
}

SPACE_LETTER = "Ġ"

_LETTERS = frozenset(BYTE_OF_LETTER)
_BYTES = str.maketrans(BYTE_OF_LETTER)

UTF8_BYTES = (*range(0xC0), *range(0xC2, 0xF5))
"""The bytes that valid UTF-8 can hold."""


def unspell(token: str) -> str | None:
    """The bytes that `token` spells, as code points, or None if no text can produce it."""
    if token and _LETTERS.issuperset(token):
        return token.translate(_BYTES)
    return None


def over_bytes(model: Bpe) -> Bpe:
    """The same model, with bytes for symbols in place of the letters that spell them."""
    texts = {token: text for token in model.ids if (text := unspell(token))}
    return replace(
        model,
        ids={text: model.ids[token] for token, text in texts.items()},
        pair_ranks={
            (texts[left], texts[right]): rank
            for (left, right), rank in model.pair_ranks.items()
            if left in texts and right in texts
        },
        of_bytes=True,
        unknown=None,
        byte_ids=None,
        lacks_bytes=False,
    )
