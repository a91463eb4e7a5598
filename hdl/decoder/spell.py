"""From ids to the bytes of their tokens."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...golden.finish import BAD_ID
from ..bits import select
from ..items import ID_BEAT_IN
from ..primitives import contents_of
from ..sparse import dense_table
from ..store import NEAR, Store
from ..streams import Reservoir, delay, pulses
from .table import Manner, TokenTable

SPELLED = data.StructLayout({"data": 8, "is_data": 1, "in_run": 1, "ends": 1})
"""A byte, perhaps of a run of byte tokens. With no data it only ends a run, or it `ends` the
packet, and has the status in its place."""

FLAGS = ("known", "special", "is_byte", "leaves_start", "has_body")
LEADS = ("first_lead", "later_lead")


class Speller(wiring.Component):
    """Looks each id up, and reads its lead and its body from the text.

    Members
        i: beats of ids. o: bytes. room: `o` can take as many more as `latency` says.

    Timing
        One clock for each byte, for each token with none, and for the end of each packet.
    """

    def __init__(self, table: TokenTable, store: Store) -> None:
        self._table = table
        size = store.depth("decoder_text", len(table.text))
        external = NEAR * store.is_external(8 * size, main=True)
        self._text = store.table("decoder_text", table.text, width=8, depth=size, external=external)
        more = store.bits("decoder_entries", "length", max(2, *map(len, table.starts)) - 1)
        self._span = data.StructLayout({"start": self._text.key_bits, "more": more})

        count = len(table.manners)
        if store.loads:
            count = 1 << store.bits("decoder_manners", "number", max(7, count - 1))
        manners = table.manners + [Manner()] * (count - len(table.manners))
        fields = {flag: ([getattr(one, flag) for one in manners], 1) for flag in FLAGS}
        for name in LEADS:
            leads = [getattr(one, name) for one in manners]
            fields[name] = [bool(t) | self._span_of(t) << 1 for t in leads], 1 + self._span.size
        self._manners = [store.constants(f"decoder_{n}", *field) for n, field in fields.items()]

        self._entry = data.StructLayout({"body": self._span, "manner": range(count)})
        shift, width = self._entry["manner"].offset, self._entry.size
        words = [self._span_of(body) | manner << shift for manner, body in table.entries]
        self._ids = depth = store.depth("decoder_entries", len(words))
        external = NEAR * store.is_external(depth * width)
        self._entries = dense_table(
            "decoder_entries", words, store, width=width, depth=depth, external=external
        )
        self.contents = contents_of(self._entries, self._text, *self._manners)
        self.latency = self._text.latency + 1
        super().__init__(
            {"i": In(stream.Signature(ID_BEAT_IN)), "o": Out(pulses(SPELLED)), "room": In(1)}
        )

    def _span_of(self, text: bytes) -> int:
        return int(self._table.starts[text] | max(len(text) - 1, 0) << self._span["more"].offset)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # A job has up to three parts: the lead, the body, and a beat with no byte.
        job = data.StructLayout(
            {"parts": 3, "lead": self._span, "body": self._span, "in_run": 1, "ends": 1, "bad": 1}
        )
        m.submodules.jobs = jobs = Reservoir(job, self._entries.latency)
        m.d.comb += self.i.ready.eq(jobs.room)
        self._look_up(m, platform, jobs.i)
        self._read(m, jobs.o)
        return m

    def _look_up(self, m: Module, platform: Any, job: Any) -> None:
        m.submodules.entries = entries = self._entries
        beat = self.i.p
        m.d.comb += entries.request.valid.eq(self.i.valid & self.i.ready)
        m.d.comb += entries.request.p[0].eq(beat.data)
        listed = delay(m, beat.data, name="id") < self._ids
        listed = delay(m, listed, entries.latency - 1, name="listed")
        has_id, ends, wish = (
            delay(m, bit, entries.latency, name="beat")
            for bit in (beat.keep, beat.last, beat.user[0])
        )
        entry = self._entry(entries.response.p[0])

        known, special, is_byte, leaves_start, has_body, *leads = (
            select(entry.manner, field.read(m, platform)) for field in self._manners
        )
        started, keeps, at_start, was_bad = Signal(), Signal(), Signal(init=1), Signal()
        keeps_now = Mux(started, keeps, wish)
        known &= listed
        counts = has_id & known & (keeps_now | ~special)
        lead = Mux(at_start, *leads)
        is_empty = counts & ~lead[0] & ~has_body
        m.d.comb += [
            job.valid.eq(entries.response.valid & (counts | ends)),
            job.p.parts.eq(Cat(counts & lead[0], counts & has_body, ends | is_empty)),
            job.p.lead.eq(Mux(counts, lead[1:], 0)),
            job.p.body.eq(Mux(counts, entry.body, 0)),
            job.p.in_run.eq(counts & is_byte),
            job.p.ends.eq(ends),
            job.p.bad.eq(was_bad | has_id & ~known),
        ]
        with m.If(entries.response.valid):
            m.d.sync += [started.eq(~ends), keeps.eq(keeps_now), was_bad.eq(job.p.bad & ~ends)]
            m.d.sync += at_start.eq(ends | at_start & ~(counts & leaves_start))

    def _read(self, m: Module, jobs: Any) -> None:
        m.submodules.text = text = self._text
        job = jobs.p
        finished, done = Signal(3), Signal.like(job.body.more)
        left = job.parts & ~finished
        in_lead, in_body = left[0], ~left[0] & left[1]
        part_ends = Mux(in_lead, done == job.lead.more, ~in_body | (done == job.body.more))
        is_last_part = Mux(in_lead, ~left[1:].any(), ~(in_body & left[2]))
        moves = jobs.valid & self.room
        m.d.comb += jobs.ready.eq(self.room & part_ends & is_last_part)
        with m.If(moves):
            m.d.sync += done.eq(Mux(part_ends, 0, done + 1))
            with m.If(part_ends):
                m.d.sync += finished.eq(Mux(is_last_part, 0, Cat(1, in_body)))

        address = Mux(in_lead, job.lead.start, job.body.start) + done
        is_data, in_run, ends, bad = (
            delay(m, bit, self.latency, name="part")
            for bit in (in_lead | in_body, job.in_run, job.ends, job.bad)
        )
        m.d.comb += [
            text.request.valid.eq(delay(m, moves, name="asks", reset=True)),
            text.request.p[0].eq(delay(m, address, name="address")),
            self.o.valid.eq(text.response.valid),
            self.o.p.data.eq(Mux(is_data, text.response.p[0], Mux(bad, BAD_ID, 0))),
            self.o.p.is_data.eq(is_data),
            self.o.p.in_run.eq(is_data & in_run),
            self.o.p.ends.eq(~is_data & ends),
        ]
