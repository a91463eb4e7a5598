"""A sparse table in little more memory than its entries, with an exact answer in constant time.

`placement` gives each key a slot, through a network that can be inverted. The slot holds the value
and the high bits of the scrambled key. If those match, the bucket and so the low bits match too:
the key is the stored one, and no other.

A table in external memory is sparse, so that only a few short displacements stay on the chip.
"""

import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import count

import numpy as np
from amaranth.lib import data

from ..lib.structs import pack
from .placement import Attempt, HashShape, Placement, place, seeded, shape_for
from .store import Packer, Store
from .words import FAR, Words, external_latency, pack_words, sketched

ATTEMPTS_A_SHAPE = 64
SEEDS = 1024
LEAST_ENTRIES = 64
"""Of a table that is loaded."""
SPARSE_SLOTS_A_KEY, SPARSE_KEYS_A_BUCKET, SPARSE_DISPLACEMENTS = 5, 32, 1 << 11


@dataclass(frozen=True, kw_only=True)
class PackedHash:
    placement: Placement
    slots: Words
    slot: data.StructLayout
    """A `value`, and the `check` of its key."""
    miss: int


def _sparse_shape(entries: int, key_bits: int) -> HashShape:
    slot_bits = (entries * SPARSE_SLOTS_A_KEY).bit_length()
    bucket_bits = max(1, (entries // SPARSE_KEYS_A_BUCKET).bit_length())
    return HashShape(key_bits, min(bucket_bits, key_bits), 1, slot_bits, SPARSE_DISPLACEMENTS)


def _invertible_masks(bits: int, rng: random.Random) -> list[int]:
    masks: list[int] = []
    basis: list[int] = []
    while len(masks) < bits:
        mask = rest = rng.getrandbits(bits)
        for vector in basis:
            rest = min(rest, rest ^ vector)
        if rest:
            masks.append(mask)
            basis.append(rest)
    return masks


def _ever_roomier(entries: int, key_bits: int) -> Iterator[Attempt]:
    for attempt in count():
        rng, shape = (
            random.Random(attempt),
            shape_for(entries, key_bits, attempt // ATTEMPTS_A_SHAPE),
        )
        yield Attempt(shape, _invertible_masks(key_bits, rng), rng)


def _packed(
    store: Store,
    name: str,
    entries: Mapping[int, int],
    attempts: Iterable[Attempt],
    *,
    key_bits: int,
    value_bits: int,
    miss: int,
    ports: int,
    latency: int = 0,
) -> PackedHash:
    keys = np.fromiter(entries, np.int64)
    placement, scrambled, places = place(store, name, keys, key_bits, attempts, ports)
    assert placement.shape
    slot = store.fields(f"{name}_slots", value=value_bits, check=placement.shape.check_bits)
    if store.is_sketch:
        words = sketched(placement.count, slot.size)
    else:
        filled, values = (
            np.full(placement.count, pack(slot, value=miss)),
            np.fromiter(entries.values(), np.int64),
        )
        filled[places] = pack(slot, value=values, check=placement.shape.check(scrambled))
        words = filled.tolist()
    slots = pack_words(
        store, f"{name}_slots", words, width=slot.size, ports=ports, external_latency=latency
    )
    return PackedHash(placement=placement, slots=slots, slot=slot, miss=miss)


def _with_own_network(
    store: Store,
    name: str,
    entries: Mapping[int, int],
    *,
    key_bits: int,
    value_bits: int,
    miss: int,
    ports: int = 1,
    main: bool = False,
) -> PackedHash:
    sizes = {"key_bits": key_bits, "value_bits": value_bits, "miss": miss, "ports": ports}
    return _packed(store, name, entries, _ever_roomier(len(entries), key_bits), **sizes)


def _with_seed_1(
    store: Store,
    name: str,
    entries: Mapping[int, int],
    *,
    key_bits: int,
    value_bits: int,
    miss: int,
    ports: int = 1,
    main: bool = False,
) -> PackedHash:
    room = store.count(name, "entries", max(len(entries), LEAST_ENTRIES))
    latency = external_latency(store, name, room * (value_bits + key_bits // 2), FAR, main=main)
    best = _sparse_shape(room, key_bits) if latency else shape_for(room, key_bits, 1)
    shape = HashShape(**store.constant(name, "shape", asdict(best)))
    masks = store.constant(name, "masks", _invertible_masks(key_bits, random.Random(0)))
    attempts = seeded(shape, masks, key_bits, SEEDS)
    sizes = {"key_bits": key_bits, "value_bits": value_bits, "miss": miss, "ports": ports}
    return _packed(store, name, entries, attempts, **sizes, latency=latency)


pack_hash = Packer("perfect hash", _with_seed_1, rom=_with_own_network)
"""The value of a key in `entries`, or else `miss`. The `main` table of a model says so."""
