"""The adapter to `tokenizers`, whose ids are the right ones by definition."""

from typing import Any, Self

import tokenizers

from .errors import TokrtlError


class Reference:
    library = "tokenizers"
    version: str = tokenizers.__version__

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer

    @classmethod
    def from_json(cls, text: str, name: str) -> Self:
        try:
            return cls(tokenizers.Tokenizer.from_str(text))
        except Exception as error:  # the library raises nothing narrower
            raise TokrtlError(f"tokenizers cannot load {name}: {error}") from None

    @classmethod
    def from_merges(cls, vocab: dict[str, int], merges: list[tuple[str, str]]) -> Self:
        tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocab, merges))
        tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
        return cls(tokenizer)

    def added_tokens(self) -> list[tuple[int, Any]]:
        """The added tokens by id. The library renumbers them, whatever the file says."""
        return sorted(self._tokenizer.get_added_tokens_decoder().items())

    def encode(self, text: str, *, plain_text: bool = False, template: bool = True) -> list[int]:
        self._tokenizer.encode_special_tokens = plain_text
        [encoding] = self._tokenizer.encode_batch_fast([text], add_special_tokens=template)
        return list(encoding.ids)

    def split(self, text: str) -> list[str]:
        pieces = self._tokenizer.pre_tokenizer.pre_tokenize_str(text)
        return [text[start:end] for _, (start, end) in pieces]

    def merge(self, piece: str) -> list[int]:
        spell = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        [(letters, _)] = spell.pre_tokenize_str(piece)
        return [token.id for token in self._tokenizer.model.tokenize(letters)]
