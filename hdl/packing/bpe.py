"""The tables of the BPE engines, from merges that `number_merges` has numbered."""

from dataclasses import dataclass, replace

import numpy as np
from amaranth.lib import data

from ...golden.spec import ID_BITS
from ..lib.structs import pack
from .merges import BYTES, Merges
from .paged import CodeTable, pack_codes
from .perfect_hash import PackedHash, pack_hash
from .store import Packer, Store
from .words import FAR, Constants, Words, external_latency, pack_constants, pack_words, width_of

CUT = 0
"""What the table of neighbours says of symbols that nothing joins. No merge has this code."""

MASK_WORD_BITS = 32


def _merge_table_1(store: Store, name: str, merges: Merges, *, ports: int) -> PackedHash:
    sizes = merges.sizes
    return pack_hash(
        store,
        name,
        merges.by_key,
        key_bits=sizes.pair.size,
        value_bits=sizes.merge.size,
        miss=sizes.no_merge,
        ports=ports,
        main=True,
    )


pack_merge_table = Packer("merge table", _merge_table_1)
"""The merge of two codes."""


@dataclass(frozen=True, kw_only=True)
class PackedNeighbours:
    table: PackedHash
    key: data.StructLayout
    """The symbols `left` and `right`."""


def _neighbours_1(store: Store, name: str, merges: Merges) -> PackedNeighbours:
    sizes = merges.sizes
    key = store.fields(f"{name}_key", left=sizes.symbol_bits, right=sizes.symbol_bits)
    joinable = sorted(merges.joinable)
    left, right = np.array(joinable, np.int64).reshape(-1, 2).T
    keys = pack(key, left=left, right=right).tolist()
    entries = {
        own: merges.pairs.get(pair, sizes.no_merge)
        for own, pair in zip(keys, joinable, strict=True)
    }
    table = pack_hash(
        store, name, entries, key_bits=key.size, value_bits=sizes.merge.size, miss=CUT
    )
    return PackedNeighbours(table=table, key=key)


pack_neighbours = Packer("neighbours", _neighbours_1)
"""For two symbols: their merge, or that they do not merge, or that a `CUT` between them is safe."""


@dataclass(frozen=True, kw_only=True)
class DroppedSymbols:
    """They are `listed`, or have their bits set in the words of `mask`."""

    symbol_bits: int
    listed: list[int]
    mask: Constants | None = None


def _listed(store: Store, name: str, merges: Merges) -> DroppedSymbols:
    listed = [code for code in range(len(merges.symbols)) if merges.ids[code] is None]
    return DroppedSymbols(symbol_bits=merges.sizes.symbol_bits, listed=listed)


def _masked_1(store: Store, name: str, merges: Merges) -> DroppedSymbols:
    dropped = _listed(store, name, merges)
    if not merges.symbols[0]:  # of characters, symbol 0 is dropped and no other
        return dropped
    mask = sum(1 << code for code in dropped.listed)
    words = [mask >> low for low in range(0, BYTES, MASK_WORD_BITS)]
    return replace(dropped, listed=[], mask=pack_constants(store, name, words, MASK_WORD_BITS))


pack_dropped = Packer("dropped symbols", _masked_1, rom=_listed)
"""The symbols that have no token."""


def _characters_1(store: Store, name: str, merges: Merges) -> CodeTable:
    numbers = {ord(symbol): n for n, symbol in enumerate(merges.symbols) if symbol}
    return pack_codes(store, name, numbers, merges.sizes.symbol_bits)


pack_characters = Packer("characters", _characters_1)
"""The symbol of each character, or 0 for an unknown one."""


@dataclass(frozen=True, kw_only=True)
class PackedIds:
    """The first codes have their ids `listed`. From there on, an id is its code plus `offset`."""

    listed: Words
    offset: Constants


def _ids_1(store: Store, name: str, merges: Merges) -> PackedIds:
    ids = merges.ids
    offset = (ids[-1] or 0) - (len(ids) - 1)
    needed = len(ids)
    while needed > 1 and ids[needed - 1] in (None, needed - 1 + offset):
        needed -= 1
    depth = store.depth(name, needed, ample=len(ids))
    words = [id_ or 0 for id_ in ids[:depth]]
    id_bits = store.bits(name, "id", max(id_ or 1 for id_ in ids))
    width = store.allow_for(this=width_of(words), every=id_bits)
    latency = external_latency(store, name, depth * width, FAR)
    return PackedIds(
        listed=pack_words(store, name, words, width=width, depth=depth, external_latency=latency),
        offset=pack_constants(store, f"{name}_offset", [offset], ID_BITS),
    )


pack_ids = Packer("ids", _ids_1)
