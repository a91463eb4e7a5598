"""The spine of every position, in one clock, from the tokens that end there.

A position's *spine* is the tokens that end there at some time while the text up to it is merged;
`long.spines` builds it one entry after another. Here all entries are decided at once, since none
depends on another of the same position:

    A token is on the spine if its left part is on the spine where its right part starts, and the
    next entry there grows only after this token needs that left part.

The longest entry is the last token of the text so far.

Symbols move through a row of *places*, one a step, so the symbol n before another is n places
further on. A token with a long right part depends only on spines of long ago. It is decided a place
sooner than the others, and that gives most tokens of the next symbol the time to ask about it.
"""

from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ....lib.bits import any_of, exceeds, first_set, first_set_from_each
from ....lib.history import History, stepped
from ....lib.registers import own_register
from ....lib.structs import resized, struct
from ....packing.by_length import Splits, longest_waits
from ....packing.steady import usual_moment

LONGEST_NEAR_PART = 2
"""A right part of up to this length is *near*, and a longer one *far*."""
FAR_DECIDED, DECIDED, STEPS = 2, 3, 5
"""The places at which tokens with a far right part are decided, all are, and the last is chosen."""


class _Candidate(NamedTuple):
    """The token of one length. `has_split` says, for each split, that it was found and has that."""

    has_split: dict[int, Value]
    grows: Value
    needs: Value
    code: Value


_Tokens = dict[int, list[_Candidate]]
"""By length and place."""


def _limit_place(length: int) -> int:
    """The first at which the limit of an entry of `length` is known."""
    return 1 + (DECIDED if length <= LONGEST_NEAR_PART else FAR_DECIDED)


