"""Gives each of a set of keys a slot of its own, in little more room than they need.

A key is scrambled by a network of XOR gates. The high bits pick a bucket, whose stored displacement
moves the low bits to a slot. For a table that is loaded the network is fixed, and a *seed* in the
image stirs the key before it.
"""

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...golden.errors import TokrtlError
from ..lib.structs import Bits
from .store import Store
from .words import Constants, Words, pack_constants, pack_words, sketched, width_of

KEYS_A_BUCKET = 4
ROW_BITS = 6
DISPLACEMENTS_A_TRY = 256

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
    def displacement_bits(self) -> int:
        return (self.displacements - 1).bit_length()

    @property
    def slots(self) -> int:
        return self.rows << self.column_bits

    @property
    def home_bits(self) -> int:
        return min(self.slots.bit_length() - 1, self.key_bits)

    @property
    def check_bits(self) -> int:
        return max(self.key_bits - self.home_bits, self.bucket_bits)

    def bucket(self, scrambled: Bits) -> Bits:
        return scrambled >> (self.key_bits - self.bucket_bits)

    def check(self, scrambled: Bits) -> Bits:
        return scrambled >> (self.key_bits - self.check_bits)

    def home(self, scrambled: Bits) -> Bits:
        return scrambled & ((1 << self.home_bits) - 1)

    def wrapped_row(self, home: Bits) -> Bits:
        return (home >> self.column_bits) - self.rows

    def slot(
        self,
        home: Bits,
        displacement: Bits,
        wrapped: Bits | None = None,
        select: Callable[..., Bits] = np.where,
    ) -> Bits:
        """XOR for the column; for the row a short sum, as their number is no power of two.

        Logic works out the home's `wrapped` row ahead.
        """
        moved = displacement >> self.column_bits
        past = (self.wrapped_row(home) if wrapped is None else wrapped) + moved
        row = select(past < 0, (home >> self.column_bits) + moved, past)
        return row << self.column_bits | (home ^ displacement) & ((1 << self.column_bits) - 1)

    def slots_of(self, scrambled: Keys, displacements: Keys) -> Keys:
        return np.asarray(self.slot(self.home(scrambled), displacements[self.bucket(scrambled)]))


@dataclass(frozen=True, kw_only=True)
class Placement:
    """The way from a key to its slot. With no `shape`, the scrambled key is the slot."""

    masks: list[int]
    """Bit n of a scrambled key is the parity of the key's bits under mask n."""
    seed: Constants | None = None
    shape: HashShape | None = None
    buckets: Words | None = None

    @property
    def count(self) -> int:
        """Of the slots."""
        return self.shape.slots if self.shape else 1 << len(self.masks)

    @property
    def slot_bits(self) -> int:
        return (self.count - 1).bit_length()


class Placed(NamedTuple):
    """With each key `scrambled`, and its slot. In a sketch they may be made up."""

    placement: Placement
    scrambled: Keys
    slots: Keys


class Attempt(NamedTuple):
    """A network that may place the keys, and the source of the displacements to try with it."""

    shape: HashShape
    masks: list[int]
    rng: random.Random
    seed: int | None = None


