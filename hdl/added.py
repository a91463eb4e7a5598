"""Added tokens: text that becomes an id before anything else can split it."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Signal

from ..golden.errors import UnsupportedError
from ..golden.spec import AddedToken
from .items import ITEM, Kind
from .stage import Stage
from .streams import skid_into

MAX_PREFIXES = 512


class AddedTokens(Stage):
    """Replaces the leftmost, longest matches of `tokens` with their ids.

    Items pass down a line as long as the longest token. With each travels the walk of the trie that
    it started, and every walk takes its next step on the newest item. So an item leaves the line
    knowing the longest token that starts with it.

    Timing
        One item a clock. The latency is the longest token's length, plus one.

    Limits
        The trie is logic, with a flip-flop for each of at most `MAX_PREFIXES` prefixes.
    """

    def __init__(self, tokens: Sequence[AddedToken]) -> None:
        self._tokens = tokens
        prefixes = set()
        for token in tokens:
            for length in range(1, len(token.text) + 1):
                prefixes.add(token.text[:length])
                if len(prefixes) > MAX_PREFIXES:
                    raise UnsupportedError(
                        f"a set of added tokens with over {MAX_PREFIXES} distinct prefixes"
                    )
        self._prefixes = sorted(prefixes)
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        longest = max(len(token.text) for token in self._tokens)
        alive = {prefix: Signal(name=f"node_{n}") for n, prefix in enumerate(self._prefixes)}
        items = [Signal(ITEM, name=f"item_{n}", reset_less=True) for n in range(longest)]
        valid = Signal(longest)
        # The longest token found so far that starts with each item, counting tokens from 1.
        found = [
            Signal(range(len(self._tokens) + 1), name=f"found_{n}", reset_less=True)
            for n in range(longest + 1)
        ]
        best = [Signal.like(found[0], name=f"best_{n}") for n in range(longest)]
        m.d.comb += [
            now.eq(before) for now, before in zip(best, [Const(0), *found[1:]], strict=False)
        ]
        for number, token in enumerate(self._tokens, 1):
            with m.If(alive[token.text]):
                m.d.comb += best[len(token.text) - 1].eq(number)

        # With no walk alive, a gap in the input may enter the line: nothing can match across it.
        shift = o.ready & (i.valid | ~Cat(alive.values()).any())
        m.d.comb += i.ready.eq(o.ready)
        with m.If(shift):
            m.d.sync += valid.eq(Cat(i.valid, valid))
            m.d.sync += [later.eq(item) for later, item in zip(items, [i.p, *items], strict=False)]
            m.d.sync += [later.eq(now) for later, now in zip(found[1:], best, strict=True)]
            is_text = i.valid & (i.p.kind == Kind.TEXT)
            for prefix, node in alive.items():
                parent = alive.get(prefix[:-1], 1)
                m.d.sync += node.eq(parent & is_text & (i.p.value == ord(prefix[-1])))

        covered = Signal(range(longest + 1))
        replaced = Signal(reset_less=True)
        m.d.comb += o.p.eq(items[-1])
        with m.If(covered == 0):
            for number, token in enumerate(self._tokens, 1):
                with m.If(best[-1] == number):
                    wanted = ~items[-1].options.plain_text if token.special else Const(1)
                    with m.If(wanted):
                        m.d.comb += [o.p.kind.eq(Kind.ID), o.p.value.eq(token.id)]
                    with m.If(shift):
                        m.d.sync += [covered.eq(len(token.text) - 1), replaced.eq(wanted)]
        with m.Elif(shift):
            m.d.sync += covered.eq(covered - 1)
        m.d.comb += o.valid.eq(shift & valid[-1] & ((covered == 0) | ~replaced))
        return m
