"""Gives each of a set of hashes a slot of its own. Nothing is stored to check a hash against.

A few XOR gates pick a short key out of the hash. For a handful of entries that key is the slot.
For more, it goes through the displacements of `placement`.
"""

import random
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import count

from .placement import (
    Attempt,
    HashShape,
    Keys,
    Placed,
    Placement,
    place,
    scramble,
    seeded,
    shape_for,
)
from .store import Packer, Store

MOST_DIRECT = 11
"""So many entries fall into different slots, of up to 16, once in a hundred tries."""
RANDOM_TAPS = 3
TRIES_A_SHAPE, SEEDS = 256, 4096
LEAST_LOADED = 24


def _shape(entries: int, slack: int) -> HashShape:
    """Its key has just the bits of a bucket and of a home."""
    shape = shape_for(entries, 62, slack)
    return replace(shape, key_bits=shape.bucket_bits + shape.home_bits)


def _masks(key_bits: int, hash_bits: int, rng: random.Random) -> list[int]:
    """Each bit of the key has a bit of the hash to itself, and so they are independent."""
    bits = rng.sample(range(hash_bits), hash_bits)
    own, shared = bits[:key_bits], bits[key_bits:]
    return [
        sum(1 << tap for tap in (bit, *rng.sample(shared, min(RANDOM_TAPS, len(shared)))))
        for bit in own
    ]


def _direct(hashes: Keys, hash_bits: int) -> Placed:
    """The shortest key that is found to differ for all."""
    attempt = 0
    while True:
        key_bits = (len(hashes) - 1).bit_length() + attempt // TRIES_A_SHAPE
        masks = _masks(key_bits, hash_bits, random.Random(attempt))
        keys = scramble(hashes, masks)
        if len(set(keys.tolist())) == len(hashes):
            return Placed(Placement(masks=masks), scrambled=keys, slots=keys)
        attempt += 1


def _ever_roomier(entries: int, hash_bits: int) -> Iterator[Attempt]:
    for attempt in count():
        rng, shape = random.Random(attempt), _shape(entries, attempt // TRIES_A_SHAPE)
        yield Attempt(shape, _masks(shape.key_bits, hash_bits, rng), rng)


def _with_own_masks(store: Store, name: str, hashes: Keys, hash_bits: int) -> Placed:
    if len(hashes) <= MOST_DIRECT:
        return _direct(hashes, hash_bits)
    return place(store, name, hashes, hash_bits, _ever_roomier(len(hashes), hash_bits))


def _with_seed_1(store: Store, name: str, hashes: Keys, hash_bits: int) -> Placed:
    room = store.count(name, "entries", max(len(hashes), LEAST_LOADED))
    shape = HashShape(**store.constant(name, "shape", asdict(_shape(room, 2))))
    rng = random.Random(0)
    masks = store.constant(
        name, "masks", [rng.getrandbits(hash_bits) for _ in range(shape.key_bits)]
    )
    return place(store, name, hashes, hash_bits, seeded(shape, masks, hash_bits, SEEDS))


pack_slots = Packer("slots", _with_seed_1, rom=_with_own_masks)
"""The way to the slots, and the slot of each of `hashes`, which must all differ."""
