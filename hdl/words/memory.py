"""The entries of a cache, for all fronts."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..lib.streams import delay
from ..lib.structs import changed
from ..tables.ram import SharedRam
from .shape import WAYS, CacheShape

READERS_A_COPY = 2
LEAST_SWEEP_BITS = 5
"""A sweep lasts longer than any offer from before the reset can be on its way."""


class WordMemory(wiring.Component):
    """Has a copy for every two fronts. What one of them offers goes to all copies.

    A question never waits. An offer is written in a clock in which a copy has a port free, and is
    passed over if another is still waiting for that. So a front is never held up here.

    A reset starts a *sweep*, which empties a row a clock. Until that is done no answer is sound.
    It goes on during a long reset, such as that while an image is loaded.

    Members
        questions, answers, offers: each front's.

    Timing
        An answer comes `latency` clocks after its question.
    """

    latency = 3

    def __init__(self, shape: CacheShape, fronts: int) -> None:
        self._shape = shape
        super().__init__(
            {
                "questions": In(shape.question).array(fronts),
                "answers": Out(shape.answer).array(fronts),
                "offers": In(shape.offer).array(fronts),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sweep = self._sweep(m)
        offer = _one_of(m, list(self.offers))
        for first in range(0, len(self.offers), READERS_A_COPY):
            own = slice(first, first + READERS_A_COPY)
            m.submodules[f"copy{first // READERS_A_COPY}"] = self._copy(
                list(self.questions)[own], list(self.answers)[own], offer, sweep
            )
        return m

    def _sweep(self, m: Module) -> Signal:
        """The row that is to be emptied, and above it a bit that is set once all are."""
        sweep = Signal(max(self._shape.row_bits, LEAST_SWEEP_BITS) + 1, reset_less=True)
        is_reset = Signal(init=1)
        m.d.sync += is_reset.eq(0)
        was_reset = delay(m, is_reset, name="was_reset")
        with m.If(is_reset & ~was_reset):
            m.d.sync += sweep.eq(0)
        with m.Elif(~sweep[-1]):
            m.d.sync += sweep.eq(sweep + 1)
        return sweep

    def _copy(
        self,
        questions: Sequence[data.View],
        answers: Sequence[data.View],
        offer: data.View,
        sweep: Signal,
    ) -> Module:
        m, shape = Module(), self._shape
        is_clean = sweep[-1]
        waiting = Signal(shape.offer, reset_less=True)
        is_waiting = Signal()
        # A stored entry says only whether it is full. If not, its last value is its count.
        is_full, last_value = Signal(reset_less=True), waiting.ids.values[-1]
        is_taken = questions[1].asks & is_clean if len(questions) > 1 else Const(0)
        m.d.sync += is_waiting.eq(is_clean & Mux(is_waiting, is_taken, offer.valid))
        with m.If(~is_waiting):
            m.d.sync += [waiting.eq(offer), is_full.eq(offer.ids.count == shape.word_ids)]
            with m.If(offer.ids.count != shape.word_ids):
                m.d.sync += last_value.eq(offer.ids.count)
        with m.If(~is_clean):
            m.d.sync += [is_full.eq(0), last_value.eq(0)]
        entry = Cat(waiting.place.check, waiting.ids.values, is_full)

        for way in range(WAYS):
            is_due = is_waiting & ~is_taken & (waiting.place.way == way)
            writes = delay(m, is_due | ~is_clean, name=f"writes{way}")
            row = Mux(is_clean, waiting.place.row, sweep[: shape.row_bits])
            row = delay(m, Mux(is_taken, questions[-1].rows[way], row), name=f"second_row{way}")
            first_row = delay(m, questions[0].rows[way], name=f"first_row{way}")
            addresses = [first_row, row][: len(questions)]
            m.submodules[f"way{way}"] = ram = SharedRam((writes, row, entry), addresses)

            was_clean = delay(m, is_clean, name="was_clean")
            are_sound: list[Value] = [was_clean & ~(writes & (first_row == row)), was_clean]
            for answer, word, is_sound in zip(answers, ram.words, are_sound, strict=False):
                stored, ids = delay(m, word, name=f"entry{way}"), answer.entries[way].ids
                m.d.comb += Cat(answer.entries[way].check, ids.values).eq(stored[:-1])
                count = stored[-1 - shape.id_bits :][: len(ids.count)]
                m.d.comb += ids.count.eq(Mux(stored[-1], shape.word_ids, count))
                m.d.comb += answer.is_sound[way].eq(delay(m, is_sound, 2, name=f"is_sound{way}"))
        return m


def _one_of(m: Module, offers: list[data.View]) -> data.View:
    """Through a tree of registers. Where two meet, one is lost."""
    if len(offers) == 1:
        return offers[0]
    half = len(offers) // 2
    left, right = _one_of(m, offers[:half]), _one_of(m, offers[half:])
    chosen = delay(m, left.shape()(Mux(left.valid, left, right)), name="chosen")
    return changed(m, chosen, valid=delay(m, left.valid | right.valid, name="offers", reset=True))
