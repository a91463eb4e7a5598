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
from dataclasses import dataclass
from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data
from numpy.typing import NDArray

from ..golden.errors import TokrtlError
from .primitives import contents_of
from .store import FAR, ROM, Store
from .streams import delay
from .tables import Table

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
class Shape:
    """How a scrambled key finds its slot: on arrays in the builder, on signals in the logic."""

    key_bits: int
    bucket_bits: int
    rows: int
    column_bits: int
    most_displacements: int = 1 << 62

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


def _shape(entries: int, key_bits: int, slack: int) -> Shape:
    """The tightest shape, or with `slack` a roomier one."""
    wanted = entries * (102 + 2 * slack) // 100 + 2
    column_bits = max(wanted.bit_length() - ROW_BITS, 0)
    bucket_bits = max(1, (entries // KEYS_A_BUCKET).bit_length()) + slack // 2
    return Shape(key_bits, min(bucket_bits, key_bits), -(-wanted >> column_bits), column_bits)


def _sparse_shape(entries: int, key_bits: int) -> Shape:
    slot_bits = (entries * SPARSE_SLOTS_A_KEY).bit_length()
    bucket_bits = max(1, (entries // SPARSE_KEYS_A_BUCKET).bit_length())
    return Shape(key_bits, min(bucket_bits, key_bits), 1, slot_bits, SPARSE_DISPLACEMENTS)


def _stirred(key: Any, seed: Any) -> Any:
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


def _scramble(keys: Keys, masks: list[int]) -> Keys:
    scrambled = np.zeros_like(keys)
    for bit, mask in enumerate(masks):
        scrambled |= (np.bitwise_count(keys & mask) & 1).astype(np.int64) << bit
    return scrambled


def _displace(scrambled: Keys, shape: Shape, rng: random.Random) -> Keys | None:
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


def _search(keys: Keys, key_bits: int) -> tuple[Shape, list[int], Keys]:
    """The first shape, XOR masks and displacements that place every key."""
    attempt = 0
    while True:
        rng = random.Random(attempt)
        shape = _shape(len(keys), key_bits, attempt // ATTEMPTS_A_SHAPE)
        masks = _invertible_masks(key_bits, rng)
        if (displacements := _displace(_scramble(keys, masks), shape, rng)) is not None:
            return shape, masks, displacements
        attempt += 1


def _search_seed(name: str, keys: Keys, shape: Shape, masks: list[int]) -> tuple[int, Keys]:
    """The first seed and displacements that place every key in a shape that is given."""
    for attempt in range(SEEDS):
        rng = random.Random(attempt)
        seed = rng.getrandbits(shape.key_bits)
        scrambled = _scramble(_stirred(keys, seed), masks)
        if (displacements := _displace(scrambled, shape, rng)) is not None:
            return seed, displacements
    raise TokrtlError(f"the table {name} is too full to hash; generate a core with more --headroom")


class PerfectHash(Table):
    """The value of a key in `entries`, or else `miss`. The `main` table of a model says so.

    Timing
        Two clocks more than its two ROMs: six for a small table, eight for GPT-2's merges.
    """

    def __init__(
        self,
        name: str,
        entries: Mapping[int, int],
        store: Store = ROM,
        *,
        key_bits: int,
        value_bits: int,
        miss: int,
        lanes: int = 1,
        main: bool = False,
    ) -> None:
        keys = np.array(list(entries), dtype=np.int64)
        room = store.count(name, "entries", max(len(keys), LEAST_ENTRIES))
        self.is_external = store.is_external(room * (value_bits + key_bits // 2), main=main)
        self.skip = Signal(lanes)
        seed = 0
        if store.loads:
            shape = _sparse_shape(room, key_bits) if self.is_external else _shape(room, key_bits, 1)
            self._masks = _invertible_masks(key_bits, random.Random(0))
            seed, displacements = _search_seed(name, keys, shape, self._masks)
        else:
            shape, self._masks, displacements = _search(keys, key_bits)
        self._shape, self._miss = shape, miss
        self._seed = store.constants(f"{name}_seed", [seed], key_bits) if store.loads else None
        scrambled = _scramble(_stirred(keys, seed), self._masks)
        self._slot = data.StructLayout({"value": value_bits, "check": shape.check_bits})
        words = np.full(shape.slots, miss)
        slots = shape.slot(shape.home(scrambled), displacements[shape.bucket(scrambled)])
        values = np.array(list(entries.values()), dtype=np.int64)
        words[slots] = values | shape.check(scrambled) << self._slot["check"].offset
        width = (shape.displacements - 1).bit_length() if store.loads else 0
        self._buckets = store.table(
            f"{name}_buckets", displacements.tolist(), width=width, lanes=lanes
        )
        self._slots = store.table(
            f"{name}_slots",
            words.tolist(),
            width=self._slot.size,
            lanes=lanes,
            external=FAR * self.is_external,
        )
        self.contents = contents_of(self._seed, self._buckets, self._slots)
        self.latency = self._buckets.latency + self._slots.latency + 2
        super().__init__(key_bits, value_bits, lanes)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.buckets = buckets = self._buckets
        m.submodules.slots = slots = self._slots
        shape = self._shape
        keys = list(self.request.p)
        if self._seed:
            [seed] = self._seed.read(m, platform)
            keys = [Signal(self.key_bits, name="stirred") for _ in keys]
            m.d.comb += [
                k.eq(_stirred(key, seed)) for k, key in zip(keys, self.request.p, strict=True)
            ]
        if self.is_external:
            wanted = Mux(self.request.valid, ~self.skip, 0)
            wanted = delay(m, wanted, 1 + buckets.latency, name="wanted", reset=True)
            m.d.comb += [slots.request.valid.eq(1), slots.skip.eq(~wanted)]
            was_read = delay(m, wanted, slots.latency, name="was_read")
        values = []
        for lane, key in enumerate(keys):
            scrambled = delay(m, Cat((key & mask).xor() for mask in self._masks), name="scrambled")
            m.d.comb += buckets.request.p[lane].eq(shape.bucket(scrambled))

            scrambled = delay(m, scrambled, name="in_bucket")
            wrapped = Signal(range(-shape.rows, 1))
            m.d.comb += wrapped.eq(shape.wrapped_row(shape.home(scrambled)))
            wrapped = delay(m, wrapped, buckets.latency - 1, name="wrapped")
            scrambled = delay(m, scrambled, buckets.latency - 1, name="displacing")
            address = shape.slot(shape.home(scrambled), buckets.response.p[lane], wrapped, Mux)
            m.d.comb += slots.request.p[lane].eq(address)

            check = delay(
                m, shape.check(scrambled)[: shape.check_bits], slots.latency, name="check"
            )
            slot = self._slot(slots.response.p[lane])
            matches = slot.check == check
            if self.is_external:
                matches &= was_read[lane]
            values.append(delay(m, Mux(matches, slot.value, self._miss), name="value"))
        self.answer(m, values)
        return m
