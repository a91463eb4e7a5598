"""From the last token of every prefix to the tokens of the whole piece, in bounded memory."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from .primitives import Ram
from .streams import delay


def step_layout(token_bits: int, longest: int) -> data.StructLayout:
    """The `token` that ends a prefix, its `length`, and whether the prefix is the whole piece."""
    return data.StructLayout({"token": token_bits, "length": range(longest + 1), "last": 1})


class Traceback(wiring.Component):
    """Follows last tokens backward, and sends them forward as soon as they are certain.

    Each position inherits a *root*: where its path last stood at or before a checkpoint. Every
    later path passes through one of the latest `longest` positions, so once those share a root,
    all up to the root is final. It leaves, and the newest position becomes the checkpoint.

    Members
        i: steps. o: tokens. cut: the next step will be taken as the piece's last, because the
        paths have not met in time. idle: nothing that is final is still to be sent.

    Timing
        Three clocks a step, and six more a token.

    Limits
        No cut is made if every token depends on at most `lookahead` symbols after its start.
    """

    def __init__(self, token_bits: int, *, longest: int, lookahead: int) -> None:
        self._longest = longest
        self._patience = lookahead + longest
        super().__init__(
            {
                "i": In(stream.Signature(step_layout(token_bits, longest))),
                "o": Out(stream.Signature(token_bits)),
                "cut": Out(1),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        longest = self._longest
        # The oldest position kept is a root of the checkpoint before the present one.
        newest = Signal(range(2 * self._patience + longest + 2))
        sent, checkpoint = Signal.like(newest), Signal.like(newest)
        final, at, top = (Signal.like(newest, name=name) for name in ("final", "at", "top"))
        age = Signal(range(self._patience + 2))
        root = Signal(range(longest))  # as a distance back from the checkpoint
        agreeing = Signal(range(longest + 1), init=1)
        step = Signal(self.i.p.shape(), reset_less=True)

        # The same memory then holds the path, reversed in place, from `top` up to `final`.
        link = data.StructLayout({"token": len(step.token), "length": len(step.length)})
        links = Ram(m, "links", link, 1 << len(newest))
        written, written_at, writes = Signal(link), Signal.like(newest), Signal()
        links.write(written_at, written, writes)
        found = delay(m, links.read(at), name="found")
        roots = Ram(m, "roots", len(root), 1 << len(root))
        inherited = roots.peek((newest - step.length)[: len(root)])
        new_root = delay(m, Mux(step.length > age, step.length - age - 1, inherited), name="new")
        records = Signal()
        roots.write(newest[: len(root)], new_root, records)
        m.d.comb += [self.o.p.eq(found.token), self.cut.eq(age == self._patience)]

        def settle(position: Any) -> None:
            m.d.sync += [final.eq(position), at.eq(position), top.eq(position)]
            m.d.sync += [checkpoint.eq(newest), age.eq(0), root.eq(0), agreeing.eq(1)]
            m.next = "Read back"

        with m.FSM():
            with m.State("Step"):
                m.d.comb += [self.i.ready.eq(1), self.idle.eq(1)]
                m.d.sync += [step.eq(self.i.p), step.last.eq(self.i.p.last | self.cut)]
                with m.If(self.i.valid):
                    m.d.sync += newest.eq(newest + 1)
                    m.next = "Store"
            with m.State("Store"):
                m.d.comb += [writes.eq(1), written_at.eq(newest)]
                m.d.comb += written.eq(Cat(step.token, step.length))
                m.next = "Compare"
            with m.State("Compare"):
                m.d.comb += records.eq(1)
                agrees = new_root[: len(root)] == root
                with m.If(step.last):
                    settle(newest)
                with m.Elif(agrees & (agreeing == longest - 1)):
                    settle(checkpoint - root)
                with m.Else():
                    m.d.sync += [age.eq(age + 1), root.eq(new_root)]
                    m.d.sync += agreeing.eq(Mux(agrees, agreeing + 1, 1))
                    m.next = "Step"

            with m.State("Read back"):
                with m.If(at == sent):
                    m.d.sync += [at.eq(top + 1), sent.eq(final)]
                    m.next = "Read forward"
                with m.Else():
                    m.next = "Wait back"
            with m.State("Wait back"):
                m.next = "Reverse"
            with m.State("Reverse"):
                m.d.comb += [writes.eq(1), written_at.eq(top), written.eq(found)]
                m.d.sync += [top.eq(top - 1), at.eq(at - found.length)]
                m.next = "Read back"

            with m.State("Read forward"):
                with m.If(top == final):
                    m.next = "Step"
                with m.Else():
                    m.next = "Wait forward"
            with m.State("Wait forward"):
                m.next = "Send"
            with m.State("Send"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.d.sync += [top.eq(at), at.eq(at + 1)]
                    m.next = "Read forward"
        return m
