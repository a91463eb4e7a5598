"""Added tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...golden.spec import ID_BITS, AddedToken
from ..lib.structs import pack
from .store import Packer, Store
from .trie import PackedMatches, pack_matches

FLAGS = ("special", "lstrip", "rstrip", "single_word")


@dataclass(frozen=True, kw_only=True)
class PackedTokens:
    name: str
    matches: PackedMatches
    """A value is a token's `id` and its `FLAGS`; with chat, also whether it is `guarded`."""
    uses_lstrip: bool
    uses_rstrip: bool
    uses_single_word: bool


def _added_tokens_1(
    store: Store, name: str, tokens: Sequence[AddedToken], *, guards: bool
) -> PackedTokens:
    uses = {
        f"uses_{flag}": store.has(f"{name}_{flag}", any(getattr(token, flag) for token in tokens))
        for flag in ("lstrip", "rstrip", "single_word")
    }
    flags = (*FLAGS, "guarded") if guards else FLAGS
    value = store.fields(f"{name}_values", id=ID_BITS, **dict.fromkeys(flags, 1))
    keys = {
        token.text: pack(value, **{field: getattr(token, field) for field in value.members})
        for token in tokens
    }
    return PackedTokens(name=name, matches=pack_matches(store, name, [keys], value=value), **uses)


pack_added_tokens = Packer("added tokens", _added_tokens_1)
