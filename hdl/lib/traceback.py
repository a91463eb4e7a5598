"""From the last token of every prefix to the tokens of the whole piece, in bounded memory."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from .memory import Ram
from .rewind import Rewind
from .streams import delay, skid_into


def step_layout(token: Any, longest: int) -> data.StructLayout:
    """The `token` that ends a prefix, its `length`, and whether the prefix is the whole piece."""
    return data.StructLayout({"token": token, "length": range(longest + 1), "last": 1})


class Traceback(wiring.Component):
    """Follows last tokens backward, and sends them forward as soon as they are certain.

    Each position inherits a *root*: where its path last stood at or before a checkpoint. Every
    later path passes through one of the latest `longest` positions, so once those share a root,
    all up to the root is final, and the newest position becomes the checkpoint. What is final is
    scanned backward to mark the path, and then read forward to send it.

    Parameters
        is_steady: each step is on `i` for a clock before it is valid. The logic is then shallower.

    Members
        i: steps. o: tokens. cut: the next step will be taken as the piece's last, because the
        paths have not met in time. idle: nothing that is final is still to be sent.

    Timing
        One step a clock.

    Limits
        No cut is made if every token depends on at most `lookahead` symbols after its start.
    """

    def __init__(
        self, token: Any, *, longest: int, lookahead: int, is_steady: bool = False
    ) -> None:
        self._token = token
        self._clocks_ahead = 1 if is_steady else 0
        self._longest = longest
        self._patience = lookahead + longest + 1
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
        # The oldest position that is not final is a root of the checkpoint before the present one.
        undecided = 2 * self._patience + self._longest
        ring = Rewind(m, self._token, range(self._longest + 1), undecided=undecided)
        m.d.comb += self.i.ready.eq(ring.room)
        length = self._find_final(m, ring.newest, ring.final)
        ring.append(self.i.p.token, length, self.i.valid & self.i.ready)

        scan = ring.scan_backward()
        inside = Signal.like(scan.note)  # positions still to pass before the next token's end
        ends_token = scan.is_top | (inside == 0)
        with m.If(scan.valid):
            m.d.sync += inside.eq(Mux(ends_token, scan.note, inside) - 1)

        o = skid_into(m, self.o)
        valid, token, on_path = ring.read_forward(scan, ends_token, o.ready)
        m.d.comb += [o.valid.eq(valid & on_path), o.p.eq(token)]
        m.d.comb += self.idle.eq(ring.idle & ~self.o.valid)
        return m

    def _find_final(self, m: Module, newest: Any, final: Any) -> Any:
        """Takes the steps. Gives each one's length, shortened if it reaches back across a cut."""
        step, longest = self.i.p, self._longest
        checkpoint = Signal.like(newest)
        age = Signal(range(self._patience + 1))
        after_cut = Signal(init=1)
        # Roots are distances back from the checkpoint: the newest position's, and the one before.
        root = Signal(range(longest))
        before = Signal(range(longest))
        agreeing = Signal(range(longest + 1))
        roots = Ram(m, "roots", len(root), 1 << len(root))
        slot = Signal.like(root, init=1)

        reaches_back, parent, beyond = (
            delay(m, value, self._clocks_ahead, name="ahead")
            for value in (
                step.length > age,
                (slot - step.length)[: len(root)],
                Mux(after_cut, 0, step.length - age - 1)[: len(root)],
            )
        )
        new_root = Mux(reaches_back, beyond, roots.peek(parent))
        steps = self.i.valid & self.i.ready
        roots.write(
            *(delay(m, v, self._clocks_ahead, name="noted") for v in (slot, new_root, steps))
        )
        m.d.comb += self.cut.eq(age == self._patience)

        def settle(position: Any, *, cuts: int) -> None:
            m.d.sync += [final.eq(position), checkpoint.eq(newest + 1), after_cut.eq(cuts)]
            m.d.sync += [age.eq(0), root.eq(0), before.eq(0), agreeing.eq(0)]

        with m.If(steps):
            m.d.sync += slot.eq(slot + 1)
            with m.If(step.last | self.cut):
                settle(newest + 1, cuts=1)
            with m.Elif((root == before) & (agreeing == longest - 1)):
                settle(checkpoint - root, cuts=0)
            with m.Else():
                m.d.sync += [age.eq(age + 1), root.eq(new_root), before.eq(root)]
                m.d.sync += agreeing.eq(Mux(root == before, agreeing + 1, 1))
        return Mux(reaches_back & after_cut, age + 1, step.length)
