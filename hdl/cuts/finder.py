"""Finds the first cut in each beat of text."""

from functools import reduce
from itertools import chain
from operator import and_

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...golden.cuts import Characters, Seam
from ..items import IN_USER, OPTIONS, cut_beat, has_more, text_beat
from ..lib.annotate import with_fields
from ..lib.bits import any_below, any_of
from ..lib.streams import new_stream, registered, skid_from
from ..lib.structs import changed
from ..packing.seams import LETTERS, SPACE, seams_of
from .sides import Places, Side

NO_BACKSLASH = ((0x00, 0x5B), (0x5D, 0xFF))
PLAIN_LETTERS: Characters = tuple(
    (earlier, (ord(low), ord(high)))
    for earlier in NO_BACKSLASH
    for low, high in ("GT", "VZ", "gt", "vz")
)
"""Those that cannot be part of an escape of JSON, each with the byte before it."""


def marked_layout(width: int, *, marks_words: bool = False) -> data.StructLayout:
    """A `beat`, and masks of its bytes `before` its first cut and `after` it.

    With no cut, all are before. A space that the cut drops is in neither.
    """
    beat = cut_beat(width) if marks_words else text_beat(width)
    return data.StructLayout({"beat": beat, "before": width, "after": width})


class CutFinder(wiring.Component):
    """Marks each beat's first cut, and puts a packet's options on all of its beats.

    What follows a cut must be in the same beat. What comes before it may be in earlier ones.

    Parameters
        takes_messages: a conversation is never cut.
        has_escapes: cuts follow only a letter that cannot be part of an escape of JSON.
        marks_words: it knows the finer seams of a cache, and each beat says where all its cuts are.

    Members
        i: beats. safe: a bit for each seam that it knows. o: beats in `marked_layout`.

    Timing
        A beat a clock, three clocks late.
    """

    def __init__(
        self, width: int, *, takes_messages: bool, has_escapes: bool, marks_words: bool = False
    ) -> None:
        self._takes_messages, self._has_escapes = takes_messages, has_escapes
        self._marks_words, self._seams = marks_words, seams_of(has_word_cache=marks_words)
        self._sides = list(dict.fromkeys(chain.from_iterable(map(self._sides_of, self._seams))))
        super().__init__(
            {
                "i": In(stream.Signature(text_beat(width))),
                "safe": In(len(self._seams)),
                "o": Out(stream.Signature(marked_layout(width, marks_words=marks_words))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i = self._with_cuts(m, self._with_sides(m, skid_from(m, self.i)))
        marked = self.o.signature.create()
        earlier = any_below(i.p.cuts)
        m.d.comb += [
            marked.valid.eq(i.valid),
            i.ready.eq(marked.ready),
            marked.p.beat.eq(i.p.item.as_value()),
            marked.p.before.eq(~(earlier | i.p.cuts)),
            marked.p.after.eq(earlier | i.p.cuts & ~i.p.drops),
        ]
        if self._marks_words:
            beat = marked.p.beat
            m.d.comb += [beat.cuts.eq(i.p.cuts), beat.keep.eq(i.p.item.keep & ~i.p.drops)]
        wiring.connect(m, registered(m, marked, "marked"), wiring.flipped(self.o))
        return m

    def _with_sides(self, m: Module, i: stream.Interface) -> stream.Interface:
        """It has `masks`, one for each side that any seam has."""
        user, may_cut = self._options(m, i)
        masks = Cat(map(Places(m, i).beside, self._sides))
        return with_fields(m, i, user=user, may_cut=may_cut, masks=masks)

    def _with_cuts(self, m: Module, i: stream.Interface) -> stream.Interface:
        """It has the masks of its `cuts`, and of those at which it `drops` a space."""
        width, safe = len(self.i.p.keep), Signal.like(self.safe)
        masks = {side: i.p.masks.word_select(n, width) for n, side in enumerate(self._sides)}
        found = Signal(data.ArrayLayout(width, len(self._seams)))
        m.d.comb += safe.eq(Mux(i.p.may_cut, self.safe, 0))
        for number, seam in enumerate(self._seams):
            has_all_sides = reduce(and_, (masks[side] for side in self._sides_of(seam)))
            m.d.comb += found[number].eq(Mux(safe[number], has_all_sides, 0))
        drops = any_of([found[n] for n, seam in enumerate(self._seams) if seam.drops_space])

        beats = new_stream(self.i.p.shape(), "with_options")
        m.d.comb += [beats.valid.eq(i.valid), i.ready.eq(beats.ready)]
        m.d.comb += beats.p.eq(changed(m, i.p.item, user=i.p.user))
        return with_fields(m, beats, cuts=any_of(list(found)), drops=drops)

    def _options(self, m: Module, i: stream.Interface) -> tuple[Value, Value]:
        """Those of the packet's first beat, and whether the packet may be cut."""
        used = IN_USER["spare"].offset if self._takes_messages else OPTIONS.size
        started = Signal()
        options = Signal(used, reset_less=True)
        user = Signal(IN_USER.size)
        m.d.comb += user.eq(Mux(started, options, i.p.user[:used]))
        with m.If(i.valid & i.ready):
            m.d.sync += [started.eq(~i.p.last), options.eq(user)]
        if not self._takes_messages:
            return user, Const(1)
        follows_message = Signal()
        with m.If(i.valid & i.ready & i.p.last):
            m.d.sync += follows_message.eq(has_more(user))
        return user, ~follows_message & (IN_USER(user).header.role == 0)

    def _sides_of(self, seam: Seam) -> list[Side]:
        """What must all stand beside a place, for a cut there."""
        before = seam.before
        if self._has_escapes:
            before = PLAIN_LETTERS if (seam.before, seam.after) == (LETTERS, SPACE) else ()
        # Only a space has something that must follow it.
        then = [Side(seam.then, starts_at=1)] if seam.then else []
        return [Side(before, starts_at=None), Side(seam.after, starts_at=0), *then]
