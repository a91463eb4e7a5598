"""Copies of one pipeline. Every two read the same memories, and all may share some parts."""

from functools import partial
from typing import Any

from amaranth import Cat, Const, Module, ResetSignal, Signal
from amaranth.lib import data, wiring

from ...golden.spec import Spec
from ..config import BLOCK_ROWS, MANY_LANES, Build
from ..cuts.safe import safe_seams
from ..items import BYTE_BEAT, ITEM, NO_SIDEBAND, text_beat
from ..lib.platform import Platform
from ..lib.registers import reset_after
from ..lib.streams import Queue, registered
from ..output.rows import row_width
from ..packing.seams import SAFE_SEAMS, pack_seams, pack_word_seams
from ..packing.store import Store
from ..packing.words import Constants
from ..stage import Blueprint, Blueprints, Stage, stages_of
from ..tables.words import read_constants
from ..words.memory import WordMemory
from ..words.shape import EVENTS, LEAST_ID_BITS, CacheShape
from .dealer import Dealer
from .ends import Inbox, Outbox, Relay, RowOutbox
from .front import Front
from .instances import Ends, add_fronts, add_lanes
from .join import Join
from .lane import Lane
from .oldest import Oldest, oldest_behind_fronts, oldest_input

MOST_CHUNKS, CHUNKS_A_LANE = 128, 64
"""In a few lanes at one time, and in each of many."""
TURNS_IN_A_QUEUE, LONGEST_TURN, LONGEST_CACHED_TURN = 4, 512, 1024
DOCUMENT_RESERVE = 8
"""Where lanes hold whole documents, one is hungry with less than this part of its queue left."""


