"""Gives each of a set of hashes a slot of its own. Nothing is stored to check a hash against.

A few XOR gates pick a short key out of the hash. For a handful of entries that key is the slot.
For more, it goes through a table of displacements, as in `perfect_hash`.
"""

import random
from dataclasses import asdict, dataclass, replace
from itertools import count

from ...golden.errors import TokrtlError
from .perfect_hash import HashShape, Keys, displace, scramble, shape_for, stirred
from .store import Packer, Store
from .words import Constants, Words, pack_constants, pack_words, width_of

MOST_DIRECT = 11
"""So many entries fall into different slots, of up to 16, once in a hundred tries."""
RANDOM_TAPS = 3
TRIES_A_SHAPE, SEEDS = 256, 4096
LEAST_LOADED = 24


@dataclass(frozen=True, kw_only=True)
class PackedSlots:
    masks: list[int]
    """Bit n of the key is the parity of the hash's bits under mask n."""
    seed: Constants | None = None
    """It stirs the hash first, in a table that is loaded."""
    shape: HashShape | None = None
    buckets: Words | None = None

    @property
    def count(self) -> int:
        return self.shape.slots if self.shape else 1 << len(self.masks)

    @property
    def slot_bits(self) -> int:
        return (self.count - 1).bit_length()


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


def _placed(keys: Keys, shape: HashShape, displacements: Keys) -> list[int]:
    return list(shape.slot(shape.home(keys), displacements[shape.bucket(keys)]).tolist())


def _with_own_masks(
    store: Store, name: str, hashes: Keys, hash_bits: int
) -> tuple[PackedSlots, list[int]]:
    for attempt in count():
        rng, slack = random.Random(attempt), attempt // TRIES_A_SHAPE
        if len(hashes) <= MOST_DIRECT:
            masks = _masks((len(hashes) - 1).bit_length() + slack, hash_bits, rng)
            if len(set(slots := scramble(hashes, masks).tolist())) == len(hashes):
                return PackedSlots(masks=masks), slots
            continue
        shape = _shape(len(hashes), slack)
        keys = scramble(hashes, masks := _masks(shape.key_bits, hash_bits, rng))
        if (found := displace(keys, shape, rng)) is not None:
            words = found.tolist()
            buckets = pack_words(store, f"{name}_buckets", words, width=width_of(words))
            return PackedSlots(masks=masks, shape=shape, buckets=buckets), _placed(
                keys, shape, found
            )
    raise AssertionError


def _with_seed_1(
    store: Store, name: str, hashes: Keys, hash_bits: int
) -> tuple[PackedSlots, list[int]]:
    room = store.count(name, "entries", max(len(hashes), LEAST_LOADED))
    shape = HashShape(**store.constant(name, "shape", asdict(_shape(room, 2))))
    rng = random.Random(0)
    masks = store.constant(
        name, "masks", [rng.getrandbits(hash_bits) for _ in range(shape.key_bits)]
    )
    for attempt in range(SEEDS):
        rng = random.Random(attempt)
        keys = scramble(stirred(hashes, seed := rng.getrandbits(hash_bits)), masks)
        if (found := displace(keys, shape, rng)) is not None:
            width = (shape.displacements - 1).bit_length()
            packed = PackedSlots(
                masks=masks,
                seed=pack_constants(store, f"{name}_seed", [seed], hash_bits),
                shape=shape,
                buckets=pack_words(store, f"{name}_buckets", found.tolist(), width=width),
            )
            return packed, _placed(keys, shape, found)
    raise TokrtlError(f"the table {name} is too full to hash; generate a core with more --headroom")


pack_slots = Packer("slots", _with_seed_1, rom=_with_own_masks)
"""The way to the slots, and the slot of each of `hashes`, which must all differ."""
