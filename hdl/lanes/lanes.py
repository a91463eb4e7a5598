"""Copies of one pipeline, of which every two read the same memories."""

from dataclasses import replace
from typing import Any

from amaranth import ClockSignal, Const, Instance, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib import data, wiring

from ...golden.spec import Spec
from ..config import Build
from ..export.platform import Elaborated, Export, SharedRead
from ..items import NO_SIDEBAND, OFFSET_BITS, is_end, text_beat
from ..lib.annotate import with_fields
from ..lib.bits import next_in_turn, select
from ..lib.registers import own_register
from ..lib.streams import Queue, delay, new_stream, registered, skid_into
from ..packing.contents import LoadedContents
from ..packing.store import Store
from ..packing.words import Constants, pack_constants
from ..spans.layout import has_spans
from ..stage import Blueprint, Blueprints, Row, Stage, given, stages_of
from ..tables.ram import read_ram
from ..tables.rom import read_rom
from ..tables.words import read_constants
from .cuts import may_cut_at_spaces
from .dealer import CHUNK, Dealer
from .ends import Inbox, Outbox

LANE = "lanes_pipeline"
"""The end of the name of a lane's module."""

MOST_CHUNKS = 128
"""In the lanes at one time."""
TURNS_IN_A_QUEUE = 4
LANES_A_COPY = 2
"""A block RAM has two ports, so this many lanes read one copy of the tables."""


class Lane(Row):
    """One of several pipelines, between two queues. Its tables lie outside it."""


