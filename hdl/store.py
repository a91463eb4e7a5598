"""Where a vocabulary's tables live, and how large they are.

A builder asks its store for every size that shapes logic, and keeps all else that it knows of the
vocabulary in the store's tables and constants. Two vocabularies with the same sizes then have the
same logic, and differ only in what is loaded into it.
"""

from collections.abc import Sequence
from typing import Any

from amaranth import Const

from ..golden.errors import TokrtlError
from .loaded import ExternalTable, LoadedConstants, RamTable
from .primitives import Contents
from .tables import Rom, Table

LEAST_DEPTH, BLOCK_DEPTH = 16, 512
EXTERNAL_BITS = 1 << 16
"""A table that may be external is so from this size on."""

NEAR, FAR = 8, 52
"""The clocks that logic allows for an external read: where each costs registers, and where not."""


class Constants:
    """Numbers in logic."""

    def __init__(self, values: Sequence[int]) -> None:
        self._values = values
        self.contents: list[Contents] = []

    def read(self, m: Any, platform: Any, width: int | None = None) -> list[Any]:
        return [Const(value, width) for value in self._values]


class Store:
    """ROMs, and logic that is just large enough for one vocabulary."""

    loads = False

    def count(self, table: str, unit: str, needed: int, *, most: int = 1 << 62) -> int:
        """Headroom adds nothing past `most`."""
        return needed

    def bits(self, table: str, unit: str, highest: int) -> int:
        return highest.bit_length()

    def depth(self, table: str, needed: int, *, ample: int = 0) -> int:
        """The words of a table. Any vocabulary of this size would fit in `ample` of them."""
        return needed

    def has(self, table: str, needed: bool) -> bool:
        """Whether to build a part that not every vocabulary needs."""
        return needed

    def choice(self, table: str, about: str, best: int) -> int:
        """One of several forms of a table, any of which can hold any vocabulary."""
        return best

    def is_external(self, bits: int, *, main: bool = False) -> bool:
        """For a table that may be. The `main` one of a model is, whatever its size."""
        return False

    def table(
        self,
        name: str,
        words: Sequence[int],
        *,
        width: int = 0,
        depth: int = 0,
        lanes: int = 1,
        external: int = 0,
    ) -> Table:
        """`depth` words, which start with `words`. `external` is 0, `NEAR` or `FAR`."""
        return Rom(name, words, width=width, lanes=lanes)

    def constants(self, name: str, values: Sequence[int], width: int) -> Any:
        return Constants(values)


ROM = Store()


class LoadedStore(Store):
    """Tables that an image fills: in RAM, or if `uses_axi` the large ones in external memory.

    It grows each size by `headroom` percent and notes it in `sizes`. Given the `sizes` of a core
    that exists, it keeps to those, and refuses what does not fit.
    """

    loads = True

    def __init__(
        self, *, uses_axi: bool, headroom: int = 0, sizes: dict[str, int] | None = None
    ) -> None:
        self._uses_axi, self._headroom = uses_axi, headroom
        self._is_fixed = sizes is not None
        self.sizes = sizes or {}

    def _grown(self, needed: int) -> int:
        return -(-needed * (100 + self._headroom) // 100)

    def _kept(self, table: str, unit: str, needed: int, wanted: int) -> int:
        key = f"{table} {unit}"
        if not self._is_fixed:
            return self.sizes.setdefault(key, wanted)
        if key not in self.sizes or (needed and unit == "copies" and not self.sizes[key]):
            raise TokrtlError(f"it needs the table {table}, which this core does not have")
        if needed > self.sizes[key]:
            raise TokrtlError(
                f"the table {table} needs {needed:,} {unit}, and this core has "
                f"{self.sizes[key]:,}; generate one with more --headroom"
            )
        return self.sizes[key]

    def count(self, table: str, unit: str, needed: int, *, most: int = 1 << 62) -> int:
        return self._kept(table, unit, needed, min(most, self._grown(needed)))

    def bits(self, table: str, unit: str, highest: int) -> int:
        wanted = self._grown(highest).bit_length()
        return self._kept(table, f"bits of {unit}", highest.bit_length(), wanted)

    def depth(self, table: str, needed: int, *, ample: int = 0) -> int:
        generous = self._headroom or ample <= 8 * BLOCK_DEPTH
        wanted = self._grown(max(needed, ample if generous else 0))
        wanted = max(LEAST_DEPTH, wanted + LEAST_DEPTH * bool(self._headroom))
        step = min(BLOCK_DEPTH, 1 << (wanted - 1).bit_length())
        return self._kept(table, "words", needed, -(-wanted // step) * step)

    def has(self, table: str, needed: bool) -> bool:
        return bool(self._kept(table, "copies", needed, int(needed)))

    def choice(self, table: str, about: str, best: int) -> int:
        return self._kept(table, about, 0, int(best))

    def is_external(self, bits: int, *, main: bool = False) -> bool:
        return self._uses_axi and (main or bits >= EXTERNAL_BITS)

    def table(
        self,
        name: str,
        words: Sequence[int],
        *,
        width: int = 0,
        depth: int = 0,
        lanes: int = 1,
        external: int = 0,
    ) -> Table:
        assert width and len(words) <= (depth or len(words)), name
        padded = [*words, *[0] * (depth - len(words))]
        if external:
            return ExternalTable(name, padded, width=width, lanes=lanes, latency=external)
        return RamTable(name, padded, width=width, lanes=lanes)

    def constants(self, name: str, values: Sequence[int], width: int) -> Any:
        return LoadedConstants(name, values, width)
