"""Tables in which most keys have no value, or most bits of a value say nothing new."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from amaranth import Cat, Const, Module
from amaranth.lib import data

from .bits import below, count_set
from .store import NEAR, Store
from .streams import delay
from .tables import Rom, Table

GROUP_BITS = 4
GROUP = 1 << GROUP_BITS
DENSE_BITS = 1 << 14
"""A table this small is not worth a second ROM."""


class PackedRom(Table):
    """A ROM that stores no bit that is constant, and only one of the bits that are always equal."""

    def __init__(self, name: str, words: Sequence[int | None], *, width: int) -> None:
        filler = next((word for word in words if word is not None), 0)
        size = -(-width // 8)
        raw = b"".join((filler if w is None else w).to_bytes(size, "little") for w in words)
        rows = np.frombuffer(raw, dtype=np.uint8).reshape(-1, size)
        columns = np.unpackbits(rows, axis=1, bitorder="little").T[:width]
        stored: dict[bytes, int] = {}
        self._sources = [
            Const(int(bits[0]), 1)
            if bits.all() or not bits.any()
            else stored.setdefault(bits.tobytes(), len(stored))
            for bits in columns
        ]
        kept = np.frombuffer(b"".join(stored) or bytes(len(words)), dtype=np.uint8)
        rows = np.packbits(kept.reshape(-1, len(words)).T, axis=1, bitorder="little")
        self._rom = Rom(name, [int.from_bytes(row.tobytes(), "little") for row in rows])
        self.contents = self._rom.contents
        self.latency = self._rom.latency
        super().__init__(self._rom.key_bits, width, 1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.rom = rom = self._rom
        m.d.comb += rom.request.p.eq(self.request.p)
        word = rom.response.p[0]
        self.answer(m, [Cat(word[s] if isinstance(s, int) else s for s in self._sources)])
        return m


class RankedRom(Table):
    """Stores the values side by side, and finds one by counting the keys before it in a bitmap."""

    def __init__(
        self, name: str, entries: Mapping[int, int], store: Store, *, width: int, depth: int
    ) -> None:
        keys = np.array(sorted(entries), dtype=np.int64)
        room = store.depth(name, len(keys))
        self._group = data.StructLayout({"present": GROUP, "before": range(room + store.loads)})
        groups = -(-depth // GROUP)
        present = np.bincount(keys >> GROUP_BITS, 1 << (keys & GROUP - 1), groups).astype(np.int64)
        before = np.searchsorted(keys, np.arange(len(present)) << GROUP_BITS)
        words = present | before << self._group["before"].offset
        self._groups = store.table(f"{name}_ranks", words.tolist(), width=self._group.size)
        values = [entries[key] for key in keys.tolist()]
        self._values = dense_table(name, values, store, width=width, depth=room)
        self.contents = self._groups.contents + self._values.contents
        self.latency = self._groups.latency + 2 + self._values.latency
        super().__init__(self._groups.key_bits + GROUP_BITS, width, 1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.groups = groups = self._groups
        m.submodules.values = values = self._values
        key = self.request.p[0]
        m.d.comb += groups.request.p[0].eq(key[GROUP_BITS:])
        place = delay(m, key[:GROUP_BITS], groups.latency, name="place")
        group = self._group(groups.response.p[0])
        within = delay(m, count_set(group.present & below(place, GROUP)), name="within")
        rank = delay(m, delay(m, group.before, name="before") + within, name="rank")
        m.d.comb += values.request.p[0].eq(rank)
        self.answer(m, [values.response.p[0]])
        return m


def dense_table(
    name: str,
    words: Sequence[int | None],
    store: Store,
    *,
    width: int,
    depth: int,
    external: int = 0,
) -> Table:
    """The word at an address; for one that is None, anything."""
    if not store.loads:
        return PackedRom(name, words, width=width)
    filled = [word or 0 for word in words]
    return store.table(name, filled, width=width, depth=depth, external=external)


def sparse_table(
    name: str,
    entries: Mapping[int, int],
    store: Store,
    *,
    width: int,
    keys: int,
    main: bool = False,
) -> Table:
    """The value of a key in `entries`; for any other key, anything. All are below `keys`."""
    depth = keys if store.loads else max(entries, default=0) + 1
    external = NEAR * store.is_external(depth * width, main=main)
    is_sparse = (depth - len(entries)) * width > DENSE_BITS + 2 * depth
    if not external and store.choice(name, "ranked", is_sparse):
        return RankedRom(name, entries, store, width=width, depth=depth)
    words = [entries.get(key) for key in range(depth)]
    return dense_table(name, words, store, width=width, depth=depth, external=external)
