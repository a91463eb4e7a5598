"""Finds the first cut in each beat of text."""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...golden.cuts import Characters, Seam
from ..items import IN_USER, OPTIONS, cut_beat, has_more, text_beat
from ..lib.annotate import with_fields
from ..lib.bits import any_below, within
from ..lib.streams import registered, skid_from
from ..packing.seams import LETTERS, SPACE, seams_of

HISTORY = 3
"""The bytes of earlier beats that count: those of one character."""


class _Byte(NamedTuple):
    value: Value
    is_kept: Value


def _spells(characters: Characters, bytes_: Sequence[_Byte], *, backward: bool = False) -> Value:
    """Whether `bytes_` start with one of the `characters`, or `backward` end with one."""
    found = []
    for form in (form for form in characters if len(form) <= len(bytes_)):
        own = bytes_[-len(form) :] if backward else bytes_[: len(form)]
        pairs = zip(own, form, strict=True)
        found.append(Cat(byte.is_kept & within(byte.value, *ends) for byte, ends in pairs).all())
    return Cat(found).any()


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
        super().__init__(
            {
                "i": In(stream.Signature(text_beat(width))),
                "safe": In(len(self._seams)),
                "o": Out(stream.Signature(marked_layout(width, marks_words=marks_words))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i = skid_from(m, self.i)
        user, may_cut = self._options(m, i)
        bytes_ = self._with_history(m, i)
        found = [self._seams_at(bytes_[:at], bytes_[at:]) for at in range(HISTORY, len(bytes_))]
        dropping = Cat(seam.drops_space for seam in self._seams)
        safe = Signal.like(self.safe)
        m.d.comb += safe.eq(Mux(may_cut, self.safe, 0))
        cuts = Cat((seams & safe).any() for seams in found)
        drops = Cat((seams & safe & dropping).any() for seams in found)
        i = with_fields(m, i, user=user, cuts=cuts, drops=drops)
        i = registered(m, i, "found")

        marked = self.o.signature.create()
        earlier = any_below(i.p.cuts)
        m.d.comb += [
            marked.valid.eq(i.valid),
            i.ready.eq(marked.ready),
            marked.p.beat.eq(i.p.item.as_value()),
            marked.p.beat.user.eq(i.p.user),
            marked.p.before.eq(~(earlier | i.p.cuts)),
            marked.p.after.eq(earlier | i.p.cuts & ~i.p.drops),
        ]
        if self._marks_words:
            beat = marked.p.beat
            m.d.comb += [beat.cuts.eq(i.p.cuts), beat.keep.eq(i.p.item.keep & ~i.p.drops)]
        wiring.connect(m, registered(m, marked, "marked"), wiring.flipped(self.o))
        return m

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

    def _with_history(self, m: Module, i: stream.Interface) -> list[_Byte]:
        values = Signal(8 * HISTORY, reset_less=True)
        kept = Signal(HISTORY)
        all_values, all_kept = Cat(values, i.p.data), Cat(kept, i.p.keep)
        with m.If(i.valid & i.ready):
            m.d.sync += values.eq(all_values[-len(values) :])
            m.d.sync += kept.eq(Mux(i.p.last, 0, all_kept[-HISTORY:]))
        return [_Byte(all_values.word_select(n, 8), bit) for n, bit in enumerate(all_kept)]

    def _seams_at(self, left: list[_Byte], right: list[_Byte]) -> Value:
        return Cat(self._is_seam(seam, left, right) for seam in self._seams)

    def _is_seam(self, seam: Seam, left: list[_Byte], right: list[_Byte]) -> Value:
        is_seam = _spells(seam.before, left, backward=True) & _spells(seam.after, right)
        if seam.then:  # only a space has one
            is_seam &= _spells(seam.then, right[1:])
        if not self._has_escapes:
            return is_seam
        if (seam.before, seam.after) != (LETTERS, SPACE):
            return Const(0)
        earlier, letter = left[-2], left[-1].value | 0x20
        is_plain = (letter > ord("f")) & (letter != ord("u")) & (earlier.value != ord("\\"))
        return is_seam & earlier.is_kept & is_plain
