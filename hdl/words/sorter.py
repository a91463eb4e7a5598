"""Looks words up, and sends those that miss to the lane."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..items import BYTE_BEAT, text_beat
from ..lib.beats import one_by_one
from ..lib.bits import select
from ..lib.streams import Queue, delay, new_stream, pulses, registered, skid_into
from ..lib.structs import struct
from .memory import WordMemory
from .shape import NO_BYTE, WAYS, CacheShape

MISSES = 32
COMPARED_AT_ONCE = 16
KEPT_AFTER_HIT, KEPT_AFTER_MISS = 2, 16
"""One miss in so many is kept. After a hit all are, as long as their rows have an empty entry."""
CLOCKS_A_WAY = 512
"""For so long new entries replace those of one way. A word that misses several times before it
is written then takes only one entry."""


class Sorter(wiring.Component):
    """Gives each word its turn in the answer, with its ids if it is a hit.

    Misses in a row go to the lane as one document, since each document costs the lane a clock. A
    miss that is to be kept must be a document alone. Between misses that costs two clocks, so there
    few are kept, and text that never repeats is hardly slowed.

    Parameters
        lead: the clocks from `room` to the word that it lets in.

    Members
        i: words. o: the lane's bytes. turns, places: for the `Gatherer`. question, answer: to and
        from the `WordMemory`. hit, absent, too_long: a word was so.

    Timing
        A word a clock in, and a byte a clock out.
    """

    latency = 4 + WordMemory.latency

    def __init__(self, shape: CacheShape, lead: int) -> None:
        self._shape, self._in_flight = shape, lead + self.latency + 2
        super().__init__(
            {
                "i": In(pulses(shape.word)),
                "room": Out(1),
                "o": Out(stream.Signature(BYTE_BEAT)),
                "turns": Out(stream.Signature(shape.turn)),
                "places": Out(stream.Signature(shape.place)),
                "question": Out(shape.question),
                "answer": In(shape.answer),
                **dict.fromkeys(("hit", "absent", "too_long"), Out(1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, shape = Module(), self._shape
        flags = ("ends_earlier", "has_text", "has_space", "is_alone", "plain_text")
        miss = data.StructLayout({"text": shape.text, **dict.fromkeys(flags, 1)})
        m.submodules.misses = misses = Queue(miss, MISSES)
        m.submodules.turns = turns = Queue(shape.turn, shape.turns)
        m.submodules.places = places = Queue(shape.place, shape.places)
        wiring.connect(m, turns.o, wiring.flipped(self.turns))
        wiring.connect(m, places.o, wiring.flipped(self.places))
        margin = self._in_flight
        m.d.sync += self.room.eq(
            (misses.level < MISSES - margin) & (turns.level < shape.turns - margin)
        )
        may_keep = delay(m, places.level < shape.places - 3, name="may_keep")
        self._sort(m, self._looked_up(m), may_keep, misses.i, turns.i, places.i)
        self._spell(m, misses.o)
        return m

    def _looked_up(self, m: Module) -> stream.Interface:
        """Each `word`, with its `rows`, the ways that are `empty` there, and a hit's `ids`."""
        shape, question, answer = self._shape, self.question, self.answer
        rows = Cat(shape.row_of(self.i.p, way) for way in range(WAYS))
        m.d.comb += question.rows.eq(delay(m, rows, name="rows"))
        m.d.comb += question.asks.eq(delay(m, self.i.valid & self.i.p.is_whole, name="asks"))
        word = delay(m, self.i.p, 1 + WordMemory.latency, name="asking")

        check, matches, empty = shape.check_of(word), [], []
        for entry, is_sound in zip(answer.entries, answer.is_sound, strict=True):
            differences = Signal(len(check))
            m.d.comb += differences.eq(entry.check ^ check)
            parts = range(0, len(check), COMPARED_AT_ONCE)
            agree = (~differences[low : low + COMPARED_AT_ONCE].any() for low in parts)
            is_usable = is_sound & word.is_whole & entry.ids.count.any()
            matches.append(delay(m, Cat(is_usable, *agree), name="agrees").all())
            empty.append(is_sound & ~entry.ids.count.any())
        first, second = (delay(m, entry.ids, name="ids") for entry in answer.entries)

        fields = {"word": shape.word, "rows": question.rows.shape(), "ids": shape.ids}
        layout = data.StructLayout({**fields, "is_hit": 1, "empty": WAYS})
        o = pulses(layout).create(path=["looked_up"])
        m.d.comb += [
            o.valid.eq(delay(m, self.i.valid, self.latency - 1, name="is_word", reset=True)),
            o.p.word.eq(delay(m, word, 2, name="compared")),
            o.p.rows.eq(delay(m, question.rows, WordMemory.latency + 2, name="asked")),
            o.p.ids.eq(delay(m, Mux(matches[0], first, second), name="found")),
            o.p.is_hit.eq(delay(m, Cat(matches).any(), name="is_hit")),
            o.p.empty.eq(delay(m, Cat(empty), 2, name="empty")),
        ]
        return o

    def _sort(
        self,
        m: Module,
        i: stream.Interface,
        may_keep: Value,
        misses: stream.Interface,
        turns: stream.Interface,
        places: stream.Interface,
    ) -> None:
        word, is_hit = i.p.word, i.p.is_hit
        is_open = Signal()  # the lane has a document that the next miss can join
        follows_hit = Signal()
        absent = Signal(range(KEPT_AFTER_MISS))
        clocks = Signal(range(WAYS * CLOCKS_A_WAY))
        m.d.sync += clocks.eq(clocks + 1)
        is_miss, is_absent = ~is_hit & ~word.ends, ~is_hit & word.is_whole
        is_wanted = follows_hit & (i.p.empty.any() | (absent % KEPT_AFTER_HIT == 0)) | (absent == 0)
        is_kept = Signal()
        joins = is_open & is_miss & ~is_kept
        m.d.comb += is_kept.eq(is_absent & is_wanted & may_keep)
        with m.If(i.valid):
            m.d.sync += [is_open.eq(is_miss & ~is_kept), follows_hit.eq(is_hit)]
            m.d.sync += absent.eq(absent + is_absent)

        def send(queue: stream.Interface, when: Value, **fields: Value) -> None:
            m.d.comb += queue.p.eq(delay(m, struct(queue.p.shape(), **fields), name="sorted"))
            m.d.sync += queue.valid.eq(i.valid & when)

        send(
            misses,
            is_miss | is_open,
            text=word.text,
            ends_earlier=is_open & ~joins,
            has_text=is_miss,
            has_space=joins & word.follows_space,
            is_alone=is_kept,
            plain_text=word.options.plain_text,
        )
        flags = {"is_from_lane": is_miss, "is_kept": is_kept, "ends": word.ends}
        send(turns, ~joins, ids=i.p.ids, options=word.options, **flags)
        way = Mux(i.p.empty.any(), ~i.p.empty[0], clocks[-1])
        row = select(way, list(i.p.rows))
        send(places, is_kept, way=way, row=row, check=self._shape.check_of(word))
        m.d.sync += [
            self.hit.eq(i.valid & is_hit),
            self.absent.eq(i.valid & is_absent),
            self.too_long.eq(i.valid & is_miss & ~word.is_whole & ~word.goes_on),
        ]

    def _spell(self, m: Module, i: stream.Interface) -> None:
        """A document that is open is ended by a beat with no byte."""
        beats = new_stream(text_beat(1 + self._shape.word_bytes), "missed")
        has_ended = Signal()
        ends_first = i.p.ends_earlier & ~has_ended
        keep = Cat(i.p.has_space, (byte != NO_BYTE for byte in i.p.text))
        m.d.comb += [
            beats.valid.eq(i.valid),
            beats.p.data.eq(Cat(Const(ord(" "), 8), i.p.text)),
            beats.p.keep.eq(Mux(ends_first, 0, keep)),
            beats.p.last.eq(ends_first | i.p.is_alone),
            beats.p.user.eq(i.p.plain_text),
            i.ready.eq(beats.ready & ~(ends_first & i.p.has_text)),
        ]
        with m.If(beats.valid & beats.ready):
            m.d.sync += has_ended.eq(~i.ready)
        one_by_one(m, registered(m, beats, "missed"), skid_into(m, self.o))
