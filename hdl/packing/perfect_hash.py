"""A sparse table in little more memory than its entries, with an exact answer in constant time.

A key is scrambled by an invertible XOR network. The high bits pick a bucket, whose stored
displacement moves the low bits to a slot. The slot holds the value and the high bits. If those
match, the bucket and so the low bits match too: the key is the stored one, and no other.

For a table that is loaded the network is fixed, and a *seed* in the image stirs the key before it.
A table in external memory is sparse, so that only a few short displacements stay on the chip.
"""

import random
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from amaranth.lib import data
from numpy.typing import NDArray

from ...golden.errors import TokrtlError
from ..lib.structs import pack
from .store import Packer, Store
from .words import FAR, Constants, Words, external_latency, pack_constants, pack_words, width_of

KEYS_A_BUCKET = 4
ROW_BITS = 6
DISPLACEMENTS_A_TRY = 256
ATTEMPTS_A_SHAPE = 64
SEEDS = 1024
LEAST_ENTRIES = 64
"""Of a table that is loaded."""


SPARSE_SLOTS_A_KEY, SPARSE_KEYS_A_BUCKET, SPARSE_DISPLACEMENTS = 5, 32, 1 << 11


Keys = NDArray[np.int64]


@dataclass(frozen=True)
class HashShape:
    """How a scrambled key finds its slot: on arrays in the builder, on signals in the logic."""

    key_bits: int
    bucket_bits: int
    rows: int
    column_bits: int
    most_displacements: int = 1 << 40

    @property
    def displacements(self) -> int:
        return min(self.slots, self.most_displacements)

    @property
    def slots(self) -> int:
        return self.rows << self.column_bits

    @property
    def home_bits(self) -> int:
        return min(self.slots.bit_length() - 1, self.key_bits)

    @property
    def check_bits(self) -> int:
        return max(self.key_bits - self.home_bits, self.bucket_bits)

    def bucket(self, scrambled: Any) -> Any:
        return scrambled >> (self.key_bits - self.bucket_bits)

    def check(self, scrambled: Any) -> Any:
        return scrambled >> (self.key_bits - self.check_bits)

    def home(self, scrambled: Any) -> Any:
        return scrambled & ((1 << self.home_bits) - 1)

    def wrapped_row(self, home: Any) -> Any:
        return (home >> self.column_bits) - self.rows

    def slot(
        self, home: Any, displacement: Any, wrapped: Any = None, select: Any = np.where
    ) -> Any:
        """XOR for the column; for the row a short sum, as their number is no power of two.

        Logic works out the home's `wrapped` row ahead.
        """
        moved = displacement >> self.column_bits
        past = (self.wrapped_row(home) if wrapped is None else wrapped) + moved
        row = select(past < 0, (home >> self.column_bits) + moved, past)
        return row << self.column_bits | (home ^ displacement) & ((1 << self.column_bits) - 1)


@dataclass(frozen=True, kw_only=True)
class PackedHash:
    seed: Constants | None
    buckets: Words
    slots: Words
    slot: data.StructLayout
    """A `value`, and the `check` of its key."""
    shape: HashShape
    masks: list[int]
    """Bit n of a scrambled key is the parity of the key's bits under mask n."""
    miss: int


