"""The parts around lanes, each between one stream in and one out."""

from amaranth import Module, Signal
from amaranth.lib import data, wiring

from tokrtl.hdl.items import ID_BEAT, ITEM, NO_SIDEBAND, Kind, cut_beat, id_beat, text_beat
from tokrtl.hdl.lanes.dealer import Dealer
from tokrtl.hdl.lanes.ends import RowOutbox
from tokrtl.hdl.lanes.front import Front
from tokrtl.hdl.lanes.join import Join
from tokrtl.hdl.lib.streams import Queue
from tokrtl.hdl.output.packets import Packets
from tokrtl.hdl.output.rows import row_sideband
from tokrtl.hdl.stage import Stage, connect_in_a_row
from tokrtl.hdl.tables.arbiter import Arbiter
from tokrtl.hdl.text.utf8 import Utf8Decoder
from tokrtl.hdl.words.memory import WordMemory
from tokrtl.hdl.words.shape import CacheShape


class Dealt(Stage):
    """The dealer and the join, around two lanes that only tell where their chunks end."""

    def __init__(self, skips=False):
        self._skips = skips
        super().__init__(sideband=NO_SIDEBAND, i=text_beat(2), o=ID_BEAT)

    def elaborate(self, platform):
        m = Module()
        m.submodules.dealer = dealer = Dealer(
            2, 2, 1, takes_messages=False, has_escapes=False, skips=self._skips
        )
        m.submodules.chunks = chunks = Queue(dealer.chunks.p.shape(), 4)
        m.submodules.join = join = Join(2, ITEM)
        m.d.comb += dealer.safe.eq(1)
        wiring.connect(m, wiring.flipped(self.i), dealer.i)
        wiring.connect(m, dealer.chunks, chunks.i)
        wiring.connect(m, chunks.o, join.chunks)
        for number, beats in enumerate(dealer.o):
            m.submodules[f"lane{number}"] = lane = Queue(ITEM, 2)
            m.d.comb += [lane.i.valid.eq(beats.valid), beats.ready.eq(lane.i.ready)]
            m.d.comb += [lane.i.p.kind.eq(Kind.ID), dealer.hungry[number].eq(lane.level == 0)]
            with m.If(beats.p.last):
                m.d.comb += lane.i.p.kind.eq(Kind.END)
            wiring.connect(m, lane.o, join.i[number])
        o = connect_in_a_row(m, join.o, {"packets": Packets(after_template=False)})
        wiring.connect(m, o, wiring.flipped(self.o))
        return m


class Arbitrated(Stage):
    """An item passes when the arbiter lets it, against two rivals that always ask for bank 0.

    If two are ever served by one bank, or an item finds no room, nothing passes any more.
    """

    def __init__(self):
        super().__init__(sideband=NO_SIDEBAND)

    def elaborate(self, platform):
        m = Module()
        layout = data.StructLayout({"bank": 1, "item": self.i.p.shape()})
        m.submodules.arbiter = arbiter = Arbiter(layout, 3)
        m.submodules.passed = passed = Queue(self.i.p.shape(), 4)
        (own, *rivals), (served, *others) = arbiter.i, arbiter.o
        has_failed = Signal()
        may_ask = (passed.level < 2) & ~has_failed
        m.d.comb += [
            own.valid.eq(self.i.valid & may_ask),
            own.p.bank.eq(self.i.p.value),
            own.p.item.eq(self.i.p),
            self.i.ready.eq(own.ready & may_ask),
            *(rival.valid.eq(1) for rival in rivals),
            passed.i.valid.eq(served.valid),
            passed.i.p.eq(served.p.item),
        ]
        at_bank_0 = sum(one.valid & (one.p.bank == 0) for one in (served, *others))
        with m.If((at_bank_0 > 1) | served.valid & ~passed.i.ready):
            m.d.sync += has_failed.eq(1)
        wiring.connect(m, passed.o, wiring.flipped(self.o))
        return m


class InRows(Stage):
    """From a lane's ids to wide beats."""

    def __init__(self):
        super().__init__(sideband=NO_SIDEBAND, o=id_beat(offsets=False, ids=2))

    def elaborate(self, platform):
        m, rows = Module(), row_sideband(2)
        stages = {
            "outbox": RowOutbox(2, rows, 4),
            "packets": Packets(after_template=False, sideband=rows),
        }
        o = connect_in_a_row(m, wiring.flipped(self.i), stages)
        wiring.connect(m, o, wiring.flipped(self.o))
        return m


class TinyCache(CacheShape):
    word_bytes, word_ids, turns = 2, 2, 16


class Cached(Stage):
    """A cache around lanes that send each character as an id."""

    def __init__(self, lanes=1):
        self._lanes = lanes
        super().__init__(sideband=NO_SIDEBAND, i=cut_beat(2), o=ID_BEAT)

    def elaborate(self, platform):
        m, shape = Module(), TinyCache(entries=4, id_bits=7)
        front = Front(shape, self._lanes, 2, 2, 0, rows=2, sideband=NO_SIDEBAND)
        for number in range(self._lanes):
            items = connect_in_a_row(m, front.misses[number], {f"lane{number}": Utf8Decoder()})
            wiring.connect(m, items, front.items[number])
        m.submodules.memory = memory = WordMemory(shape, 1)
        m.d.comb += [
            memory.questions[0].eq(front.question),
            front.answer.eq(memory.answers[0]),
            memory.offers[0].eq(front.offer),
        ]
        row = {"front": front, "packets": Packets(after_template=False)}
        wiring.connect(m, connect_in_a_row(m, wiring.flipped(self.i), row), wiring.flipped(self.o))
        return m
