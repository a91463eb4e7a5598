"""From ids to the bytes of their tokens."""

from types import SimpleNamespace

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...golden.decoding import Prompt
from ...golden.finish import BAD_ID, STOPPED
from ..items import ID_BEAT_IN
from ..lib.bits import select
from ..lib.streams import Reservoir, delay, pulses
from ..lib.structs import struct
from ..packing.decoder import PackedTexts
from ..packing.words import Constants
from ..tables.sparse import sparse_table
from ..tables.words import read_constants, word_table

SPELLED = data.StructLayout({"data": 8, "is_data": 1, "in_run": 1, "ends": 1})
"""A byte, perhaps of a run of byte tokens. With no data it only ends a run, or it `ends` the
packet, and has the status in its place."""


class Speller(wiring.Component):
    """Looks each id up, and reads its lead and its body from the text.

    Parameters
        returns_to_start: each token says anew whether the next one counts as the first.
        restarts: each token with a body does.
        stop_ids: any of them ends the packet out, and the rest of the packet in is dropped.
        prompt: the ids between which a packet's start is skipped, if special tokens are.

    Members
        i: beats of ids. o: bytes. room: `o` can take as many more as `latency` says.

    Timing
        One clock for each byte, for each token with none, and for the end of each packet.
    """

    def __init__(
        self,
        texts: PackedTexts,
        *,
        returns_to_start: bool,
        stop_ids: Constants | None,
        prompt: Prompt | None = None,
        restarts: bool = False,
    ) -> None:
        self._restarts = restarts
        self._stop_ids, self._prompt = stop_ids, prompt
        self._texts, self._returns_to_start = texts, returns_to_start
        self._entries, self._text = sparse_table(texts.entries), word_table(texts.text)
        self._span = data.StructLayout(
            {name: texts.entry[name].width for name in ("start", "more")}
        )
        self.latency = self._text.latency + 1
        self.entry_latency = self._entries.latency
        super().__init__(
            {"i": In(stream.Signature(ID_BEAT_IN)), "o": Out(pulses(SPELLED)), "room": In(1)}
        )

    def _span_of(self, part: data.View) -> data.View:
        return struct(self._span, start=part.start, more=part.more)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # A job has up to three parts: the lead, the body, and a beat with no byte.
        job = data.StructLayout(
            {
                "parts": 3,
                "lead": self._span,
                "body": self._span,
                "in_run": 1,
                "ends": 1,
                "bad": 1,
                "stops": int(self._stop_ids is not None),
            }
        )
        m.submodules.jobs = jobs = Reservoir(job, self._entries.latency)
        m.d.comb += self.i.ready.eq(jobs.room)
        self._look_up(m, platform, jobs.i)
        self._read(m, jobs.o)
        return m

    def _look_up(self, m: Module, platform: object, job: stream.Interface) -> None:
        m.submodules.entries = entries = self._entries
        beat = self.i.p
        m.d.comb += entries.request.valid.eq(self.i.valid & self.i.ready)
        m.d.comb += entries.request.p[0].eq(beat.data)
        listed = delay(m, beat.data, name="id") < self._texts.ids
        listed = delay(m, listed, entries.latency - 1, name="listed")
        has_id, ends, wish = (
            delay(m, bit, entries.latency, name="beat")
            for bit in (beat.keep, beat.last, beat.user[0])
        )
        is_valid = entries.response.valid
        if self._stop_ids:
            ids = read_constants(m, platform, self._stop_ids)
            is_stop = beat.keep & Cat(beat.data == id_ for id_ in ids).any()
            stops = delay(m, is_stop, entries.latency, name="stops")
            has_stopped = Signal()
            with m.If(is_valid):
                m.d.sync += has_stopped.eq((has_stopped | stops) & ~ends)
            is_valid, has_id, ends = is_valid & ~has_stopped, has_id & ~stops, ends | stops
            m.d.comb += job.p.stops.eq(stops)
        entry = self._texts.entry(entries.response.p[0])

        manner = SimpleNamespace(
            **{
                field: select(entry.manner, read_constants(m, platform, values))
                for field, values in self._texts.manners.items()
            }
        )
        started = Signal()
        keeps = Signal()
        at_start = Signal(init=1)
        was_bad = Signal()
        keeps_now = Mux(started, keeps, wish)
        known = manner.known & listed
        counts = has_id & known & (keeps_now | ~manner.special)
        if self._prompt:
            counts &= keeps_now | ~self._is_in_prompt(m, self._prompt, is_valid, has_id, ends)
        lead = self._texts.lead(Mux(at_start, manner.first_lead, manner.later_lead))
        is_empty = counts & ~lead.present & ~manner.has_body
        m.d.comb += [
            job.valid.eq(is_valid & (counts | ends)),
            job.p.parts.eq(Cat(counts & lead.present, counts & manner.has_body, ends | is_empty)),
            job.p.lead.eq(Mux(counts, self._span_of(lead), 0)),
            job.p.body.eq(Mux(counts, self._span_of(entry), 0)),
            job.p.in_run.eq(counts & manner.is_byte),
            job.p.ends.eq(ends),
            job.p.bad.eq(was_bad | has_id & ~known),
        ]
        with m.If(is_valid):
            m.d.sync += [started.eq(~ends), keeps.eq(keeps_now), was_bad.eq(job.p.bad & ~ends)]
            may_start = at_start | counts if self._returns_to_start else at_start
            if self._restarts:
                may_start |= counts & manner.has_body
            m.d.sync += at_start.eq(ends | may_start & ~(counts & manner.leaves_start))

    def _is_in_prompt(
        self, m: Module, prompt: Prompt, is_valid: Value, has_id: Value, ends: Value
    ) -> Value:
        """For the beat whose entry has just been read."""
        opens, closes = (
            delay(m, self.i.p.data == id_, self._entries.latency, name="prompt") for id_ in prompt
        )
        has_had_id = Signal()
        was_inside = Signal()
        is_inside = Mux(has_had_id, was_inside, opens) & ~closes
        with m.If(is_valid & ends):
            m.d.sync += has_had_id.eq(0)
        with m.Elif(is_valid & has_id):
            m.d.sync += [has_had_id.eq(1), was_inside.eq(is_inside)]
        return is_inside

    def _read(self, m: Module, jobs: stream.Interface) -> None:
        m.submodules.text = text = self._text
        job = jobs.p
        finished = Signal(3)
        done = Signal.like(job.body.more)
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
        is_data, in_run, ends, bad, stops = (
            delay(m, bit, self.latency, name="part")
            for bit in (in_lead | in_body, job.in_run, job.ends, job.bad, job.stops.any())
        )
        status = Mux(bad, BAD_ID, 0) | Mux(stops, STOPPED, 0)
        m.d.comb += [
            text.request.valid.eq(delay(m, moves, name="asks", reset=True)),
            text.request.p[0].eq(delay(m, address, name="address")),
            self.o.valid.eq(text.response.valid),
            self.o.p.data.eq(Mux(is_data, text.response.p[0], status)),
            self.o.p.is_data.eq(is_data),
            self.o.p.in_run.eq(is_data & in_run),
            self.o.p.ends.eq(~is_data & ends),
        ]
