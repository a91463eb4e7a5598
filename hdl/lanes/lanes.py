"""Copies of one pipeline, of which every two read the same memories."""

from collections.abc import Mapping
from typing import Any

from amaranth import ClockSignal, Const, Instance, Module, Mux, ResetSignal, Signal, Value
from amaranth.hdl import Fragment
from amaranth.lib import wiring

from ..bits import next_in_turn, select
from ..items import ITEM, is_end, text_beat
from ..loaded import read_ram
from ..primitives import Export, LoadedContents, own_register, read_rom
from ..shell.options import Build
from ..stage import Row, Stage
from ..store import Store
from ..streams import Queue, delay, registered, skid_into
from .dealer import CHUNK, Dealer
from .ends import Inbox, Outbox

LANE = "lanes_pipeline"
"""The end of the name of a lane's module."""

MOST_CHUNKS = 128
"""In the lanes at one time."""
TURNS_IN_A_QUEUE = 4


class Lanes(Stage):
    """Runs `stages` in each lane, and joins the results in order. It exists only as Verilog.

    Parameters
        may_cut: a document may be cut between a letter and a space. tallies: `stages` send few
        items, so they need little room to wait.

    Timing
        A byte a clock in each lane, and one item a clock out.
    """

    def __init__(
        self,
        stages: Mapping[str, Stage],
        build: Build,
        store: Store,
        *,
        may_cut: bool,
        tallies: bool,
    ) -> None:
        self.count, self.stages, width = build.lanes, stages, build.bus_bytes
        depth = build.lane_buffer // width
        self._turn = depth // TURNS_IN_A_QUEUE
        waiting = MOST_CHUNKS // 4 if tallies else build.lane_buffer // TURNS_IN_A_QUEUE
        row = {"inbox": Inbox(width, depth), **stages, "outbox": Outbox(waiting)}
        self.lane = Row(row, i=text_beat(width))
        self._may_cut = store.constants("may_cut", [int(may_cut)], 1)
        super().__init__(self.lane, self._may_cut, i=text_beat(width))

    def elaborate(self, platform: Export) -> Module:
        m = Module()
        m.submodules.dealer = dealer = Dealer(self.count, len(self.i.p.keep), self._turn)
        m.submodules.chunks = chunks = Queue(CHUNK, MOST_CHUNKS)
        wiring.connect(m, wiring.flipped(self.i), dealer.i)
        wiring.connect(m, dealer.chunks, chunks.i)
        m.d.comb += dealer.may_cut.eq(*self._may_cut.read(m, platform))
        outputs = self._add_lanes(m, platform, dealer.o)
        self._collect(m, outputs, registered(m, chunks.o, "oldest"))
        return m

    def _add_lanes(self, m: Module, platform: Export, inputs: list[Any]) -> list[Any]:
        inner = platform.for_a_lane()
        Fragment.get(self.lane, inner)
        outputs = [self.lane.o.signature.create(path=[f"out{n}"]) for n in range(self.count)]
        links = [
            {name: Signal.like(link, name=f"{name}_{n}") for name, link in inner.links.items()}
            for n in range(self.count)
        ]
        for number, (i, o, own) in enumerate(zip(inputs, outputs, links, strict=True)):
            if "link_write" in own:
                own["link_write"] = platform.link("write", platform.write_layout)
            if "link_reset_next" in own:
                own["link_reset_next"] = ResetSignal()
            ports = {
                f"{'o' if name.endswith('_address') else 'i'}_{name}": Value.cast(link)
                for name, link in own.items()
            }
            m.submodules[f"lane{number}"] = Instance(
                f"{platform.name}_{LANE}",
                i_clk=ClockSignal(),
                i_rst=own_register(m, platform, ResetSignal(), name=f"reset_{number}"),
                i_i__payload=Value.cast(i.p),
                i_i__valid=i.valid,
                o_i__ready=i.ready,
                o_o__payload=Value.cast(o.p),
                o_o__valid=o.valid,
                i_o__ready=o.ready,
                **ports,
            )
        for start in range(0, self.count, 2):
            readers = links[start : start + 2]
            m.submodules[f"tables{start // 2}"] = tables = Module()
            for table in inner.shared or ():
                read = read_ram if isinstance(table, LoadedContents) else read_rom
                addresses = [own[f"link_{table.name}_address"] for own in readers]
                for own, word in zip(
                    readers, read(tables, platform, table, addresses), strict=True
                ):
                    m.d.comb += own[f"link_{table.name}_word"].eq(word)
        return outputs

    def _collect(self, m: Module, outputs: list[Any], chunks: Any) -> None:
        """A chunk's end is told to `chunks` before the chunk leaves its inbox."""
        o = skid_into(m, self.o)
        lane, status = Signal(range(self.count)), Signal(8)
        item = ITEM(select(lane, [Value.cast(output.p) for output in outputs]))
        # Each lane is reset from a register of its own, and so a clock late.
        lanes_are_reset = delay(m, Const(1), name="lanes_are_reset", reset=True)
        valid = select(lane, [output.valid for output in outputs]) & lanes_are_reset
        m.d.comb += [output.ready.eq(o.ready & (lane == n)) for n, output in enumerate(outputs)]
        m.d.comb += [o.valid.eq(valid), o.p.eq(item)]
        with m.If(is_end(item)):
            m.d.comb += [
                o.valid.eq(valid & chunks.p.ends_document),
                o.p.value.eq(item.value | status),
            ]
            with m.If(valid & o.ready):
                m.d.comb += chunks.ready.eq(1)
                m.d.sync += status.eq(Mux(chunks.p.ends_document, 0, o.p.value))
                with m.If(chunks.p.ends_turn):
                    m.d.sync += lane.eq(next_in_turn(lane, self.count))
