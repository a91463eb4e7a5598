"""The longest token, again and again, with one table and one look-up at a time."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data

from ..items import NO_SIDEBAND, Kind, is_text
from ..lib.memory import Ram
from ..lib.streams import delay, skid_into
from ..lib.structs import changed
from ..packing.greedy import LETTER_BITS, WalkedTrie
from ..spans.layout import has_spans, joined
from ..stage import Stage
from ..tables.double_array import DoubleArray
from ..tables.words import read_constants


class TrieWalker(Stage):
    """Walks down the trie until it fails, sends the last token on the way, and starts behind that.

    Items wait in a ring, since the symbols after that token are walked again.

    Timing
        A step takes three clocks more than its table. There is one for each symbol, one that fails
        for each token, and one for each symbol that is walked again.
    """

    own_clocks = 20

    def __init__(self, trie: WalkedTrie, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        self._trie, self._nodes = trie, DoubleArray(trie.nodes)
        super().__init__(trie, sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        depth = 1 << (self._trie.longest + 1).bit_length()
        ring = Ram(m, "ring", self._item, depth)
        # The next token starts at `head`. The walk has come to `next_at`.
        head, next_at, tail = (Signal(range(depth), name=n) for n in ("head", "next_at", "tail"))
        m.d.comb += i.ready.eq((tail + 1)[: len(tail)] != head)
        ring.write(tail, i.p, i.valid & i.ready)
        with m.If(i.valid & i.ready):
            m.d.sync += tail.eq(tail + 1)

        reads, asks = Signal(), Signal()
        item = ring.read(next_at, reads)
        is_walking = Signal()
        [root] = read_constants(m, platform, self._trie.root)
        base = Signal(self._nodes.base_bits, reset_less=True)
        letter = Signal(LETTER_BITS)  # it is 0 between look-ups, and 0 is never read for
        m.d.sync += letter.eq(Mux(asks, item.value[:8] + 1, 0))
        found = self._nodes.find(m, base, letter)
        has_answer = delay(m, asks, self._nodes.latency + 1, name="has_answer", reset=True)

        best = Signal(self._item, reset_less=True)
        best_end = Signal.like(head, reset_less=True)
        with m.FSM():
            with m.State("read"):
                m.d.comb += reads.eq(next_at != tail)
                with m.If(reads):
                    m.next = "ask"
            with m.State("ask"):
                with m.If(is_walking & (item.first | ~is_text(item))):
                    m.next = "send"
                with m.Elif(~is_text(item)):
                    m.d.sync += [best.eq(item), best_end.eq(next_at + 1)]
                    m.next = "send"
                with m.Else():
                    m.d.comb += asks.eq(1)
                    m.d.sync += next_at.eq(next_at + 1)
                    with m.If(~is_walking):
                        token = changed(m, item, kind=Kind.ID, first=0, origin=0)
                        m.d.sync += [is_walking.eq(1), base.eq(root), best.eq(token)]
                    m.next = "wait"
            with m.State("wait"), m.If(has_answer):
                m.d.sync += base.eq(found.entry.base)
                with m.If(found.exists & found.entry.ends):
                    m.d.sync += [best.value.eq(found.entry.id), best_end.eq(next_at)]
                    if has_spans(self._sideband):
                        m.d.sync += best.sideband.eq(joined(best.sideband, item.sideband))
                with m.If(found.exists & found.entry.base.any()):
                    m.next = "read"
                with m.Else():
                    m.next = "send"
            with m.State("send"):
                m.d.comb += o.valid.eq(1)
                with m.If(o.ready):
                    m.d.sync += [head.eq(best_end), next_at.eq(best_end), is_walking.eq(0)]
                    m.next = "read"
        m.d.comb += o.p.eq(best)
        return m
