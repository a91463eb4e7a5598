"""The merge table."""

from ..perfect_hash import PerfectHash
from ..store import Store
from .merges import Merges


def merge_table(merges: Merges, store: Store, *, lanes: int) -> PerfectHash:
    """The merge of two codes, the left one in the low bits."""
    sizes = merges.sizes
    bits = sizes.code_bits
    return PerfectHash(
        "merges",
        {left | right << bits: code for (left, right), code in merges.pairs.items()},
        store,
        key_bits=2 * bits,
        value_bits=sizes.merge.size,
        miss=sizes.no_merge,
        lanes=lanes,
        main=True,
    )
