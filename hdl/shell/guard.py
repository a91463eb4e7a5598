"""Keeps count of the documents inside a core."""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...golden.finish import BAD_ID, LIMIT_PASSED
from ..lib.streams import Queue, skid_into
from ..lib.structs import fields_of, struct
from ..tops import Packeting

MOST_DOCUMENTS = 128


def tagged(beat: data.StructLayout, tag_bits: int) -> data.StructLayout:
    return data.StructLayout({**beat.members, "tag": tag_bits})


def marked(beat: data.StructLayout, tag_bits: int) -> data.StructLayout:
    """Beside the tag of its `flow`, a beat says whether its document `is_mixed` with another's."""
    tag = data.StructLayout({"flow": tag_bits, "is_mixed": 1}) if tag_bits else 0
    return data.StructLayout({**beat.members, "tag": tag})


def with_tag(beat: data.View, tag: Value) -> data.View:
    return struct(tagged(beat.shape(), len(tag)), **fields_of(beat), tag=tag)


def without_tag(beat: data.View) -> data.View:
    shapes = {name: shape for name, shape in beat.shape().members.items() if name != "tag"}
    return struct(data.StructLayout(shapes), **{name: beat[name] for name in shapes})


class Guard(wiring.Component):
    """Carries tags past a core, and answers in its place when its tables are not `usable`.

    Every document that has not left by then ends at once, with status bit 3. `usable` may rise
    only while `empty`. A document with a beat that is marked `is_mixed` gets status bit 1.

    Members
        i: marked beats. o: tagged ones. to_core, from_core: beats. moving: the core is not pausing.
        closed: no document may start. empty: none has started that has not left.

    Timing
        One beat a clock, for up to `MOST_DOCUMENTS` inside; a clock of latency on the way out.
    """

    def __init__(
        self, i: data.StructLayout, o: data.StructLayout, *, tag_bits: int, packeting: Packeting
    ) -> None:
        self._tag_bits, self._packeting = tag_bits, packeting
        super().__init__(
            {
                "i": In(stream.Signature(marked(i, tag_bits))),
                "to_core": Out(stream.Signature(i)),
                "from_core": In(stream.Signature(o)),
                "o": Out(stream.Signature(tagged(o, tag_bits))),
                "usable": In(1, init=1),
                "moving": In(1, init=1),
                "closed": In(1),
                "empty": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o, core = self.i, skid_into(m, self.o), self.from_core
        whole = Signal(range(MOST_DOCUMENTS + 1))  # documents that are all in, and not yet out
        arriving = Signal()
        in_packet = Signal()
        more_to_come = Signal()
        mid_answer = Signal()
        admits = arriving | ~self.closed & ~whole[-1]
        m.d.comb += [
            self.to_core.valid.eq(i.valid & admits),
            self.to_core.p.eq(without_tag(i.p)),
            i.ready.eq(admits & (self.to_core.ready & self.moving | ~self.usable)),
            self.empty.eq(~arriving & (whole == 0)),
        ]
        takes = i.valid & i.ready
        asks_for_more = self._packeting.asks_for_more(i.p.user, is_first=~arriving)
        is_followed = Mux(in_packet, more_to_come, asks_for_more)
        ends = i.p.last & ~is_followed
        with m.If(takes):
            m.d.sync += [arriving.eq(~ends), in_packet.eq(~i.p.last)]
            m.d.sync += more_to_come.eq(is_followed)
        leaves = o.valid & o.ready & self._packeting.ends_answer(o.p)
        is_early, is_complete = Const(0), takes & ends
        if self._packeting.may_stop:
            has_left = Signal()  # the answer to the document that is arriving
            is_early = whole == 0
            m.d.sync += has_left.eq((has_left | leaves & is_early) & ~is_complete)
            is_complete &= ~has_left & ~(leaves & is_early)
        m.d.sync += whole.eq(whole + is_complete - (leaves & ~is_early))

        has_tag = Signal(init=1)
        is_mixed = Signal()
        if self._tag_bits:
            m.submodules.tags = tags = Queue(self._tag_bits, MOST_DOCUMENTS)
            m.d.comb += [tags.i.valid.eq(takes & ~arriving), tags.i.p.eq(i.p.tag.flow)]
            m.d.comb += [o.p.tag.eq(tags.o.p), tags.o.ready.eq(leaves)]
            mixed, mixed_so_far = self._find_mixed(m, takes, ends, is_complete)
            is_end = core.valid & self._packeting.ends_answer(core.p) | ~self.usable
            m.d.comb += has_tag.eq(tags.o.valid & (mixed.valid | is_early | ~is_end))
            m.d.comb += mixed.ready.eq(leaves)
            m.d.comb += is_mixed.eq(Mux(is_early, mixed_so_far, mixed.p) & is_end)

        m.d.comb += core.ready.eq(o.ready & has_tag)
        with m.If(self.usable):
            m.d.comb += o.valid.eq(core.valid & self.moving & has_tag)
            m.d.comb += [o.p[name].eq(value) for name, value in fields_of(core.p).items()]
            m.d.comb += o.p.user.eq(core.p.user | Mux(is_mixed, LIMIT_PASSED, 0))
        with m.Else():
            # A packet of ids that has begun may not end with an empty beat.
            keeps = mid_answer & (len(o.p.data) > 8)
            m.d.comb += [o.valid.eq((whole != 0) & has_tag), o.p.keep.eq(keeps)]
            m.d.comb += [o.p.last.eq(1), o.p.user.eq(BAD_ID)]
        with m.If(o.valid & o.ready):
            m.d.sync += mid_answer.eq(~o.p.last)
        return m

    def _find_mixed(
        self, m: Module, takes: Value, ends: Value, is_complete: Value
    ) -> tuple[stream.Interface, Signal]:
        """A stream that says of each document whether any of its beats was marked.

        And the same for what has come of the document that is arriving.
        """
        m.submodules.mixed = mixed = Queue(1, MOST_DOCUMENTS)
        was_marked = Signal()
        m.d.comb += mixed.i.p.eq(was_marked | self.i.p.tag.is_mixed)
        m.d.comb += mixed.i.valid.eq(is_complete)
        with m.If(takes):
            m.d.sync += was_marked.eq(mixed.i.p & ~ends)
        return mixed.o, was_marked
