"""Makes the instances of a lane, with the tables and the parts that they share."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from amaranth import ClockSignal, Module, ResetSignal, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import wiring

from ..lib.links import Borrowed, Copy, Elaborated, elaborate, linked
from ..lib.platform import Platform
from ..lib.registers import own_register, reset_after
from ..packing.contents import Contents, LoadedContents
from ..tables.outside import SharedRead
from ..tables.ram import read_ram
from ..tables.rom import read_rom
from .front import Front
from .lane import Lane

LANE, FRONT = "lanes_pipeline", "lanes_front"
"""The ends of the names of their modules."""

WAITS = "waits"
"""The end of the name of the signal that says what a lane waits for."""

LANES_A_COPY = 2
"""A block RAM has two ports, so this many lanes read one copy of the tables."""


Ends = dict[str, tuple[str, ValueLike]]
"""By the name of a link: whether it goes in ("i") or out ("o"), and its other end."""


class Instances(NamedTuple):
    """Each of the `lanes` has the members of a `Lane`. `shared` is what they borrow, if any."""

    lanes: list[wiring.PureInterface]
    shared: wiring.Component | None


class _Read(NamedTuple):
    """One lane's end of a `SharedRead`."""

    table: Contents
    address: Signal
    word: Signal


def add_fronts(
    m: Module, platform: Platform, each: Front, own_ends: list[Ends]
) -> list[wiring.PureInterface]:
    """One for each of `own_ends`."""
    if len(own_ends) == 1:
        m.submodules.front0 = each
        return [each]
    front = elaborate(each, f"{platform.name}_{FRONT}", replace(platform, in_lane=True))
    return [_add_copy(m, front, f"front{n}", ends) for n, ends in enumerate(own_ends)]


def add_lanes(m: Module, platform: Platform, each: Lane, own_ends: list[Ends]) -> Instances:
    """One for each of `own_ends`.

    Several are instances of one Verilog module, which holds no table. For each table it sends an
    address out, and gets a word back. An only lane has its tables inside it, so they may be of any
    kind.
    """
    # For `tokrtl stalls`: a lane's own bits, and then those of what it borrows.
    waits = [Signal(len(each.waits) + 2, name=f"lane{n}_{WAITS}") for n in range(len(own_ends))]
    if len(own_ends) == 1:
        m.submodules.lane0 = each
        m.d.comb += waits[0].eq(each.waits)
        return Instances([each], None)

    lane = elaborate(each, f"{platform.name}_{LANE}", replace(platform, in_lane=True))
    shared = _add_shared(m, platform, lane, len(own_ends)) if lane.parts(Borrowed) else None
    lanes, reads = [], []
    for number, own_waits in enumerate(waits):
        m.d.comb += own_waits[-2:].eq(shared.waits[number] if shared else 0)
        ends = own_ends[number] | {"link_waits": ("o", own_waits[:-2])}
        if shared:
            ends["link_out"] = ("o", shared.outs[number])
            ends["link_back"] = ("i", shared.backs[number])
        if platform.write is not None:
            ends["link_write"] = ("i", linked(m, platform.write))
        reads.append(_reads_of(lane, f"lane{number}", ends))
        lanes.append(_add_copy(m, lane, f"lane{number}", ends))
    for copy, first in enumerate(range(0, len(lanes), LANES_A_COPY)):
        m.submodules[f"tables{copy}"] = _copy_of_tables(
            platform, reads[first : first + LANES_A_COPY]
        )
    return Instances(lanes, shared)


def _add_shared(m: Module, platform: Platform, lane: Elaborated, count: int) -> wiring.Component:
    """What the lanes borrow. It is reset with them, a clock late."""
    [borrowed] = lane.parts(Borrowed)
    shared = borrowed.make(count)
    m.submodules.shared = reset_after(m, platform, shared, "shared", ResetSignal())
    return shared


def _reads_of(lane: Elaborated, name: str, ends: Ends) -> list[_Read]:
    """The reads of tables by the instance `name`. It adds their links to the `ends`."""
    reads = []
    for read in lane.parts(SharedRead):
        address = Signal.like(read.address, name=f"{name}__{read.table.name}_address")
        word = Signal.like(read.word, name=f"{name}__{read.table.name}_word")
        ends |= {read.address.name: ("o", address), read.word.name: ("i", word)}
        reads.append(_Read(read.table, address, word))
    return reads


def _add_copy(m: Module, module: Elaborated, name: str, ends: Ends) -> wiring.PureInterface:
    """Adds an instance, which is reset a clock late. Gives the signals at its members."""
    signature = module.component.signature
    members = signature.create(path=[name])
    reset = own_register(m, module.platform, ResetSignal(), name=f"{name}_reset")
    ports = [("i", "clk", ClockSignal()), ("i", "rst", reset)]
    for path, member, value in signature.flatten(members):
        direction = "i" if member.flow == wiring.In else "o"
        ports.append((direction, "__".join(map(str, path)), Value.cast(value)))
    ends = ends | {"link_reset_next": ("i", ResetSignal())}
    for link in module.links:
        direction, value = ends[link]
        ports.append((direction, link, Value.cast(value)))
    m.submodules[name] = Copy(module, *ports)
    return members


def _copy_of_tables(platform: Platform, lanes: list[list[_Read]]) -> Module:
    """Each table once, with a port for each of `lanes`."""
    m = Module()
    for readers in zip(*lanes, strict=True):
        table = readers[0].table
        addresses = [reader.address for reader in readers]
        if isinstance(table, LoadedContents):
            words = read_ram(m, platform, table, addresses)
        else:
            words = read_rom(m, platform, table, addresses)
        m.d.comb += [reader.word.eq(word) for reader, word in zip(readers, words, strict=True)]
    return m


def table_copies(stage: Elaborated) -> dict[str, int]:
    """By their names. Every two lanes have their own of what they read without an arbiter."""
    return {
        read.table.name: -(-count // LANES_A_COPY)
        for module, count in Counter(stage.inner_modules).items()
        for read in module.parts(SharedRead)
    }
