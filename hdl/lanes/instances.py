"""Puts lanes between the dealer and the join, with the tables and the parts that they share."""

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
from .dealer import Dealer
from .join import Join
from .lane import Lane

LANE = "lanes_pipeline"
"""The end of the name of a lane's module."""

WAITS = "waits"
"""The end of the name of the signal that says what a lane waits for."""

LANES_A_COPY = 2
"""A block RAM has two ports, so this many lanes read one copy of the tables."""


Ends = dict[str, tuple[str, ValueLike]]
"""By the name of a lane's link: whether it goes in ("i") or out ("o"), and its other end."""


def add_only_lane(m: Module, lane: Lane, dealer: Dealer, join: Join, ends: Ends) -> None:
    """It has its tables inside it, so they may be of any kind."""
    m.submodules.lane0 = lane
    wiring.connect(m, dealer.o[0], lane.i)
    wiring.connect(m, lane.o, join.i[0])
    ends = ends | {"link_waits": ("o", Signal(len(lane.waits) + 2, name=f"lane0_{WAITS}"))}
    for link in map(Value.cast, lane.links):
        direction, end = ends[link.name]
        m.d.comb += link.eq(end) if direction == "i" else end.eq(link)


def add_lanes(
    m: Module, platform: Platform, each: Lane, dealer: Dealer, join: Join, cache_ends: list[Ends]
) -> None:
    """The lane is one Verilog module, with an instance for each input.

    That module holds no table. For each one it sends an address out, and gets a word back.
    """
    lane = elaborate(each, f"{platform.name}_{LANE}", replace(platform, in_lane=True))
    shared = _add_shared(m, platform, lane, join) if lane.parts(Borrowed) else None
    reads = [
        _instantiate(m, platform, lane, number, dealer, join, shared, ends)
        for number, ends in enumerate(cache_ends)
    ]
    for copy, first in enumerate(range(0, len(join.i), LANES_A_COPY)):
        m.submodules[f"tables{copy}"] = _copy_of_tables(
            platform, reads[first : first + LANES_A_COPY]
        )


class _Read(NamedTuple):
    """One lane's end of a `SharedRead`."""

    table: Contents
    address: Signal
    word: Signal


def _add_shared(m: Module, platform: Platform, lane: Elaborated, join: Join) -> wiring.Component:
    """What the lanes borrow. It is reset with them, a clock late."""
    [borrowed] = lane.parts(Borrowed)
    shared = borrowed.make(len(join.i))
    m.submodules.shared = reset_after(m, platform, shared, "shared", ResetSignal())
    m.d.comb += [shared.oldest.eq(join.oldest), shared.leaves.eq(join.leaves)]
    return shared


def _instantiate(
    m: Module,
    platform: Platform,
    lane: Elaborated,
    number: int,
    dealer: Dealer,
    join: Join,
    shared: wiring.Component | None,
    cache_ends: Ends,
) -> list[_Read]:
    """Adds one instance of `lane`, between the dealer and the join. Gives its reads of tables."""
    i, o = dealer.o[number], join.i[number]
    ports = [
        ("i", "clk", ClockSignal()),
        ("i", "rst", own_register(m, platform, ResetSignal(), name=f"reset_{number}")),
        ("i", "i__payload", i.p.as_value()),
        ("i", "i__valid", i.valid),
        ("o", "i__ready", i.ready),
        ("o", "o__payload", o.p.as_value()),
        ("o", "o__valid", o.valid),
        ("i", "o__ready", o.ready),
    ]
    # For `tokrtl stalls`: the lane's own bits, and then those of what it borrows.
    waits = Signal(len(lane.links["link_waits"]) + 2, name=f"lane{number}_{WAITS}")
    m.d.comb += waits[-2:].eq(shared.waits[number] if shared else 0)
    ends = cache_ends | {
        "link_reset_next": ("i", ResetSignal()),
        "link_hungry": ("o", dealer.hungry[number]),
        "link_waits": ("o", waits[:-2]),
    }
    if shared:
        ends |= {"link_out": ("o", shared.outs[number]), "link_back": ("i", shared.backs[number])}
    if platform.write is not None:
        ends["link_write"] = ("i", linked(m, platform.write))
    reads = []
    for read in lane.parts(SharedRead):
        address = Signal.like(read.address, name=f"lane{number}__{read.table.name}_address")
        word = Signal.like(read.word, name=f"lane{number}__{read.table.name}_word")
        ends |= {read.address.name: ("o", address), read.word.name: ("i", word)}
        reads.append(_Read(read.table, address, word))
    for name in lane.links:
        direction, value = ends[name]
        ports.append((direction, name, Value.cast(value)))
    m.submodules[f"lane{number}"] = Copy(lane, *ports)
    return reads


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
    lanes = stage.inner_modules
    reads = lanes[0].parts(SharedRead) if lanes else []
    return {read.table.name: -(-len(lanes) // LANES_A_COPY) for read in reads}
