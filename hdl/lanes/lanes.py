"""Copies of one pipeline. Every two read the same memories, and all may share some parts."""

from functools import partial
from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data, wiring

from ...golden.spec import Spec
from ..config import BLOCK_ROWS, MANY_LANES, Build
from ..cuts.safe import safe_seams
from ..items import NO_SIDEBAND, text_beat
from ..lib.platform import Platform
from ..lib.streams import Queue, registered
from ..output.rows import row_width
from ..packing.seams import SAFE_SEAMS, pack_seams, pack_word_seams
from ..packing.store import Store
from ..packing.words import Constants
from ..stage import Blueprint, Blueprints, Stage, stages_of
from ..tables.words import read_constants
from ..words.memory import WordMemory
from ..words.shape import LEAST_ID_BITS, CacheShape
from .cached_ends import WordInbox, WordOutbox
from .dealer import Dealer
from .ends import Inbox, Outbox, RowOutbox
from .instances import Ends, add_lanes, add_only_lane
from .join import Join
from .lane import CachedLane, Lane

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
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self.count, self._seams = count, seams
        skips = count >= MANY_LANES
        self._dealing = {
            "takes_messages": takes_messages,
            "has_escapes": has_escapes,
            "skips": skips,
            "marks_words": bool(cached_words),
        }
        depth = buffer // width
        longest_turn = LONGEST_CACHED_TURN if cached_words else LONGEST_TURN
        self._turn = min(depth // TURNS_IN_A_QUEUE, longest_turn // width)
        self._chunks = MOST_CHUNKS if count < MANY_LANES else CHUNKS_A_LANE * count
        waiting = buffer if holds_documents else buffer // TURNS_IN_A_QUEUE
        if tallies:
            waiting = MOST_CHUNKS // 4 if count < MANY_LANES else 2 * CHUNKS_A_LANE
        # A lane needs enough text to last while the dealer serves another.
        low = max(1, depth // DOCUMENT_RESERVE if holds_documents else self._turn // 2)
        queue = (width, depth, low if skips else 0)
        rows = max(min(waiting, BLOCK_ROWS), waiting // row_width(sideband))
        self.cache = CacheShape(cached_words, max(id_bits, LEAST_ID_BITS)) if cached_words else None
        self.lane: Lane
        if cache := self.cache:
            inbox = Blueprint(WordInbox, cache, *queue)
            outbox = Blueprint(WordOutbox, cache, rows, sideband)
            self.lane = CachedLane({"inbox": inbox, **stages, "outbox": outbox}, cache)
        else:
            inbox, outbox, inner = Blueprint(Inbox, *queue), Blueprint(Outbox, waiting), sideband
            if row_width(sideband) > 1:
                outbox, inner = Blueprint(RowOutbox, rows, sideband, id_bits), NO_SIDEBAND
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
            self.count, len(self.i.p.keep), self._turn, **self._dealing
        )
        m.submodules.chunks = chunks = Queue(dealer.chunks.p.shape(), self._chunks)
        wiring.connect(m, wiring.flipped(self.i), dealer.i)
        wiring.connect(m, registered(m, dealer.chunks, "newest"), chunks.i)
        m.d.comb += dealer.safe.eq(*read_constants(m, platform, self._seams))
        m.submodules.join = join = Join(self.count, self._item)
        wiring.connect(m, registered(m, chunks.o, "oldest"), join.chunks)
        wiring.connect(m, join.o, wiring.flipped(self.o))
        cache_ends = self._add_cache(m)
        if self.count == 1:
            add_only_lane(m, self.lane, dealer, join, *cache_ends)
        else:
            add_lanes(m, platform, self.lane, dealer, join, cache_ends)
        return m

    def _add_cache(self, m: Module) -> list[Ends]:
        """For each lane, the other ends of its links to the cache, if there is one."""
        if not isinstance(lane := self.lane, CachedLane) or self.cache is None:
            return [{} for _ in range(self.count)]
        m.submodules.words = memory = WordMemory(self.cache, self.count)
        events = [Signal.like(lane.events, name=f"events{n}") for n in range(self.count)]
        for n, own in enumerate(events):  # for `tokrtl stalls`
            m.d.comb += Signal.like(own, name=f"lane{n}_events").eq(own)
        return [
            {
                "link_question": ("o", memory.questions[n]),
                "link_answer": ("i", memory.answers[n]),
                "link_offer": ("o", memory.offers[n]),
                "link_events": ("o", events[n]),
            }
            for n in range(self.count)
        ]


def in_lanes(
    stages: Blueprints, spec: Spec, build: Build, store: Store, *, tallies: bool
) -> Blueprint:
    has_rows = build.sends_rows and not tallies
    id_bits = store.bits("rows", "id", spec.highest_id()) if has_rows or build.word_cache else 0
    pack = pack_word_seams if build.word_cache else pack_seams
    # What is not given is no part of the core's id.
    cache: dict[str, Any] = {"cached_words": build.word_cache} if build.word_cache else {}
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
