"""The merge table in banks, so that many lanes can read one copy.

A few XOR gates on a pair choose its bank. Each bank is a perfect hash of its own, of the bits of
the pair that the bank's number does not imply.
"""

from dataclasses import dataclass

from ..lib.structs import Bits
from .bpe import pack_merge_table
from .merges import Merges
from .perfect_hash import PackedHash, pack_hash
from .store import Packer, Store

PORTS = 2
"""Of a block RAM."""


@dataclass(frozen=True, kw_only=True)
class PackedBanks:
    """Their number is a power of two."""

    banks: list[PackedHash]
    key_bits: int

    @property
    def bank_bits(self) -> int:
        return len(self.banks).bit_length() - 1


def bank_of(key: Bits, key_bits: int, bank_bits: int) -> Bits:
    """It mixes low bits of both codes. It works on numbers and on signals."""
    right = key >> key_bits // 2
    return (key ^ key >> bank_bits ^ right ^ right >> bank_bits) & (1 << bank_bits) - 1


def _copies_1(store: Store, name: str, merges: Merges, *, lanes: int) -> PackedHash | PackedBanks:
    return pack_merge_table(store, name, merges, ports=1)


def _banks_2(store: Store, name: str, merges: Merges, *, lanes: int) -> PackedHash | PackedBanks:
    sizes, bank_bits = merges.sizes, (lanes - 1).bit_length()
    bank_bits = min(bank_bits, sizes.code_bits // 2)
    entries: list[dict[int, int]] = [{} for _ in range(1 << bank_bits)]
    for key, merge in merges.by_key.items():
        entries[bank_of(key, sizes.pair.size, bank_bits)][key >> bank_bits] = merge
    banks = [
        pack_hash(
            store,
            f"{name}_bank{number}",
            own,
            key_bits=sizes.pair.size - bank_bits,
            value_bits=sizes.merge.size,
            miss=sizes.no_merge,
            ports=PORTS,
        )
        for number, own in enumerate(entries)
    ]
    return PackedBanks(banks=banks, key_bits=sizes.pair.size)


pack_for_lanes = Packer("table for lanes", _copies_1, _banks_2)
"""The merge table of more lanes than a memory has ports."""