def shape_for(entries: int, key_bits: int, slack: int) -> HashShape:
    """The tightest shape, or with `slack` a roomier one."""
    wanted = entries * (102 + 2 * slack) // 100 + 2
    column_bits = max(wanted.bit_length() - ROW_BITS, 0)
    bucket_bits = max(1, (entries // KEYS_A_BUCKET).bit_length()) + slack // 2
    return HashShape(key_bits, min(bucket_bits, key_bits), -(-wanted >> column_bits), column_bits)


def stirred(key: Bits, seed: Bits) -> Bits:
    return key ^ key >> 1 & seed


def scramble(keys: Keys, masks: list[int]) -> Keys:
    scrambled = np.zeros_like(keys)
    for bit, mask in enumerate(masks):
        scrambled |= (np.bitwise_count(keys & mask) & 1).astype(np.int64) << bit
    return scrambled


def seeded(shape: HashShape, masks: list[int], key_bits: int, seeds: int) -> Iterable[Attempt]:
    """The attempts for a table that is loaded, whose network is given."""
    for number in range(seeds):
        rng = random.Random(number)
        yield Attempt(shape, masks, rng, rng.getrandbits(key_bits))


class _Found(NamedTuple):
    attempt: Attempt
    scrambled: Keys
    slots: Keys
    displacements: list[int]


def place(
    store: Store, name: str, keys: Keys, key_bits: int, attempts: Iterable[Attempt], ports: int = 1
) -> Placed:
    """By the first of `attempts` that works.

    A sketch tries nothing. It takes what was found for the same keys, or else the very first.
    """
    first = next(attempts := iter(attempts))
    work = partial(_searched, name, keys, chain([first], attempts))
    about = (name, first.shape, first.seed, keys.tobytes())
    found = store.noted(about, partial(_guessed, keys, first) if store.is_sketch else work)
    (shape, masks, _, seed), words = found.attempt, found.displacements
    if seed is None:  # no other words will come
        stirring, width = None, width_of(words)
    else:
        stirring = pack_constants(store, f"{name}_seed", [seed], key_bits)
        width = shape.displacement_bits
    buckets = pack_words(store, f"{name}_buckets", words, width=width, ports=ports)
    placement = Placement(masks=masks, seed=stirring, shape=shape, buckets=buckets)
    return Placed(placement, found.scrambled, found.slots)


def _searched(name: str, keys: Keys, attempts: Iterable[Attempt]) -> _Found:
    for attempt in attempts:
        shape, masks, rng, seed = attempt
        scrambled = scramble(keys if seed is None else stirred(keys, seed), masks)
        if (displacements := _displace(scrambled, shape, rng)) is not None:
            slots = shape.slots_of(scrambled, displacements)
            return _Found(attempt, scrambled, slots, displacements.tolist())
    raise TokrtlError(f"the table {name} is too full to hash; generate a core with more --headroom")


def _guessed(keys: Keys, attempt: Attempt) -> _Found:
    shape = attempt.shape
    slots = np.arange(len(keys)) * shape.slots // max(1, len(keys))
    return _Found(attempt, slots, slots, sketched(1 << shape.bucket_bits, shape.displacement_bits))


def _displace(scrambled: Keys, shape: HashShape, rng: random.Random) -> Keys | None:
    """A displacement for each bucket that gives every key its own slot; big buckets go first."""
    homes, numbers = shape.home(scrambled), shape.bucket(scrambled)
    if len(np.unique(numbers << shape.home_bits | homes)) < len(scrambled):
        return None
    # The slots are here twice in a row, so that no sum has to wrap.
    free = np.ones(2 * shape.slots, dtype=np.bool_)
    count, batch = shape.displacements, DISPLACEMENTS_A_TRY
    tried = np.arange(2 * count + batch) % count
    columns = tried & ((1 << shape.column_bits) - 1)
    rows = tried - columns
    displacements = np.zeros(1 << shape.bucket_bits, dtype=np.int64)
    for number, members in _buckets(numbers, homes):
        start = rng.getrandbits(32) % count
        for at in range(start, start + count, batch):
            slots = (members ^ columns[at : at + batch]) + rows[at : at + batch]
            fits = np.logical_and.reduce(free.take(slots))
            if fits[first := fits.argmax()]:
                break
        else:
            return None
        displacements[number] = tried[at + first]
        for slot in slots[:, first].tolist():
            free[slot] = free[slot - shape.slots] = False
    return displacements


def _buckets(numbers: Keys, homes: Keys) -> Iterable[tuple[int, Keys]]:
    """Each with a column of its keys' homes: the largest first, and else by its first key."""
    distinct, firsts, sizes = np.unique(numbers, return_index=True, return_counts=True)
    members, ends = homes[np.argsort(numbers, kind="stable"), None], np.cumsum(sizes)
    order = np.lexsort((firsts, -sizes))
    each = zip(distinct[order].tolist(), ends[order].tolist(), sizes[order].tolist(), strict=True)
    return ((number, members[end - size : end]) for number, end, size in each)