class _Spines(NamedTuple):
    """What is known at each place, by length."""

    tokens: _Tokens
    on: dict[int, History]
    limits: dict[int, History]

    def is_on(self, length: int, place: int) -> Value:
        return self.on[length][place - DECIDED]

    def limit(self, length: int, place: int) -> Value:
        return self.limits[length][place - _limit_place(length)]

    def forms(self, length: int, split: int, *, place: int) -> Value:
        """The rule itself."""
        token, left = self.tokens[length][place], length - split
        in_time = exceeds(self.limit(left, place + split), token.needs)
        return token.has_split[split] & self.is_on(left, place + split) & in_time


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

    def of_length(self, length: int) -> data.View:
        return getattr(self, f"of_length_{length}")

    def elaborate(self, platform: object) -> Module:
        m = Module()
        carry, decide, recall = (
            own_register(m, platform, self.steps_next, name=f"step_to_{use}")
            for use in ("carry", "decide", "recall")
        )
        tokens = {n: [self._candidate(n)] for n in self._lengths}
        for n, places in tokens.items():
            for place in range(1, DECIDED + 1):
                places.append(self._later(m, carry, places[-1], f"length_{n}_at_{place}"))
        far_on, on = (
            {n: Signal(name=f"{name}_{n}", reset_less=True) for n in self._lengths}
            for name in ("far_on_spine", "on_spine")
        )
        waits = longest_waits(self._splits)
        limits = self._limits(tokens, on, far_on)

        def history_of(length: int, limit: Value) -> History:
            name = f"limit_{length}"
            return History(
                m, recall, stepped(m, recall, limit, name=name), waits[length], name=name
            )

        spines = _Spines(
            tokens=tokens,
            on={n: History(m, recall, on[n], waits[n], name=f"on_spine_{n}") for n in on},
            limits={n: history_of(n, limit) for n, limit in limits.items()},
        )

        is_symbol = History(m, carry, self.of_length(1).found, DECIDED - 1, name="is_symbol")
        decisions = [on[1].eq(is_symbol[DECIDED - 1])]
        for n, splits in self._splits.items():
            near_splits = [split for split in splits if split <= LONGEST_NEAR_PART]
            far_splits = [split for split in splits if split > LONGEST_NEAR_PART]
            far = self._forms_far(m, decide, spines, n, far_splits)
            near = [self._forms_near(m, decide, spines, n, split) for split in near_splits]
            decisions += [far_on[n].eq(far), on[n].eq(any_of([far_on[n], *near]))]
        with m.If(decide):
            m.d.sync += decisions

        lasts = []
        for n in self._lengths:
            has_next = Cat(on[longer] for longer in self._lengths if longer > n).any()
            is_last = stepped(m, carry, on[n] & ~has_next, name=f"is_last_{n}")
            code = stepped(m, carry, tokens[n][DECIDED].code, name=f"code_{n}")
            lasts.append(Mux(is_last, struct(self.last.shape(), code=code, length=n), 0))
        m.d.comb += self.last.eq(stepped(m, carry, any_of(lasts), name="last"))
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

    def _usual(self, code: Value) -> Value:
        return usual_moment(code, self._place_bits)[: len(code) + self._place_bits]

    def _later(self, m: Module, step: Value, token: _Candidate, name: str) -> _Candidate:
        """Moments that follow from the code get no registers of their own."""
        has_split = stepped(m, step, Cat(token.has_split.values()), name=f"{name}_has_split")
        code = stepped(m, step, token.code, name=f"{name}_code")
        grows = needs = self._usual(code)
        if token.grows is not token.needs:
            grows = stepped(m, step, token.grows, name=f"{name}_grows")
            needs = stepped(m, step, token.needs, name=f"{name}_needs")
        return _Candidate(dict(zip(token.has_split, has_split, strict=True)), grows, needs, code)

    def _limits(
        self, tokens: _Tokens, on: dict[int, Signal], far_on: dict[int, Signal]
    ) -> dict[int, Value]:
        """The moment at which the entry of each length grows. If it does not, the top bit is set.

        It grows into the next longer entry, whose right part it is.
        """
        width = len(self.last.code) + self._place_bits
        far = [n for n, splits in self._splits.items() if max(splits) > LONGEST_NEAR_PART]
        from_each = first_set_from_each(
            [far_on[n] for n in far], [tokens[n][FAR_DECIDED].grows for n in far]
        )
        limits = {}
        for length in self._lengths:
            successors = [n for n, splits in self._splits.items() if length in splits]
            if not successors:
                grows, moment = Const(0), Const(0)
            elif length > LONGEST_NEAR_PART:
                grows, moment = from_each[far.index(successors[0])]
            else:
                moments = [tokens[n][DECIDED].grows for n in successors]
                bits = [on[n] for n in successors]
                grows, moment = Cat(bits).any(), first_set(bits, moments)
            limits[length] = Cat(resized(moment, width), ~grows)
        return limits

    def _forms_far(
        self, m: Module, step: Value, spines: _Spines, length: int, splits: list[int]
    ) -> Value:
        """For the token at place 1. Its splits share a comparator, as far as there is time to."""

        def left_limit(split: int) -> Value:
            """For the token at place 0: that of its left part if it has this `split`, or else 0."""
            left = length - split
            applies = spines.tokens[length][0].has_split[split] & spines.is_on(left, split)
            return Mux(applies, spines.limit(left, split), 0)

        early = [split for split in splits if split >= _limit_place(length - split)]
        forms = [spines.forms(length, split, place=1) for split in splits if split not in early]
        if early:
            limits = [left_limit(split) for split in early]
            limit = stepped(m, step, any_of(limits), name=f"left_limit_{length}")
            forms.append(exceeds(limit, spines.tokens[length][1].needs))
        return any_of(forms)

    def _forms_near(
        self, m: Module, step: Value, spines: _Spines, length: int, split: int
    ) -> Value:
        """For the token at the place before `DECIDED`."""
        left, place = length - split, DECIDED - 1
        if place + split >= _limit_place(left):
            return spines.forms(length, split, place=place)
        # The limit comes too late. So the token is compared ahead of time with each one that could
        # be the next entry, and the loop has only one bit for each.
        token = spines.tokens[length]
        rivals = {n: one[place] for n, one in spines.tokens.items() if left in one[place].has_split}
        would_beat = Cat(
            rival.has_split[left] & ~exceeds(rival.grows, token[place - 1].needs)
            for rival in rivals.values()
        )
        would_beat = stepped(m, step, would_beat, name=f"would_beat_{length}")
        is_beaten = (would_beat & Cat(spines.is_on(n, DECIDED) for n in rivals)).any()
        return token[place].has_split[split] & spines.is_on(left, DECIDED) & ~is_beaten
