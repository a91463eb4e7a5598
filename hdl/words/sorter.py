"""Looks words up, and sends those that miss to a lane."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..lib.bits import exceeds, only, select
from ..lib.streams import Queue, delay, pulses
from ..lib.structs import struct
from .memory import WordMemory
from .shape import WAYS, CacheShape

MISSES = 32
"""That may wait for each lane."""
LEAD_TO_CHANGE = 8
"""Misses in a row change lanes once their lane has so many more waiting than the other."""
COMPARED_AT_ONCE = 16
KEPT_AFTER_HIT, KEPT_AFTER_MISS = 4, 16
"""One miss in so many is kept. After a hit all are, as long as their rows have an empty entry."""
CLOCKS_A_WAY = 512
"""For so long new entries replace those of one way. A word that misses several times before it
is written then takes only one entry."""


class Sorter(wiring.Component):
    """Gives each word its turn in the answer, with its ids if it is a hit.

    Misses in a row go to a lane as one document, since each document costs the lane a clock. A
    miss that is to be kept must be a document alone. Between misses that costs two clocks, so there
    few are kept, and text that never repeats is hardly slowed.

    Parameters
        lanes: one or two. A new document goes to the one with fewer misses waiting.
        lead: the clocks from `room` to the word that it lets in.

    Members
        i: words. misses: for each lane. turns, places: for the `Gatherer`. question, answer: to and
        from the `WordMemory`. hit, absent, too_long: a word was so.

    Timing
        A word a clock.
    """

    latency = 4 + WordMemory.latency

    def __init__(self, shape: CacheShape, lanes: int, lead: int) -> None:
        self._shape, self._in_flight = shape, lead + self.latency + 2
        self._misses = [Queue(shape.miss, MISSES) for _ in range(lanes)]
        self._turns = Queue(shape.turn(lanes), shape.turns)
        self._places = Queue(shape.place, shape.places)
        super().__init__(
            {
                "i": In(pulses(shape.word)),
                "room": Out(1),
                "misses": Out(stream.Signature(shape.miss)).array(lanes),
                "turns": Out(stream.Signature(shape.turn(lanes))),
                "places": Out(stream.Signature(shape.place)),
                "question": Out(shape.question),
                "answer": In(shape.answer),
                **dict.fromkeys(("hit", "absent", "too_long"), Out(1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, margin = Module(), self._in_flight
        for lane, queue in enumerate(self._misses):
            m.submodules[f"misses{lane}"] = queue
            wiring.connect(m, queue.o, wiring.flipped(self.misses[lane]))
        m.submodules.turns, m.submodules.places = self._turns, self._places
        wiring.connect(m, self._turns.o, wiring.flipped(self.turns))
        wiring.connect(m, self._places.o, wiring.flipped(self.places))
        lanes_have_room = Cat(queue.level < MISSES - margin for queue in self._misses).all()
        m.d.sync += self.room.eq(lanes_have_room & (self._turns.level < self._shape.turns - margin))
        self._sort(m, self._looked_up(m))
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

    def _lanes(self, m: Module) -> tuple[Value, Value]:
        """Bits for the lanes: the one that has fewer misses waiting, and any that has far more."""
        if len(self._misses) == 1:
            return Const(1), Const(0)
        first, second = (queue.level for queue in self._misses)
        is_idler = delay(m, only(exceeds(first, second), 2), name="is_idler")
        leads = (first > second + LEAD_TO_CHANGE, second > first + LEAD_TO_CHANGE)
        return is_idler, delay(m, Cat(leads), name="is_busier")

    def _sort(self, m: Module, i: stream.Interface) -> None:
        shape = self._shape
        may_keep = delay(m, self._places.level < shape.places - 3, name="may_keep")
        is_idler, is_busier = self._lanes(m)
        word, is_hit = i.p.word, i.p.is_hit
        is_open = Signal(len(self._misses))  # the lane with a document that the next miss can join
        follows_hit, is_inside_word = Signal(), Signal()
        absent = Signal(range(KEPT_AFTER_MISS))
        clocks = Signal(range(WAYS * CLOCKS_A_WAY))
        m.d.sync += clocks.eq(clocks + 1)
        is_miss, is_absent = ~is_hit & ~word.ends, ~is_hit & word.is_whole
        is_wanted = follows_hit & (i.p.empty.any() | (absent % KEPT_AFTER_HIT == 0)) | (absent == 0)
        is_kept = Signal()
        m.d.comb += is_kept.eq(is_absent & is_wanted & may_keep)
        may_join = Signal.like(is_open)
        m.d.comb += may_join.eq(Mux(is_inside_word, is_open, is_open & ~is_busier))
        joins = may_join.any() & is_miss & ~is_kept
        to_lane = Mux(is_miss, Mux(joins, is_open, is_idler), 0)
        with m.If(i.valid):
            m.d.sync += [is_open.eq(Mux(is_kept, 0, to_lane)), is_inside_word.eq(word.goes_on)]
            m.d.sync += [follows_hit.eq(is_hit), absent.eq(absent + is_absent)]

        def send(queue: Queue, when: Value, **fields: Value) -> None:
            sent = struct(queue.i.p.shape(), **fields)
            m.d.comb += queue.i.p.eq(delay(m, sent, name="sorted"))
            m.d.sync += queue.i.valid.eq(i.valid & when)

        for lane, queue in enumerate(self._misses):
            send(
                queue,
                to_lane[lane] | is_open[lane],
                text=word.text,
                ends_earlier=is_open[lane] & ~joins,
                has_text=to_lane[lane],
                has_space=joins & word.follows_space,
                is_alone=is_kept,
                plain_text=word.options.plain_text,
            )
        flags = {"from_lane": Mux(is_miss, is_idler, 0), "is_kept": is_kept, "ends": word.ends}
        send(self._turns, ~joins, ids=i.p.ids, options=word.options, **flags)
        way = Mux(i.p.empty.any(), ~i.p.empty[0], clocks[-1])
        row = select(way, list(i.p.rows))
        send(self._places, is_kept, way=way, row=row, check=shape.check_of(word))
        m.d.sync += [
            self.hit.eq(i.valid & is_hit),
            self.absent.eq(i.valid & is_absent),
            self.too_long.eq(i.valid & is_miss & ~word.is_whole & ~word.goes_on),
        ]
