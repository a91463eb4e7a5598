"""From the last token of every prefix to the tokens of the whole piece, in bounded memory."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from .primitives import Ram
from .streams import delay, skid_into

SLACK = 8


def step_layout(token: Any, longest: int) -> data.StructLayout:
    """The `token` that ends a prefix, its `length`, and whether the prefix is the whole piece."""
    return data.StructLayout({"token": token, "length": range(longest + 1), "last": 1})


class Traceback(wiring.Component):
    """Follows last tokens backward, and sends them forward as soon as they are certain.

    Each position inherits a *root*: where its path last stood at or before a checkpoint. Every
    later path passes through one of the latest `longest` positions, so once those share a root,
    all up to the root is final, and the newest position becomes the checkpoint. What is final is
    scanned backward to mark the path, and then forward to send it. All three run at once.

    Members
        i: steps. o: tokens. cut: the next step will be taken as the piece's last, because the
        paths have not met in time. idle: nothing that is final is still to be sent.

    Timing
        One step a clock.

    Limits
        No cut is made if every token depends on at most `lookahead` symbols after its start.
    """

    def __init__(self, token: Any, *, longest: int, lookahead: int) -> None:
        self._token = token
        self._longest = longest
        self._patience = lookahead + longest + 1
        # The oldest position that is not final is a root of the checkpoint before the present one.
        self._size = 1 << (2 * self._patience + longest + SLACK).bit_length()
        super().__init__(
            {
                "i": In(stream.Signature(step_layout(token, longest))),
                "o": Out(stream.Signature(token)),
                "cut": Out(1),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        newest, final, sent = (
            Signal(range(self._size), name=n) for n in ("newest", "final", "sent")
        )
        tokens = Ram(m, "tokens", self._token, self._size)
        lengths = Ram(m, "lengths", range(self._longest + 1), self._size)
        on_path = Ram(m, "on_path", 1, self._size)
        m.d.sync += self.i.ready.eq((newest - sent)[: len(sent)] < self._size - SLACK // 2)

        length = self._find_final(m, newest, final)
        stepped = delay(m, self.i.valid & self.i.ready, name="stepped")
        tokens.write(newest, delay(m, self.i.p.token, name="token"), stepped)
        lengths.write(newest, delay(m, length, name="length"), stepped)
        marked = self._mark_path(m, final, lengths, on_path)

        o = skid_into(m, self.o)
        reading = Signal()
        following = (sent + 1)[: len(sent)]
        m.d.comb += [
            o.valid.eq(reading & on_path.read(following, o.ready)),
            o.p.eq(tokens.read(following, o.ready)),
            self.idle.eq((sent == final) & ~reading & ~self.o.valid),
        ]
        with m.If(o.ready):
            m.d.sync += reading.eq(sent != marked)
            with m.If(sent != marked):
                m.d.sync += sent.eq(following)
        return m

    def _find_final(self, m: Module, newest: Any, final: Any) -> Any:
        """Takes the steps. Gives each one's length, shortened if it reaches back across a cut."""
        step, longest = self.i.p, self._longest
        checkpoint = Signal.like(newest)
        age = Signal(range(self._patience + 1))
        after_cut = Signal(init=1)
        # Roots are distances back from the checkpoint: the newest position's, and the one before.
        root, before = Signal(range(longest)), Signal(range(longest))
        agreeing = Signal(range(longest + 1))
        roots = Ram(m, "roots", len(root), 1 << len(root))
        slot = Signal.like(root, init=1)

        reaches_back = step.length > age
        inherited = roots.peek((slot - step.length)[: len(root)])
        new_root = Mux(reaches_back, Mux(after_cut, 0, step.length - age - 1), inherited)
        steps = self.i.valid & self.i.ready
        roots.write(slot, new_root, steps)
        m.d.comb += self.cut.eq(age == self._patience)

        def settle(position: Any, *, cuts: int) -> None:
            m.d.sync += [final.eq(position), checkpoint.eq(newest + 1), after_cut.eq(cuts)]
            m.d.sync += [age.eq(0), root.eq(0), before.eq(0), agreeing.eq(0)]

        with m.If(steps):
            m.d.sync += [newest.eq(newest + 1), slot.eq(slot + 1)]
            with m.If(step.last | self.cut):
                settle(newest + 1, cuts=1)
            with m.Elif((root == before) & (agreeing == longest - 1)):
                settle(checkpoint - root, cuts=0)
            with m.Else():
                m.d.sync += [age.eq(age + 1), root.eq(new_root), before.eq(root)]
                m.d.sync += agreeing.eq(Mux(root == before, agreeing + 1, 1))
        return Mux(reaches_back & after_cut, age + 1, step.length)

    def _mark_path(self, m: Module, final: Any, lengths: Ram, on_path: Ram) -> Any:
        """Scans each new stretch of final positions backward. Gives the position marked up to."""
        at, bottom, top, marked, marking = (
            Signal.like(final, name=name) for name in ("at", "bottom", "top", "marked", "marking")
        )
        scanning, is_top = Signal(), Signal()
        is_bottom = at == bottom
        with m.If(~scanning | is_bottom):
            m.d.sync += [scanning.eq(final != top), is_top.eq(1)]
            m.d.sync += [at.eq(final), top.eq(final), bottom.eq(top + 1)]
        with m.Else():
            m.d.sync += [at.eq(at - 1), is_top.eq(0)]

        length = delay(m, lengths.read(at), name="read_length")
        valid = delay(m, scanning, 2, name="scanned", reset=True)
        at, is_top, is_bottom = (delay(m, s, 2, name="scan") for s in (at, is_top, is_bottom))
        inside = Signal.like(length)  # positions still to pass before the next token's end
        ends_token = is_top | (inside == 0)
        on_path.write(at, ends_token, valid)
        with m.If(valid):
            m.d.sync += inside.eq(Mux(ends_token, length, inside) - 1)
            with m.If(is_top):
                m.d.sync += marking.eq(at)
            with m.If(is_bottom):
                m.d.sync += marked.eq(Mux(is_top, at, marking))
        return marked
