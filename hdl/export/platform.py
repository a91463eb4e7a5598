"""The platform under which a component is elaborated for Verilog."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from amaranth import EnableInserter, Module, Signal
from amaranth.hdl import Fragment
from amaranth.lib import data

from ..packing.contents import Contents, ExternalContents, LoadedContents
from ..packing.shaping import Blocks
from .gates import MemoryShape, gates_in, memories_in


def write_layout(tables: Sequence[LoadedContents]) -> data.StructLayout:
    """How the loader writes. `valid` and `table` come a clock before `row` and `data`."""
    return data.StructLayout(
        {
            "valid": 1,
            "table": range(max(2, len(tables))),
            "row": range(max([2, *(len(table.words) for table in tables)])),
            "data": max([1, *(table.width for table in tables)]),
        }
    )


class SharedRead(NamedTuple):
    """How a lane reads a table outside it: the `word` comes a clock after the `address`."""

    table: Contents
    address: Any
    word: Any


class Borrowed(NamedTuple):
    """Parts that all lanes share: what makes them for so many lanes, and a lane's links to them."""

    make: Callable[[int], Any]
    out: Any
    back: Any


class TableRead(NamedTuple):
    """How a stage reads an external table. The `question` is whether it `asks`, and a `key`."""

    question: Any
    answer: Any


def question_layout(table: ExternalContents) -> data.StructLayout:
    return data.StructLayout({"asks": 1, "key": table.key_bits})


@dataclass(frozen=True)
class Export:
    """What all modules of a folder have in common. Each is elaborated under a copy of its own.

    The copy gathers what the module needs from outside: the `roms` that it reads, and its `links`.
    Those are ports beside its streams, and the top module joins all links that have one name.
    """

    name: str
    loaded: Sequence[LoadedContents] = ()
    is_small: bool = False
    pauses: bool = False
    """The stages have a clock enable, the link `moving`."""
    has_flash: bool = False
    """What ROMs there are then go into LUTs."""
    in_lane: bool = False
    blocks: Blocks | None = None
    """Those of the part that the core is shaped for."""

    roms: list[Contents] = field(init=False, default_factory=list)
    links: dict[str, Any] = field(init=False, default_factory=dict)
    shared: list[SharedRead] = field(init=False, default_factory=list)
    borrowed: list[Borrowed] = field(init=False, default_factory=list)
    instances: list["Elaborated"] = field(init=False, default_factory=list)
    """The other modules that it holds, once for each time."""

    def elaborate(self, component: Any, module: str) -> "Elaborated":
        own = replace(self)
        paused = EnableInserter(own.moving)(component) if own.pauses else component
        return Elaborated(module, component, Fragment.get(paused, own), own)

    def _link(self, name: str, shape: Any) -> Any:
        name = f"link_{name}"
        if name not in self.links:
            self.links[name] = Signal(shape, name=name)
        return self.links[name]

    @property
    def moving(self) -> Any:
        """Low while the core waits for external memory."""
        return self._link("moving", 1)

    @property
    def write(self) -> Any:
        """The loader's writes to every table."""
        return self._link("write", write_layout(self.loaded))

    @property
    def reset_next(self) -> Any:
        """In a lane: its reset, a clock early."""
        return self._link("reset_next", 1)

    def is_logic(self, table: Contents) -> bool:
        if self.has_flash:
            return type(table) is Contents
        return self.blocks is not None and self.blocks.is_logic(table)

    @property
    def insists_on_lut_ram(self) -> bool:
        """Otherwise synthesis may choose, as it must on a part that has none."""
        return not self.is_small and (self.blocks is None or self.blocks.has_lut_ram)

    def number_of(self, contents: LoadedContents) -> int:
        return [table.name for table in self.loaded].index(contents.name)

    def external_read(self, table: ExternalContents, port: int) -> TableRead:
        name = f"{table.name}_{port}"
        question = self._link(f"{name}_key", question_layout(table))
        return TableRead(question, self._link(f"{name}_word", table.width))

    def shared_read(self, m: Module, table: Contents, address: Any) -> Any:
        read = SharedRead(
            table,
            self._link(f"{table.name}_address", table.key_bits),
            self._link(f"{table.name}_word", table.width),
        )
        self.shared.append(read)
        m.d.comb += read.address.eq(address)
        return read.word

    def borrow(self, make: Callable[[int], Any], out: Any, back: Any) -> tuple[Any, Any]:
        """In a lane: links of the layouts `out` and `back`."""
        self.borrowed.append(Borrowed(make, self._link("out", out), self._link("back", back)))
        return self.borrowed[-1][1:]

    def hungry(self) -> Any:
        """In a lane: whether it is about to run out of text."""
        return self._link("hungry", 1)

    def waits(self, stages: int) -> Any:
        """In a lane, for simulation: whether it has no text, and which stages refuse an item."""
        return self._link("waits", 1 + stages)

    def enable_port(self) -> dict[str, Any]:
        """For an `Instance` of a ROM, a RAM or a register."""
        return {"i_enable": self.moving} if self.pauses else {}


@dataclass(frozen=True, eq=False)
class Elaborated:
    """One module, ready to be converted."""

    name: str
    component: Any
    fragment: Any
    platform: Export

    def working_memories(self) -> list[MemoryShape]:
        """Every memory in it that is not a table."""
        own = memories_in(self.fragment, insists_on_lut_ram=self.platform.insists_on_lut_ram)
        inner = (shape for one in self.platform.instances for shape in one.working_memories())
        return [*own, *inner]

    def gates(self) -> Counter[str]:
        gates = gates_in(self.fragment)
        for inner, copies in Counter(self.platform.instances).items():
            gates.update({kind: bits * copies for kind, bits in inner.gates().items()})
        return gates


def is_small(platform: Any) -> bool:
    """Whether area counts for more than speed."""
    return isinstance(platform, Export) and platform.is_small


def in_lane(platform: Any) -> bool:
    """Whether this is part of a lane. Lanes fill a chip, so their wires are long."""
    return isinstance(platform, Export) and platform.in_lane


def has_flash(platform: Any) -> bool:
    """Whether each read of a table takes over a hundred clocks."""
    return isinstance(platform, Export) and platform.has_flash
