"""The spine of every position, in one clock, from the tokens that end there.

A position's *spine* is the tokens that end there at some time while the text up to it is merged;
`long.spines` builds it one entry after another. Here all entries are decided at once, since none
depends on another of the same position:

    A token is on the spine if its left part is on the spine where its right part starts, and the
    next entry there grows only after this token needs that left part.

The longest entry is the last token of the text so far.
"""

from typing import Any, NamedTuple

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ....lib.bits import any_of, exceeds
from ....lib.history import History, stepped
from ....lib.registers import own_register
from ....lib.structs import resized, struct
from ....packing.by_length import Splits, longest_waits
from ....packing.steady import usual_moment

STEPS = 4


class _Candidate(NamedTuple):
    """The token of one length. `has_split` says, for each split, that it was found and has that."""

    has_split: dict[int, Any]
    grows: Any
    needs: Any
    code: Any


class Spine(wiring.Component):
    """Gives, for each symbol, the token that would end its piece there.

    Parameters
        fields: for each length the widths of `found`, `split`, `code`, `grows` and `needs`. Where
        the last two are 0, the moments are the code above `place_bits` ones.

    Members
        steps_next: there is a step in the next clock. of_length_N: the token that ends at that
        step's symbol, if one was `found`; for length 1 the symbol. last: the `code` and `length` of
        the answer for the symbol that came `STEPS` before. Both are 0 for a step with no symbol.

    Timing
        A step a clock, whatever the text.
    """

    def __init__(
        self, splits: Splits, fields: dict[int, dict[str, int]], *, code_bits: int, place_bits: int
    ) -> None:
        self._splits, self._place_bits = splits, place_bits
        self._lengths = [1, *splits]
        last = data.StructLayout({"code": code_bits, "length": range(max(self._lengths) + 1)})
        tokens = {n: data.StructLayout(widths) for n, widths in fields.items()}
        super().__init__(
            {
                "steps_next": In(1),
                **{f"of_length_{n}": In(layout) for n, layout in tokens.items()},
                "last": Out(last),
            }
        )

    def of_length(self, length: int) -> Any:
        return getattr(self, f"of_length_{length}")

    def elaborate(self, platform: Any) -> Module:
        """Each symbol is in turn *next*, *now* being decided, and *decided*."""
        m = Module()
        step = {
            n: own_register(m, platform, self.steps_next, name=f"step_{n}") for n in self._lengths
        }
        next_ = {n: self._candidate(n) for n in self._lengths}
        now = {n: self._later(m, step[n], next_[n], f"now_{n}") for n in self._lengths}
        decided = {n: self._later(m, step[n], now[n], f"decided_{n}") for n in self._lengths}
        on_spine = {n: Signal(name=f"on_spine_{n}", reset_less=True) for n in self._lengths}
        limits = {n: self._limit(m, step[n], n, decided, on_spine) for n in self._lengths}

        is_symbol = stepped(m, step[1], self.of_length(1).found, name="is_symbol")
        with m.If(step[1]):
            m.d.sync += on_spine[1].eq(is_symbol)
        for n, splits in self._splits.items():
            # The longer its right part, the earlier is all known that a token depends on.
            forms = []
            if 1 in splits:
                rivals = {s: now[s] for s in self._lengths if n - 1 in now[s].has_split}
                is_beaten = self._is_beaten(m, step[n], next_[n], n - 1, rivals, on_spine)
                forms.append(now[n].has_split[1] & on_spine[n - 1] & ~is_beaten)
            if 2 in splits:
                forms.append(now[n].has_split[2] & exceeds(limits[n - 2][0], now[n].needs))
            if far := [split for split in splits if split > 2]:
                chosen = any_of([Mux(next_[n].has_split[b], limits[n - b][b - 3], 0) for b in far])
                limit = stepped(m, step[n], chosen, name=f"left_limit_{n}")
                forms.append(exceeds(limit, now[n].needs))
            with m.If(step[n]):
                m.d.sync += on_spine[n].eq(any_of(forms))

        lasts = []
        for n in self._lengths:
            code = stepped(m, step[n], decided[n].code, name=f"code_{n}")
            is_last = limits[n][0][-1]
            lasts.append(Mux(is_last, struct(self.last.shape(), code=code, length=n), 0))
        m.d.comb += self.last.eq(stepped(m, step[1], any_of(lasts), name="last"))
        return m

    def _candidate(self, length: int) -> _Candidate:
        token = self.of_length(length)
        splits = enumerate(self._splits.get(length, ()))
        usual = self._usual(token.code)
        return _Candidate(
            has_split={split: token.found & (token.split == place) for place, split in splits},
            grows=token.grows if len(token.grows) else usual,
            needs=token.needs if len(token.needs) else usual,
            code=token.code,
        )

    def _usual(self, code: Any) -> Any:
        return usual_moment(code, self._place_bits)[: len(code) + self._place_bits]

    def _later(self, m: Module, step: Any, token: _Candidate, name: str) -> _Candidate:
        """Moments that follow from the code get no registers of their own."""
        has_split = stepped(m, step, Cat(token.has_split.values()), name=f"{name}_has_split")
        code = stepped(m, step, token.code, name=f"{name}_code")
        grows = needs = self._usual(code)
        if token.grows is not token.needs:
            grows = stepped(m, step, token.grows, name=f"{name}_grows")
            needs = stepped(m, step, token.needs, name=f"{name}_needs")
        return _Candidate(dict(zip(token.has_split, has_split, strict=True)), grows, needs, code)

    def _limit(
        self,
        m: Module,
        step: Any,
        length: int,
        decided: dict[int, _Candidate],
        on_spine: dict[int, Any],
    ) -> History:
        """The moment at which the entry of `length` grows, from a step after it is decided.

        It is 0 if there is no such entry. For the last entry its top bit is set.
        """
        successors = [
            (on_spine[n] & token.has_split[length], token.grows)
            for n, token in decided.items()
            if length in token.has_split
        ]
        moment = any_of([Mux(is_next, grows, 0) for is_next, grows in successors])
        is_last = on_spine[length] & ~any_of([is_next for is_next, _ in successors])
        width = len(self.last.code) + self._place_bits
        limit = stepped(m, step, Cat(resized(moment, width), is_last), name=f"limit_{length}")
        depth = max(0, longest_waits(self._splits)[length] - 3)
        return History(m, step, limit, depth, name=f"limit_{length}")

    def _is_beaten(
        self,
        m: Module,
        step: Any,
        token: _Candidate,
        left: int,
        rivals: dict[int, _Candidate],
        on_spine: dict[int, Any],
    ) -> Any:
        """For a token whose right part is one symbol: whether its `left` part has grown too early.

        That hangs on the spine of the clock before. So each of the `rivals` that could be next on
        it is compared ahead of time, and the loop has only one bit for each.
        """
        would_beat = Cat(
            rival.has_split[left] & ~exceeds(rival.grows, token.needs) for rival in rivals.values()
        )
        would_beat = stepped(m, step, would_beat, name=f"would_beat_{left + 1}")
        return (would_beat & Cat(on_spine[n] for n in rivals)).any()