class Lanes(Stage):
    """Runs `stages` in each lane, and joins the results in order. It exists only as Verilog.

    Parameters
        may_cut: a document may be cut between a letter and a space. width: the bytes of a beat.
        buffer: those of each lane's queue. tallies: `stages` send few items, so they need little
        room to wait. takes_messages, has_escapes: as for the `Dealer`.

    Timing
        A byte a clock in each lane, and one item a clock out.
    """

    own_clocks = 10

    def __init__(
        self,
        stages: Blueprints,
        may_cut: Constants,
        *,
        count: int,
        width: int,
        buffer: int,
        tallies: bool,
        takes_messages: bool = False,
        has_escapes: bool = False,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self.count, self._may_cut = count, may_cut
        self._dealing = {"takes_messages": takes_messages, "has_escapes": has_escapes}
        depth = buffer // width
        self._turn = depth // TURNS_IN_A_QUEUE
        waiting = MOST_CHUNKS // 4 if tallies else buffer // TURNS_IN_A_QUEUE
        inbox, outbox = Blueprint(Inbox, width, depth), Blueprint(Outbox, waiting)
        self.lane = Lane({"inbox": inbox, **stages, "outbox": outbox}, sideband=sideband)
        self._names = list(stages)
        super().__init__(self.lane, may_cut, sideband=sideband, i=text_beat(width))

    @property
    def stages(self) -> dict[str, Stage]:
        """Those of one lane, without its queues."""
        return {name: stages_of(self.lane)[name] for name in self._names}

    def elaborate(self, platform: Export) -> Module:
        m = Module()
        m.submodules.dealer = dealer = Dealer(
            self.count, len(self.i.p.keep), self._turn, **self._dealing
        )
        m.submodules.chunks = chunks = Queue(CHUNK, MOST_CHUNKS)
        wiring.connect(m, wiring.flipped(self.i), dealer.i)
        wiring.connect(m, dealer.chunks, chunks.i)
        m.d.comb += dealer.may_cut.eq(*read_constants(m, platform, self._may_cut))
        outputs = self._add_lanes(m, platform, dealer.o)
        self._collect(m, outputs, registered(m, chunks.o, "oldest"))
        return m

    def _add_lanes(self, m: Module, platform: Export, inputs: list[Any]) -> list[Any]:
        """The lane is one Verilog module, with an instance for each input. Gives their outputs.

        That module holds no table. For each one it sends an address out, and gets a word back.
        """
        lane = replace(platform, in_lane=True).elaborate(self.lane, f"{platform.name}_{LANE}")
        outputs = [new_stream(self._item, f"lane{number}") for number in range(self.count)]
        reads = [
            _instantiate(m, platform, lane, number, inputs[number], outputs[number])
            for number in range(self.count)
        ]
        for copy, first in enumerate(range(0, self.count, LANES_A_COPY)):
            m.submodules[f"tables{copy}"] = _copy_of_tables(
                platform, reads[first : first + LANES_A_COPY]
            )
        return outputs

    def _collect(self, m: Module, outputs: list[Any], chunks: Any) -> None:
        """A chunk's end is told to `chunks` before the chunk leaves its inbox."""
        o = skid_into(m, self.o)
        if has_spans(self._sideband):
            o = _counted_from_document(m, o, chunks)
        lane = Signal(range(self.count))
        status = Signal(8)
        item = self._item(select(lane, [Value.cast(output.p) for output in outputs]))
        # Each lane is reset from a register of its own, and so a clock late.
        lanes_are_reset = delay(m, Const(1), name="lanes_are_reset", reset=True)
        valid = select(lane, [output.valid for output in outputs]) & lanes_are_reset
        m.d.comb += [output.ready.eq(o.ready & (lane == n)) for n, output in enumerate(outputs)]
        m.d.comb += [o.valid.eq(valid), o.p.eq(item)]
        with m.If(is_end(item)):
            m.d.comb += [
                o.valid.eq(valid & (chunks.p.ends_document | has_spans(self._sideband))),
                o.p.value.eq(item.value | status),
            ]
            with m.If(valid & o.ready):
                m.d.comb += chunks.ready.eq(1)
                m.d.sync += status.eq(Mux(chunks.p.ends_document, 0, o.p.value))
                with m.If(chunks.p.ends_turn):
                    m.d.sync += lane.eq(next_in_turn(lane, self.count))


def _counted_from_document(m: Module, o: Any, chunks: Any) -> Any:
    """A stream for the items of chunks, with all their ends. `o` gets those of documents."""
    i = new_stream(o.p.shape(), "in_chunk")
    marked = with_fields(m, i, is_cut=is_end(i.p) & ~chunks.p.ends_document)
    base = Signal(OFFSET_BITS)
    item, span = marked.p.item, o.p.sideband
    m.d.comb += [
        marked.ready.eq(o.ready),
        o.valid.eq(marked.valid & ~marked.p.is_cut),
        o.p.eq(item),
    ]
    m.d.comb += [span.start.eq(base + item.sideband.start), span.end.eq(base + item.sideband.end)]
    with m.If(marked.valid & marked.ready & is_end(item)):
        m.d.sync += base.eq(Mux(marked.p.is_cut, span.start, 0))
    return i


def _instantiate(
    m: Module, platform: Export, lane: Elaborated, number: int, i: Any, o: Any
) -> list[SharedRead]:
    """Adds one instance of `lane`, between the streams `i` and `o`. Gives its reads of tables."""
    inner = lane.platform
    ports = [
        ("i", "clk", ClockSignal()),
        ("i", "rst", own_register(m, platform, ResetSignal(), name=f"reset_{number}")),
        ("i", inner.reset_next.name, ResetSignal()),
        ("i", "i__payload", i.p.as_value()),
        ("i", "i__valid", i.valid),
        ("o", "i__ready", i.ready),
        ("o", "o__payload", o.p.as_value()),
        ("o", "o__valid", o.valid),
        ("i", "o__ready", o.ready),
    ]
    if platform.loaded:
        ports.append(("i", inner.write.as_value().name, platform.write.as_value()))
    reads = []
    for table, address, word in inner.shared:
        own_address = Signal.like(address, name=f"lane{number}__{table.name}_address")
        own_word = Signal.like(word, name=f"lane{number}__{table.name}_word")
        ports += [("o", address.name, own_address), ("i", word.name, own_word)]
        reads.append(SharedRead(table, own_address, own_word))
    m.submodules[f"lane{number}"] = Instance(lane.name, *ports)
    platform.instances.append(lane)
    return reads


def _copy_of_tables(platform: Export, lanes: list[list[SharedRead]]) -> Module:
    """Each table once, with a port for each of `lanes`."""
    m = Module()
    for readers in zip(*lanes, strict=True):
        table = readers[0].table
        read = read_ram if isinstance(table, LoadedContents) else read_rom
        words = read(m, platform, table, [reader.address for reader in readers])
        m.d.comb += [reader.word.eq(word) for reader, word in zip(readers, words, strict=True)]
    return m


def in_lanes(
    stages: Blueprints, spec: Spec, build: Build, store: Store, *, tallies: bool
) -> Blueprint:
    may_cut = pack_constants(store, "may_cut", [int(may_cut_at_spaces(spec))], 1)
    return Blueprint(
        Lanes,
        stages,
        may_cut,
        count=build.lanes,
        width=build.bus_bytes,
        buffer=build.lane_buffer,
        tallies=tallies,
        **given(takes_messages=spec.chat is not None, has_escapes=spec.unescapes),
    )