def shape_for(entries: int, key_bits: int, slack: int) -> HashShape:
    """The tightest shape, or with `slack` a roomier one."""
    wanted = entries * (102 + 2 * slack) // 100 + 2
    column_bits = max(wanted.bit_length() - ROW_BITS, 0)
    bucket_bits = max(1, (entries // KEYS_A_BUCKET).bit_length()) + slack // 2
    return HashShape(key_bits, min(bucket_bits, key_bits), -(-wanted >> column_bits), column_bits)


def _sparse_shape(entries: int, key_bits: int) -> HashShape:
    slot_bits = (entries * SPARSE_SLOTS_A_KEY).bit_length()
    bucket_bits = max(1, (entries // SPARSE_KEYS_A_BUCKET).bit_length())
    return HashShape(key_bits, min(bucket_bits, key_bits), 1, slot_bits, SPARSE_DISPLACEMENTS)


def stirred(key: Any, seed: Any) -> Any:
    return key ^ key >> 1 & seed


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


def scramble(keys: Keys, masks: list[int]) -> Keys:
    scrambled = np.zeros_like(keys)
    for bit, mask in enumerate(masks):
        scrambled |= (np.bitwise_count(keys & mask) & 1).astype(np.int64) << bit
    return scrambled


def displace(scrambled: Keys, shape: HashShape, rng: random.Random) -> Keys | None:
    """A displacement for each bucket that gives every key its own slot; big buckets go first."""
    homes, numbers = shape.home(scrambled), shape.bucket(scrambled)
    if len(np.unique(numbers << shape.home_bits | homes)) < len(scrambled):
        return None
    buckets = defaultdict(list)
    for number, home in zip(numbers.tolist(), homes.tolist(), strict=True):
        buckets[number].append([home])
    free = np.ones(shape.slots, dtype=np.bool_)
    batch = np.arange(DISPLACEMENTS_A_TRY)
    displacements = np.zeros(1 << shape.bucket_bits, dtype=np.int64)
    for number, members in sorted(buckets.items(), key=lambda bucket: -len(bucket[1])):
        start = rng.getrandbits(32)
        for offset in range(0, shape.displacements, len(batch)):
            tried = (start + offset + batch) % shape.displacements
            slots = shape.slot(np.array(members), tried)
            if len(fitting := np.flatnonzero(free[slots].all(axis=0))):
                break
        else:
            return None
        displacements[number] = tried[fitting[0]]
        free[slots[:, fitting[0]]] = False
    return displacements


def _search(keys: Keys, key_bits: int) -> tuple[HashShape, list[int], Keys]:
    """The first shape, XOR masks and displacements that place every key."""
    attempt = 0
    while True:
        rng = random.Random(attempt)
        shape = shape_for(len(keys), key_bits, attempt // ATTEMPTS_A_SHAPE)
        masks = _invertible_masks(key_bits, rng)
        if (displacements := displace(scramble(keys, masks), shape, rng)) is not None:
            return shape, masks, displacements
        attempt += 1


def _search_seed(name: str, keys: Keys, shape: HashShape, masks: list[int]) -> tuple[int, Keys]:
    """The first seed and displacements that place every key in a shape that is given."""
    for attempt in range(SEEDS):
        rng = random.Random(attempt)
        seed = rng.getrandbits(shape.key_bits)
        scrambled = scramble(stirred(keys, seed), masks)
        if (displacements := displace(scrambled, shape, rng)) is not None:
            return seed, displacements
    raise TokrtlError(f"the table {name} is too full to hash; generate a core with more --headroom")


def _slot_words(
    slot: data.StructLayout, shape: HashShape, scrambled: Keys, moves: Keys, values: Keys, miss: int
) -> list[int]:
    """`moves` are the displacements."""
    words = np.full(shape.slots, pack(slot, value=miss))
    slots = shape.slot(shape.home(scrambled), moves[shape.bucket(scrambled)])
    words[slots] = pack(slot, value=values, check=shape.check(scrambled))
    return list(words.tolist())


def _as_arrays(entries: Mapping[int, int]) -> tuple[Keys, Keys]:
    return np.array(list(entries), dtype=np.int64), np.array(list(entries.values()), dtype=np.int64)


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
    keys, values = _as_arrays(entries)
    shape, masks, displacements = _search(keys, key_bits)
    slot = store.fields(f"{name}_slots", value=value_bits, check=shape.check_bits)
    words = _slot_words(slot, shape, scramble(keys, masks), displacements, values, miss)
    buckets = displacements.tolist()
    return PackedHash(
        seed=None,
        buckets=pack_words(store, f"{name}_buckets", buckets, width=width_of(buckets), ports=ports),
        slots=pack_words(store, f"{name}_slots", words, width=slot.size, ports=ports),
        slot=slot,
        shape=shape,
        masks=masks,
        miss=miss,
    )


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
    keys, values = _as_arrays(entries)
    room = store.count(name, "entries", max(len(keys), LEAST_ENTRIES))
    latency = external_latency(store, name, room * (value_bits + key_bits // 2), FAR, main=main)
    best = _sparse_shape(room, key_bits) if latency else shape_for(room, key_bits, 1)
    shape = HashShape(**store.constant(name, "shape", asdict(best)))
    masks = store.constant(name, "masks", _invertible_masks(key_bits, random.Random(0)))
    seed, displacements = _search_seed(name, keys, shape, masks)
    slot = store.fields(f"{name}_slots", value=value_bits, check=shape.check_bits)
    scrambled = scramble(stirred(keys, seed), masks)
    words = _slot_words(slot, shape, scrambled, displacements, values, miss)
    width = (shape.displacements - 1).bit_length()
    return PackedHash(
        seed=pack_constants(store, f"{name}_seed", [seed], key_bits),
        buckets=pack_words(
            store, f"{name}_buckets", displacements.tolist(), width=width, ports=ports
        ),
        slots=pack_words(
            store, f"{name}_slots", words, width=slot.size, ports=ports, external_latency=latency
        ),
        slot=slot,
        shape=shape,
        masks=masks,
        miss=miss,
    )


pack_hash = Packer("perfect hash", _with_seed_1, rom=_with_own_network)
"""The value of a key in `entries`, or else `miss`. The `main` table of a model says so."""
