"""From the last token of every prefix to the tokens of the whole piece, in bounded memory."""

from amaranth import Module, Mux, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from .memory import Ram
from .rewind import Rewind
from .streams import delay, skid_into
from .structs import struct

VISITED_BITS = 3
VISITED = 1 << VISITED_BITS
"""The positions of a long token that a hop leaves to be visited. Both passes need four clocks to
act on what they read, so they visit four at each end."""


def step_layout(token: ShapeLike, longest: int) -> data.StructLayout:
    """The `token` that ends a prefix, its `length`, and whether the prefix is the whole piece."""
    return data.StructLayout({"token": token, "length": range(longest + 1), "last": 1})


class Traceback(wiring.Component):
    """Follows last tokens backward, and sends them forward as soon as they are certain.

    Each position inherits a *root*: where its path last stood at or before a checkpoint. Every
    later path passes through one of the latest `longest` positions, so once those share a root,
    all up to the root is final, and the newest position becomes the checkpoint. What is final is
    scanned backward to mark the path, and then read forward to send it.

    Parameters
        is_early: each step is on `i` for a clock before it is valid. The logic is then shallower.
        keeps_rate: it never holds its input back for long, and hops over the inside of long tokens.
        in_flight: if not 0, `i` is always ready, and takes so many steps once there is no `room`.
        Each step's length must then be on `next_length` a clock before.

    Members
        i: steps. o: tokens. cut: the next step will be taken as the piece's last, because the
        paths have not met in time.

    Timing
        One step a clock.

    Limits
        No cut is made if every token depends on at most `lookahead` symbols after its start.
    """

    def __init__(
        self,
        token: ShapeLike,
        *,
        longest: int,
        lookahead: int,
        is_early: bool = False,
        keeps_rate: bool = False,
        in_flight: int = 0,
    ) -> None:
        self._token, self._keeps_rate, self._in_flight = token, keeps_rate, in_flight
        self._clocks_ahead = 1 if is_early else 0
        self._longest = longest
        self._patience = lookahead + longest + 1
        super().__init__(
            {
                "i": In(stream.Signature(step_layout(token, longest))),
                "o": Out(stream.Signature(token)),
                "cut": Out(1),
                "room": Out(1),
                "next_length": In(range(longest + 1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # The oldest position that is not final is a root of the checkpoint before the present one.
        undecided = 2 * self._patience + self._longest
        ring = Rewind(
            m,
            self._token,
            range(self._longest + 1),
            undecided=undecided,
            keeps_rate=self._keeps_rate,
            in_flight=self._in_flight,
        )
        m.d.comb += [self.room.eq(ring.room), self.i.ready.eq(1 if self._in_flight else ring.room)]
        length = self._find_final(m, ring.newest, ring.final)
        ring.append(self.i.p.token, length, self.i.valid & self.i.ready)

        hops = self._keeps_rate and self._longest > VISITED
        hop = range(self._longest - VISITED + 1 if hops else 1)
        hop_back, hop_forward = Signal(hop), Signal(hop)
        scan = ring.scan_backward(hop=hop_back)
        inside = Signal.like(scan.note)  # positions still to visit before the next token's end
        ends_token = scan.is_top | (inside == 0)
        is_long = scan.note[VISITED_BITS:].any() if hops else 0
        with m.If(scan.valid):
            m.d.sync += inside.eq(Mux(ends_token, Mux(is_long, VISITED, scan.note), inside) - 1)
        m.d.sync += hop_back.eq(Mux(scan.valid & ends_token & is_long, scan.note - VISITED, 0))
        # The same hop is noted at the token's first position, for the way forward.
        hopped = Signal(hop, reset_less=True)
        with m.If(ends_token):
            m.d.sync += hopped.eq(Mux(is_long, scan.note - VISITED, 0))
        verdict = data.StructLayout({"ends_token": 1, "hop": hop})
        noted = struct(
            verdict, ends_token=ends_token, hop=Mux(~ends_token & (inside == 1), hopped, 0)
        )

        o = skid_into(m, self.o)
        valid, token, read = ring.read_forward(scan, noted.as_value(), o.ready, hop=hop_forward)
        with m.If(o.ready):
            m.d.sync += hop_forward.eq(Mux(valid, verdict(read).hop, 0))
        m.d.comb += [o.valid.eq(valid & verdict(read).ends_token), o.p.eq(token)]
        return m

    def _find_final(self, m: Module, newest: Signal, final: Signal) -> Value:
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
        steps = self.i.valid & self.i.ready
        if self._in_flight:
            parent = delay(m, (slot + steps - self.next_length)[: len(root)], name="parent")
        new_root = Mux(reaches_back, beyond, roots.peek(parent))
        roots.write(
            *(delay(m, v, self._clocks_ahead, name="noted") for v in (slot, new_root, steps))
        )
        m.d.comb += self.cut.eq(age == self._patience)

        def settle(position: Value, *, cuts: int) -> None:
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