class Lanes(Stage):
    """Runs `stages` in each lane, and joins the results in order. It exists only as Verilog.

    Parameters
        seams: where a document may be cut. width: the bytes of a beat. buffer: those of each lane's
        queue. tallies: `stages` send few items, so they need little room to wait. takes_messages,
        has_escapes: as for the `Dealer`. id_bits: of the ids in rows, if `sideband` is theirs.
        holds_documents: each lane has room for the ids of all that its queue can hold.
        cached_words: the entries of a cache of words. With that, there may be just one lane.
        lanes_a_front: so many lanes then share each `Front`, and with it their queues.

    Timing
        A byte a clock in each lane, or a word that is in the cache.
        One item a clock out, which may be a row.
    """

    own_clocks = 12

    def __init__(
        self,
        stages: Blueprints,
        seams: Constants,
        *,
        count: int,
        width: int,
        buffer: int,
        tallies: bool,
        takes_messages: bool = False,
        has_escapes: bool = False,
        id_bits: int = 0,
        holds_documents: bool = False,
        cached_words: int = 0,
        lanes_a_front: int = 1,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self.count, self._seams = count, seams
        self._queues = queues = count // lanes_a_front
        skips = queues >= MANY_LANES
        self._dealing = {
            "takes_messages": takes_messages,
            "has_escapes": has_escapes,
            "skips": skips,
            "marks_words": bool(cached_words),
        }
        depth = buffer // width
        longest_turn = LONGEST_CACHED_TURN if cached_words else LONGEST_TURN
        self._turn = min(depth // TURNS_IN_A_QUEUE, longest_turn // width)
        self._chunks = CHUNKS_A_LANE * queues if skips else MOST_CHUNKS
        waiting = buffer if holds_documents else buffer // TURNS_IN_A_QUEUE
        if tallies:
            waiting = 2 * CHUNKS_A_LANE if skips else MOST_CHUNKS // 4
        # A lane needs enough text to last while the dealer serves another.
        low = max(1, depth // DOCUMENT_RESERVE if holds_documents else self._turn // 2)
        queue = (width, depth, low if skips else 0)
        rows = max(min(waiting, BLOCK_ROWS), waiting // row_width(sideband))
        self.cache = CacheShape(cached_words, max(id_bits, LEAST_ID_BITS)) if cached_words else None
        self._front, inner = None, NO_SIDEBAND
        if self.cache:
            self._front = Front(self.cache, lanes_a_front, *queue, rows=rows, sideband=sideband)
            self.own_clocks += Front.latency
            inbox, outbox = Blueprint(Relay, BYTE_BEAT), Blueprint(Relay, ITEM)
        elif row_width(sideband) > 1:
            inbox, outbox = Blueprint(Inbox, *queue), Blueprint(RowOutbox, rows, sideband, id_bits)
        else:
            inbox, outbox, inner = Blueprint(Inbox, *queue), Blueprint(Outbox, waiting), sideband
        self.lane = Lane({"inbox": inbox, **stages, "outbox": outbox}, sideband=inner)
        self._names = list(stages)
        super().__init__(self.lane, seams, sideband=sideband, i=text_beat(width))

    @property
    def stages(self) -> dict[str, Stage]:
        """Those of one lane, without its queues."""
        return {name: stages_of(self.lane)[name] for name in self._names}

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        m.submodules.dealer = dealer = Dealer(
            self._queues, len(self.i.p.keep), self._turn, **self._dealing
        )
        m.submodules.chunks = chunks = Queue(dealer.chunks.p.shape(), self._chunks)
        wiring.connect(m, wiring.flipped(self.i), dealer.i)
        wiring.connect(m, registered(m, dealer.chunks, "newest"), chunks.i)
        m.d.comb += dealer.safe.eq(*read_constants(m, platform, self._seams))
        m.submodules.join = join = Join(self._queues, self._item)
        wiring.connect(m, registered(m, chunks.o, "oldest"), join.chunks)
        wiring.connect(m, join.o, wiring.flipped(self.o))

        to_dealer: list[Ends] = [{"link_hungry": ("o", own)} for own in dealer.hungry]
        if self._front:
            lanes, shared = add_lanes(m, platform, self.lane, [{}] * self.count)
            queues = add_fronts(m, platform, self._front, to_dealer)
            self._add_cache(m, queues, lanes)
        else:
            queues, shared = add_lanes(m, platform, self.lane, to_dealer)
        for dealt, queue, joined in zip(dealer.o, queues, join.i, strict=True):
            wiring.connect(m, dealt, queue.i)
            wiring.connect(m, queue.o, joined)
        if shared:
            oldest = self._oldest(m, platform, join, queues)
            m.d.comb += [shared.oldest.eq(oldest.holds), shared.leaves.eq(oldest.leaves)]
        return m

    def _add_cache(
        self, m: Module, fronts: list[wiring.PureInterface], lanes: list[wiring.PureInterface]
    ) -> None:
        assert self.cache
        m.submodules.words = memory = WordMemory(self.cache, len(fronts))
        for number, front in enumerate(fronts):
            m.d.comb += [
                memory.questions[number].eq(front.question),
                front.answer.eq(memory.answers[number]),
                memory.offers[number].eq(front.offer),
            ]
        for number, lane in enumerate(lanes):
            front_number, own = divmod(number, len(lanes) // len(fronts))
            front = fronts[front_number]
            wiring.connect(m, front.misses[own], lane.i)
            wiring.connect(m, lane.o, front.items[own])
            # For `tokrtl stalls`. A front's words count once, with its first lane.
            events = Cat(Const(0, len(EVENTS)) if own else front.events[:-1], front.events[-1])
            m.d.comb += Signal.like(front.events, name=f"lane{number}_events").eq(events)

    def _oldest(
        self, m: Module, platform: Platform, join: Join, queues: list[wiring.PureInterface]
    ) -> Oldest:
        if not self._front:
            return oldest_input(join)
        counts = Module()
        m.submodules.unread = reset_after(m, platform, counts, "unread", ResetSignal())
        return oldest_behind_fronts(counts, join, [one.progress for one in queues], self._chunks)


def in_lanes(
    stages: Blueprints, spec: Spec, build: Build, store: Store, *, tallies: bool
) -> Blueprint:
    has_rows = build.sends_rows and not tallies
    id_bits = store.bits("rows", "id", spec.highest_id()) if has_rows or build.word_cache else 0
    pack = pack_word_seams if build.word_cache else pack_seams
    cache: dict[str, Any] = {}  # what is not given is no part of the core's id
    if build.word_cache:
        cache = {"cached_words": build.word_cache, "lanes_a_front": build.lanes_a_front}
    return Blueprint(
        Lanes,
        stages,
        pack(store, SAFE_SEAMS, partial(safe_seams, spec)),
        count=build.lanes,
        width=build.bus_bytes,
        buffer=build.lane_bytes,
        tallies=tallies,
        takes_messages=spec.chat is not None,
        has_escapes=spec.unescapes,
        id_bits=id_bits,
        holds_documents=build.lanes_hold_documents,
        **cache,
    )
