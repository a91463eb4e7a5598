"""A tokenizer as plain data. Every reader produces this, and nothing later knows the format."""

from collections.abc import Mapping
from dataclasses import dataclass, field

ID_BITS = 21
"""Ids are as wide as code points, so that one field of a stream item holds either."""


@dataclass(frozen=True)
class AddedToken:
    """Text that becomes one id before splitting. The plain-text option turns `special` ones off."""

    text: str
    id: int
    special: bool


@dataclass(frozen=True)
class Bpe:
    """Byte-level BPE. A byte with no token of its own is dropped; the lowest rank merges first."""

    ids: Mapping[bytes, int] = field(repr=False)
    ranks: Mapping[tuple[bytes, bytes], int] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Spec:
    """A tokenizer, as `tokrtl.load_spec` returns it. Its fields are private."""

    raw_tokens: tuple[AddedToken, ...] = ()
    normalized_tokens: tuple[AddedToken, ...] = ()
    pattern: str | None = None
    model: Bpe

    def added_passes(self) -> dict[str, tuple[AddedToken, ...]]:
        """The passes over added tokens that have any, in order, by the name of their stage."""
        passes = {"added_raw": self.raw_tokens, "added": self.normalized_tokens}
        return {name: tokens for name, tokens in passes.items() if tokens}

    def token_bytes(self) -> dict[int, bytes]:
        """The text of every id, for showing tokens to people."""
        added = (*self.raw_tokens, *self.normalized_tokens)
        texts = {id_: text for text, id_ in self.model.ids.items()}
        return texts | {token.id: token.text.encode() for token in added}
