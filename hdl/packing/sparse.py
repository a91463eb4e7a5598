"""Tables in which most keys have no value, or most bits of a value say nothing new."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from amaranth.lib import data

from ..lib.structs import pack
from .store import Packer, Store
from .words import NEAR, Words, external_latency, pack_words, width_of

GROUP_BITS = 4
GROUP = 1 << GROUP_BITS
DENSE_BITS = 1 << 14
"""A table this small is not worth a second ROM."""


@dataclass(frozen=True, kw_only=True)
class DistinctBits:
    """A ROM that stores no bit that is constant, and only one of the bits that are always equal."""

    words: Words
    sources: list[int | None]
    """For each bit of a value, the stored bit that it equals, or None if it is constant."""
    example: int
    """Any one of the values. It has the constant bits."""


DenseTable = Words | DistinctBits


@dataclass(frozen=True, kw_only=True)
class RankedValues:
    """The values lie side by side. One is found by counting the keys before it in a bitmap."""

    groups: Words
    values: DenseTable
    group: data.StructLayout
    """Which of its keys are `present`, and how many keys come `before` it."""


SparseTable = DenseTable | RankedValues


def _distinct_bits(
    store: Store,
    name: str,
    words: Sequence[int | None],
    *,
    width: int,
    depth: int = 0,
    external_latency: int = 0,
) -> DenseTable:
    example = next((word for word in words if word is not None), 0)
    # Python's own numbers hold words of any width.
    values = np.array(
        [example if w is None else w for w in words], np.int64 if width < 64 else object
    )
    stored: dict[bytes, int] = {}
    sources: list[int | None] = []
    kept = np.zeros_like(values)
    for bit in range(width):
        column = values >> bit & 1
        if column.all() or not column.any():
            sources.append(None)
        else:
            sources.append(place := stored.setdefault(column.astype(bool).tobytes(), len(stored)))
            kept |= column << place
    narrow = kept.tolist()
    table = pack_words(store, name, narrow, width=width_of(narrow))
    return DistinctBits(words=table, sources=sources, example=example)


def _every_bit_1(
    store: Store,
    name: str,
    words: Sequence[int | None],
    *,
    width: int,
    depth: int = 0,
    external_latency: int = 0,
) -> DenseTable:
    filled = [word or 0 for word in words]
    return pack_words(
        store, name, filled, width=width, depth=depth, external_latency=external_latency
    )


pack_dense = Packer("dense", _every_bit_1, rom=_distinct_bits)
"""The word at an address; for one that is None, anything."""


def _ranked_1(
    store: Store, name: str, entries: Mapping[int, int], *, width: int, depth: int
) -> RankedValues:
    keys = np.array(sorted(entries), dtype=np.int64)
    room = store.depth(name, len(keys))
    most_before = store.allow_for(this=room - 1, every=room)
    group = store.fields(f"{name}_ranks", present=GROUP, before=most_before.bit_length())
    count = -(-depth // GROUP)
    present = np.bincount(keys >> GROUP_BITS, 1 << (keys & GROUP - 1), count).astype(np.int64)
    before = np.searchsorted(keys, np.arange(len(present)) << GROUP_BITS)
    groups = pack(group, present=present, before=before).tolist()
    values = [entries[key] for key in keys.tolist()]
    return RankedValues(
        groups=pack_words(store, f"{name}_ranks", groups, width=group.size),
        values=pack_dense(store, name, values, width=width, depth=room),
        group=group,
    )


pack_ranked = Packer("ranked", _ranked_1)


def _ranked_or_dense_1(
    store: Store,
    name: str,
    entries: Mapping[int, int],
    *,
    width: int,
    keys: int,
    main: bool = False,
) -> SparseTable:
    depth = store.allow_for(this=max(entries, default=0) + 1, every=keys)
    latency = external_latency(store, name, depth * width, NEAR, main=main)
    is_sparse = (depth - len(entries)) * width > DENSE_BITS + 2 * depth and not store.reads_are_dear
    if not latency and store.choice(name, "ranked", is_sparse):
        return pack_ranked(store, name, entries, width=width, depth=depth)
    words = [entries.get(key) for key in range(depth)]
    return pack_dense(store, name, words, width=width, depth=depth, external_latency=latency)


pack_sparse = Packer("sparse", _ranked_or_dense_1)
"""The value of a key in `entries`; for any other key, anything. All are below `keys`."""
