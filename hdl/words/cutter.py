"""From beats with their cuts, to one word a clock."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import WIDEST_SLICE
from ..items import OPTIONS, cut_beat
from ..lib.beats import one_by_one
from ..lib.bits import any_below, lowest_set, select
from ..lib.streams import delay, new_stream, pulses, registered
from ..lib.structs import changed, fields_of, struct
from .shape import IN_ITS_PLACE, NO_BYTE, CacheShape


class WordCutter(wiring.Component):
    """Sends the words of each packet, and then its end. A word that is too long goes in parts.

    A word is taken from a window over the latest bytes, which ends at the word's cut. So no word
    has to be put together from several beats.

    Members
        i: beats of `width` bytes: up to `WIDEST_SLICE`, or a multiple. o: words.
        room: one may start, and then leaves `latency` clocks later.

    Timing
        A word a clock. A slice in which no word ends takes a clock too, as does a packet's end.
    """

    latency = 3

    def __init__(self, shape: CacheShape, width: int) -> None:
        self._shape, self._size = shape, min(width, WIDEST_SLICE)
        super().__init__(
            {
                "i": In(stream.Signature(cut_beat(width))),
                "room": In(1),
                "o": Out(pulses(shape.word)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        slices = self._with_marks(m, self._sliced(m))
        self._take_out(m, self._steps(m, slices))
        return m

    def _sliced(self, m: Module) -> stream.Interface:
        """Slices with no byte are left out."""
        size, beat = self._size, self.i.p
        count = len(beat.keep) // size
        layout = data.StructLayout({"data": 8 * size, "keep": size, "cuts": size})
        parts = [
            {name: beat[name].word_select(n, field.width) for name, field in layout}
            for n in range(count)
        ]

        def beats_of(slices: int, name: str) -> stream.Interface:
            fields = {"data": data.ArrayLayout(layout, slices).size, "keep": slices, "last": 1}
            return new_stream(data.StructLayout({**fields, "user": OPTIONS.size}), name)

        wide, narrow = beats_of(count, "wide"), beats_of(1, "narrow")
        m.d.comb += [
            wide.valid.eq(self.i.valid),
            self.i.ready.eq(wide.ready),
            wide.p.data.eq(Cat(struct(layout, **part) for part in parts)),
            wide.p.keep.eq(Cat((part["keep"] | part["cuts"]).any() for part in parts)),
            wide.p.last.eq(beat.last),
            wide.p.user.eq(beat.user),
        ]
        one_by_one(m, wide, narrow)
        o = new_stream(cut_beat(size), "slice")
        own = fields_of(layout(narrow.p.data))
        m.d.comb += o.p.eq(struct(o.p.shape(), **own, last=narrow.p.last, user=narrow.p.user))
        m.d.comb += [o.valid.eq(narrow.valid), narrow.ready.eq(o.ready)]
        return registered(m, o, "slices") if count > 1 else o

    def _with_marks(self, m: Module, i: stream.Interface) -> stream.Interface:
        """A word ends at each of the `marks`, which are between the `bytes` and at both ends.

        The first of them is too long if over `most_before` of its bytes were in earlier slices.
        It `has_marks`, and perhaps `has_several`.
        """
        size, longest = self._size, self._shape.word_bytes
        fields = {"bytes": data.ArrayLayout(8, size), "marks": size + 1, "drops": size + 1}
        fields |= {"most_before": range(longest + 1), "last": 1, "options": OPTIONS}
        fields |= {"has_marks": 1, "has_several": 1}
        o = new_stream(data.StructLayout(fields), "marked")
        keep = i.p.keep
        for n, kept in enumerate(keep):
            byte = i.p.data.word_select(n, 8)
            m.d.comb += o.p.bytes[n].eq(
                Mux(kept, Mux(byte == NO_BYTE, IN_ITS_PLACE, byte), NO_BYTE)
            )
        follows_byte = Cat(1, keep)
        text_ends = Cat(follows_byte[n] & ~keep[n:].any() for n in range(size + 1))
        marks = i.p.cuts | Mux(i.p.last, text_ends, 0)
        room = [Const(longest - n) for n in range(size + 1)]
        m.d.comb += [
            o.valid.eq(i.valid),
            i.ready.eq(o.ready),
            o.p.marks.eq(marks),
            o.p.has_marks.eq(i.p.cuts.any() | i.p.last),
            o.p.has_several.eq(_are_several(o.p.marks)),
            o.p.drops.eq(i.p.cuts & ~keep),
            o.p.most_before.eq(select(lowest_set(Cat(o.p.marks[:size], 1)), room)),
            o.p.last.eq(i.p.last),
            o.p.options.eq(i.p.user),
        ]
        return registered(m, o, "marked")

    def _steps(self, m: Module, i: stream.Interface) -> data.View:
        """A register that says what to take out of the window, and when to move that on.

        If it `sends`, the word has `length` places before the `end`. Its text is still to be set.
        """
        size, longest = self._size, self._shape.word_bytes
        fields = {"sends": 1, "moves_on": 1, "bytes": i.p.bytes.shape(), "word": self._shape.word}
        step = Signal(
            data.StructLayout({**fields, "end": range(size + 1), "length": range(longest + 1)})
        )
        # The word's places before this slice; or, negative, where in this slice it starts.
        before = Signal(signed(longest.bit_length() + 1))
        passed = Signal.like(i.p.marks)
        is_broken, follows_space, is_closing = Signal(), Signal(), Signal()

        marks = Signal.like(i.p.marks)
        later = Signal.like(i.p.marks)
        end = Signal(range(size + 1))
        m.d.comb += [
            marks.eq(i.p.marks & ~passed),
            later.eq(marks & any_below(marks)),
            end.eq(lowest_set(marks)),
        ]

        # Much hangs on `ready`, so these two come from registers. Any word passes place 0.
        had_two_later = Signal(reset_less=True)
        has_marks, has_later = i.p.has_marks, Mux(passed[0], had_two_later, i.p.has_several)

        def move_on() -> None:
            m.d.comb += [i.ready.eq(1), step.moves_on.eq(1)]
            m.d.sync += passed.eq(0)

        def send() -> None:
            m.d.comb += step.sends.eq(1)
            m.d.sync += follows_space.eq(0)

        m.d.comb += [step.bytes.eq(i.p.bytes), step.word.options.eq(i.p.options)]
        m.d.comb += step.word.follows_space.eq(follows_space)
        is_too_long = before > i.p.most_before
        m.d.comb += [
            step.end.eq(Mux(is_too_long, 0, end)),
            step.length.eq(Mux(is_too_long, before, before + end)),
            step.word.is_whole.eq(~is_too_long & ~is_broken & ~is_closing),
            step.word.goes_on.eq(is_too_long),
            step.word.ends.eq(is_closing),
        ]
        with m.If(i.valid & self.room):
            with m.If(is_closing):
                send()
                move_on()
                m.d.sync += [is_closing.eq(0), before.eq(0)]
            with m.Elif(is_too_long):
                send()
                m.d.sync += [is_broken.eq(1), before.eq(0)]
                with m.If(~has_marks):
                    move_on()
                    m.d.sync += before.eq(size)
            with m.Elif(has_marks):
                send()
                m.d.sync += [is_broken.eq(0), before.eq(-end), passed.eq(~later)]
                m.d.sync += had_two_later.eq(_are_several(later))
                m.d.sync += follows_space.eq((i.p.drops & marks & ~later).any())
                with m.If(~has_later & i.p.last):
                    m.d.sync += is_closing.eq(1)
                with m.Elif(~has_later):
                    move_on()
                    m.d.sync += before.eq(size - end)
            with m.Else():
                move_on()
                m.d.sync += before.eq(before + size)
        sends = delay(m, step.sends, name="sends", reset=True)
        return changed(m, delay(m, step, name="step"), sends=sends)

    def _take_out(self, m: Module, step: data.View) -> None:
        text, longest = self._shape.text, self._shape.word_bytes
        earlier = Signal(text.size, reset_less=True)
        window = Cat(earlier, step.bytes)
        with m.If(step.moves_on):
            m.d.sync += earlier.eq(window[-text.size :])
        views = [window[8 * end :][: text.size] for end in range(self._size + 1)]
        seen = text(delay(m, select(step.end, views), name="seen"))
        is_own = delay(m, Cat(step.length >= longest - n for n in range(longest)), name="is_own")
        own = Cat(Mux(is_own[n], seen[n], NO_BYTE) for n in range(longest))
        word = changed(m, delay(m, step.word, name="about"), text=own)
        m.d.comb += self.o.p.eq(delay(m, word, name="word"))
        m.d.comb += self.o.valid.eq(delay(m, step.sends, 2, name="is_word", reset=True))


def _are_several(bits: Value) -> Value:
    return (bits & any_below(bits)).any()
