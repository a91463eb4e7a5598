"""Where a vocabulary's tables live, how large they are, and how their words are laid out.

A packer asks its store for every size, field and constant that shapes logic, and puts all else that
it knows of the vocabulary in tables. Two vocabularies that get the same answers then have the same
logic, and differ only in what is loaded into it.
"""

from collections.abc import Callable, Hashable
from copy import deepcopy
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from amaranth.lib import data

from ...golden.errors import TokrtlError
from .record import LayoutRecord
from .shaping import Blocks

LEAST_DEPTH, BLOCK_DEPTH = 16, 512
EXTERNAL_BITS = 1 << 16
"""With `--tables axi`, tables of at least this many bits go to external memory."""

Arguments = ParamSpec("Arguments")
Packed = TypeVar("Packed")
Answer = TypeVar("Answer")

Notes = dict[Hashable, Any]
"""What has been worked out about one vocabulary, and holds wherever its tables lie."""


class Packer(Generic[Arguments, Packed]):
    """One kind of table. Call it with a store, the table's name and what the table is to hold.

    Parameters
        encoding: its name in the manifest.
        versions: every function that has packed it for an image, oldest first.
        rom: one for ROMs, if they are packed otherwise. This one is free to change.
    """

    def __init__(
        self,
        encoding: str,
        *versions: Callable[Concatenate["Store", str, Arguments], Packed],
        rom: Callable[Concatenate["Store", str, Arguments], Packed] | None = None,
    ) -> None:
        self.encoding, self.versions, self.rom = encoding, versions, rom or versions[-1]

    def __call__(
        self, store: "Store", name: str, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Packed:
        packed: Packed = store.version_of(name, self)(store, name, *args, **kwargs)
        return packed


class Store:
    """ROMs, perhaps shaped for `blocks`, and logic that is just large enough for one vocabulary."""

    reads_are_dear = False
    """The tables lie in SPI flash, where room is cheap."""

    is_sketch = False
    """Only the tables' sizes are wanted. Packers then search for nothing, and go by counts."""
    notes: Notes | None = None

    def __init__(self, blocks: Blocks | None = None, *, is_small: bool = False) -> None:
        self.blocks, self.is_small = blocks, is_small

    @property
    def for_stages(self) -> "Store":
        """Where tables go that belong to a stage and not to the vocabulary, as Unicode's do.

        No image changes them. They are plain ROMs, unless room on the chip is short.
        """
        return self if self.is_small or self.reads_are_dear else ROM

    def noted(self, about: Hashable, work: Callable[[], Answer]) -> Answer:
        """The result of `work`, which must not ask the store. A sketch takes it from `notes`."""
        if self.notes is None:
            return work()
        if not (self.is_sketch and about in self.notes):
            self.notes[about] = work()
        answer: Answer = self.notes[about]
        return answer

    def version_of(self, table: str, packer: Packer[..., Any]) -> Callable[..., Any]:
        return packer.rom

    def count(self, table: str, unit: str, needed: int, *, most: int = 1 << 62) -> int:
        """A number of things. Headroom adds nothing past `most`."""
        return needed

    def bits(self, table: str, unit: str, highest: int) -> int:
        """The width of numbers up to `highest`."""
        return highest.bit_length()

    def highest(self, table: str, unit: str, needed: int, *, least: int = 0) -> int:
        """The highest number that logic allows for. If others may come, `least` or more."""
        return needed

    def depth(self, table: str, needed: int, *, ample: int = 0) -> int:
        """The words of a table. Any vocabulary of this size would fit in `ample` of them."""
        return needed

    def has(self, table: str, needed: bool) -> bool:
        """Whether to build a part that not every vocabulary needs."""
        return needed

    def choice(self, table: str, about: str, best: int) -> int:
        """One of several forms of a table, any of which can hold any vocabulary."""
        return best

    def allow_for(self, *, this: Answer, every: Answer) -> Answer:
        """What `this` vocabulary needs, or if others may come, what serves `every` one."""
        return this

    def constant(self, table: str, name: str, value: Answer) -> Answer:
        """A number, or a list of them, on which both the words and the logic depend."""
        return value

    def fields(self, table: str, **widths: int) -> data.StructLayout:
        """The layout of a word."""
        return data.StructLayout(widths)

    def is_external(self, table: str, bits: int, *, main: bool = False) -> bool:
        """Whether a table that could be external is. A model's `main` one is, at any size."""
        return False


ROM = Store()


class FlashStore(Store):
    """As for ROMs, but all tables that are too large for logic lie in SPI flash."""

    reads_are_dear = True


class LoadedStore(Store):
    """Tables that an image fills: in RAM, or if `uses_axi` the large ones in external memory.

    It answers from its `record`. What that lacks is added to it, with sizes grown by `headroom`
    percent. Asked for more than the record allows, it refuses.
    """

    def __init__(self, *, uses_axi: bool, headroom: int = 0) -> None:
        super().__init__()
        self._uses_axi, self._headroom = uses_axi, headroom
        self.record = LayoutRecord()

    def _recall(self, answers: dict[str, Any], table: str, key: str, new: Answer) -> Answer:
        answer: Answer = answers.setdefault(f"{table} {key}", new)
        return answer

    def _unrecorded_version(self, packer: Packer[..., Any]) -> int:
        return len(packer.versions)

    def _grown(self, needed: int) -> int:
        return -(-needed * (100 + self._headroom) // 100)

    def _size(self, table: str, unit: str, needed: int, wanted: int) -> int:
        size = self._recall(self.record.sizes, table, unit, wanted)
        if needed > size:
            raise TokrtlError(
                f"the table {table} needs {needed:,} {unit}, and this core has {size:,}; "
                "generate one with more --headroom"
            )
        return size

    def version_of(self, table: str, packer: Packer[..., Any]) -> Callable[..., Any]:
        unrecorded = self._unrecorded_version(packer)
        version = self._recall(self.record.encodings, table, packer.encoding, unrecorded)
        if version > len(packer.versions):
            raise TokrtlError(f"the layout of the table {table} needs a newer tokrtl")
        return packer.versions[version - 1]

    def count(self, table: str, unit: str, needed: int, *, most: int = 1 << 62) -> int:
        return self._size(table, unit, needed, min(most, self._grown(needed)))

    def bits(self, table: str, unit: str, highest: int) -> int:
        wanted = self._grown(highest).bit_length()
        return self._size(table, f"bits of {unit}", highest.bit_length(), wanted)

    def highest(self, table: str, unit: str, needed: int, *, least: int = 0) -> int:
        return (1 << self.bits(table, unit, max(needed, least))) - 1

    def depth(self, table: str, needed: int, *, ample: int = 0) -> int:
        generous = self._headroom or ample <= 8 * BLOCK_DEPTH
        wanted = self._grown(max(needed, ample if generous else 0))
        wanted = max(LEAST_DEPTH, wanted + (LEAST_DEPTH if self._headroom else 0))
        step = min(BLOCK_DEPTH, 1 << (wanted - 1).bit_length())
        return self._size(table, "words", needed, -(-wanted // step) * step)

    def has(self, table: str, needed: bool) -> bool:
        copies = self._recall(self.record.sizes, table, "copies", int(needed))
        if needed and not copies:
            raise _lacking(table)
        return bool(copies)

    def choice(self, table: str, about: str, best: int) -> int:
        return self._size(table, about, 0, int(best))

    def allow_for(self, *, this: Answer, every: Answer) -> Answer:
        return every

    def constant(self, table: str, name: str, value: Answer) -> Answer:
        return self._recall(self.record.constants, table, name, value)

    def fields(self, table: str, **widths: int) -> data.StructLayout:
        listed: list[Any] = [[name, width] for name, width in widths.items()]
        recorded = dict(self._recall(self.record.fields, table, "word", listed))
        if recorded != widths:
            raise TokrtlError(f"the table {table} needs other fields than this core has")
        return data.StructLayout(recorded)

    def is_external(self, table: str, bits: int, *, main: bool = False) -> bool:
        return self._uses_axi and self.constant(table, "external", main or bits >= EXTERNAL_BITS)


class OwnVocabularyStore(LoadedStore):
    """For packing the vocabulary of a core that exists once more.

    A release that recorded less used the oldest packers, so that is how the record is completed.
    """

    def __init__(self, record: LayoutRecord, *, uses_axi: bool) -> None:
        super().__init__(uses_axi=uses_axi)
        self.record = deepcopy(record)

    def _unrecorded_version(self, packer: Packer[..., Any]) -> int:
        return 1


class OtherVocabularyStore(OwnVocabularyStore):
    """For packing another vocabulary by a complete record. What that lacks, the core lacks."""

    def _recall(self, answers: dict[str, Any], table: str, key: str, new: Answer) -> Answer:
        if f"{table} {key}" not in answers:
            raise _lacking(table)
        return super()._recall(answers, table, key, new)


def _lacking(table: str) -> TokrtlError:
    return TokrtlError(f"it needs the table {table}, which this core does not have")
