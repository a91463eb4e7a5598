"""The AXI4 read master: it fetches an image, and then the words of the tables that stay there."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from ..lib.bits import lowest_set, select
from ..lib.streams import Queue, delay, pulses
from ..lib.structs import struct
from ..packing.contents import ExternalContents
from ..packing.image import BURST_BYTES, ImageLayout, entry_bytes
from ..tables.outside import question_layout
from .loader import IMAGE_WORD
from .ports import EPOCH_BITS, axi_reads

IN_FLIGHT = 64
MOST_BEATS = 16
"""In a burst, as AXI3 allows."""
INCREMENTING, NORMAL_BUFFERABLE = 0b01, 0b0011


class Client(wiring.Component):
    """The queues of one port of an external table.

    Members
        question: whether the core `asks`, and a `key`. answer: its word, after `latency` clocks of
        `moving`. can_move: no answer will be late in the next clock. keys, words: to and from
        memory.
    """

    def __init__(self, table: ExternalContents) -> None:
        self.table = table
        super().__init__(
            {
                "question": In(question_layout(table)),
                "answer": Out(table.width),
                "moving": In(1),
                "can_move": Out(1),
                "keys": Out(stream.Signature(table.key_bits)),
                "words": In(pulses(table.width)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        depth = 1 << self.table.latency.bit_length()
        m.submodules.keys = keys = Queue(self.table.key_bits, depth)
        m.submodules.words = words = SyncFIFO(width=self.table.width, depth=depth)
        wiring.connect(m, keys.o, wiring.flipped(self.keys))
        due = Signal(self.table.latency - 1)
        answer = Signal.like(self.answer, reset_less=True)
        m.d.comb += [
            keys.i.valid.eq(self.question.asks & self.moving),
            keys.i.p.eq(self.question.key),
            words.w_en.eq(self.words.valid),
            words.w_data.eq(self.words.p),
            words.r_en.eq(due[-1] & self.moving),
            self.answer.eq(answer),
        ]
        with m.If(self.moving):
            m.d.sync += due.eq(Cat(self.question.asks, due))
        with m.If(words.r_en):
            m.d.sync += answer.eq(words.r_data)
        will_have = Mux(words.r_en, words.level[1:].any(), words.level.any())
        m.d.comb += self.can_move.eq(will_have | ~Mux(self.moving, due[-2], due[-1]))
        return m


class Reader(wiring.Component):
    """Reads for the loader and for `clients`, with one id, so that answers keep their order.

    Each reset changes the id, and what memory still sends for an earlier one is dropped.

    Members
        load: the address of an image, which no reset forgets. words: that image.
        spoil: a load begins, or memory has answered with an error. busy: it is not over.
        usable: the tables are; until then the clients are reset. moving: the core's clock enable.
        bus: to memory.

    Timing
        One read a clock, with up to `IN_FLIGHT` of them unanswered. On a bus of 32 bits, a word
        of more is a burst of two beats.
    """

    def __init__(self, layout: ImageLayout, clients: Sequence[Client], width: int) -> None:
        self._layout, self._clients, self._beat_bytes = layout, clients, width // 8
        self._burst_bytes = min(BURST_BYTES, MOST_BEATS * self._beat_bytes)
        super().__init__(
            {
                "load": In(stream.Signature(64)),
                "words": Out(pulses(IMAGE_WORD)),
                "spoil": Out(1),
                "busy": Out(1),
                "usable": In(1),
                "moving": Out(1),
                "bus": Out(axi_reads(width)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size, ar, r = self._layout.size, self.bus.ar, self.bus.r
        base = Signal(64, reset_less=True)
        beat_bytes, burst_bytes = self._beat_bytes, self._burst_bytes
        low = (beat_bytes - 1).bit_length()
        wanted = Signal(
            data.StructLayout({"valid": 1, "offset": range(size), "more": range(MOST_BEATS)})
        )
        epoch = Signal(EPOCH_BITS, reset_less=True)
        advances = ar.ready | ~ar.valid
        with m.If(advances):
            read = delay(m, wanted, name="read", reset=True)
            # No reset touches these registers: a read that is offered stays until it is taken.
            is_offered = delay(m, read.valid, name="is_offered")
            id_ = delay(m, epoch, name="id")
            address = delay(m, ((base[low:] + read.offset[low:]) << low)[:64], name="address")
            more = delay(m, read.more, name="more")
        m.d.comb += [
            ar.valid.eq(is_offered),
            ar.p.id.eq(id_),
            ar.p.addr.eq(address),
            ar.p.len.eq(more),
            ar.p.size.eq(low),
            ar.p.burst.eq(INCREMENTING),
            ar.p.cache.eq(NORMAL_BUFFERABLE),
        ]

        is_fresh = Signal(init=1)
        m.d.sync += is_fresh.eq(0)
        m.d.sync += epoch.eq(epoch + (is_fresh & ~delay(m, is_fresh, name="was_fresh")))
        arrives = r.valid & r.ready & (r.p.id == epoch) & ~is_fresh
        is_error = r.p.resp[1]
        with m.If(arrives):
            beat = delay(m, r.p.data, name="beat")
            whole, is_last = beat, Const(1)
            if beat_bytes == 4:
                is_last, was_last = delay(m, r.p.last, name="is_last"), Signal(init=1)
                m.d.sync += was_last.eq(r.p.last)
                is_second = delay(m, ~was_last, name="is_second")
                whole = Mux(is_second, Cat(delay(m, beat, name="beat_before"), beat), beat)
        failed = Signal()
        fetching = Signal()
        arrived = delay(m, arrives, name="arrived", reset=True)
        unanswered = self._serve(m, wanted, advances, arrived & ~fetching & is_last, whole, failed)
        with m.If(arrives & is_error):
            m.d.sync += failed.eq(1)

        # A beat of the image may be several words, and `r` rests while those go by.
        to_ask = Signal(range(size // burst_bytes + 1))
        to_come = Signal(range(size // beat_bytes + 1))
        word = Signal(range(beat_bytes // 4))
        has_word = arrived & fetching | (word != 0)
        m.d.sync += word.eq(word + has_word)
        m.d.comb += [
            r.ready.eq(~has_word | (word == beat_bytes // 4 - 1)),
            self.words.valid.eq(has_word & ~failed),
            self.words.p.data.eq(beat.word_select(word, 32)),
            self.spoil.eq(failed | self.load.valid & self.load.ready),
        ]
        with m.FSM() as fsm:
            with m.State("Serve"):
                m.d.comb += self.load.ready.eq(1)
                m.d.sync += failed.eq(failed & self.usable | arrives & is_error)
                with m.If(self.load.valid):
                    m.d.sync += base.eq(self.load.p)
                    m.next = "Drain"
            with m.State("Drain"):
                with m.If(~self.usable & ~unanswered):
                    m.d.sync += [failed.eq(0), to_ask.eq(0), to_come.eq(size // beat_bytes)]
                    with m.If(base % BURST_BYTES == 0):
                        m.next = "Fetch"
                    with m.Else():
                        m.next = "Serve"
            with m.State("Fetch"):
                m.d.comb += [fetching.eq(1), wanted.more.eq(burst_bytes // beat_bytes - 1)]
                m.d.comb += wanted.valid.eq(to_ask != size // burst_bytes)
                m.d.comb += wanted.offset.eq(to_ask << (burst_bytes - 1).bit_length())
                m.d.sync += [to_ask.eq(to_ask + (wanted.valid & advances))]
                m.d.sync += to_come.eq(to_come - arrived)
                with m.If(to_come == 0):
                    m.next = "Serve"
        m.d.comb += self.busy.eq(~fsm.ongoing("Serve"))
        return m

    def _serve(
        self,
        m: Module,
        wanted: data.View,
        advances: Value,
        answered: Value,
        beat: Value,
        failed: Signal,
    ) -> Value:
        """Reads for the first client that has a key. Gives whether any read is unanswered."""
        clients = self._clients
        note = data.StructLayout(
            {"client": range(max(2, len(clients))), "byte": range(self._beat_bytes)}
        )
        m.submodules.notes = notes = SyncFIFO(width=note.size, depth=IN_FLIGHT)
        asking = Cat(client.keys.valid for client in clients)
        chosen = Signal(note["client"].shape)
        sizes = [entry_bytes(client.table) for client in clients]
        offsets = [
            self._layout.offsets[client.table.name]
            + (client.keys.p << (entry_bytes(client.table) - 1).bit_length())
            for client in clients
        ]
        m.d.comb += [
            chosen.eq(lowest_set(asking)),
            wanted.valid.eq(asking.any() & notes.w_rdy & self.usable),
            wanted.offset.eq(select(chosen, offsets)),
            wanted.more.eq(select(chosen, [Const(entry > self._beat_bytes) for entry in sizes])),
            notes.w_en.eq(asking.any() & notes.w_rdy & self.usable & advances),
            notes.w_data.eq(struct(note, client=chosen, byte=wanted.offset)),
            notes.r_en.eq(answered),
        ]
        oldest = note(notes.r_data)
        word = delay(m, beat >> 8 * oldest.byte, name="word")
        for number, client in enumerate(clients):
            m.submodules[f"client_{number}"] = ResetInserter(~self.usable)(client)
            delivers = answered & (oldest.client == number) & ~failed
            m.d.comb += [
                client.keys.ready.eq(notes.w_en & (chosen == number)),
                client.words.valid.eq(delay(m, delivers, name="delivers", reset=True)),
                client.words.p.eq(word),
                client.moving.eq(self.moving),
            ]
        m.d.sync += self.moving.eq(Cat(client.can_move for client in clients).all())
        return notes.r_rdy
