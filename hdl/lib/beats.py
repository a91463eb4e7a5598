"""Beats of several words."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream

from .bits import any_below, first_set


def one_by_one(m: Module, i: stream.Interface, o: stream.Interface) -> None:
    """Sends each word of the beats `i` as a beat of `o`. A beat with no word stays one beat."""
    sent = Signal.like(i.p.keep)
    left = i.p.keep & ~sent
    later = left & any_below(left)
    words = [i.p.data.word_select(n, len(o.p.data)) for n in range(len(left))]
    m.d.comb += [
        o.valid.eq(i.valid),
        o.p.data.eq(first_set(list(left), words)),
        o.p.keep.eq(left.any()),
        o.p.last.eq(i.p.last & ~later.any()),
        o.p.user.eq(i.p.user),
        i.ready.eq(o.ready & ~later.any()),
    ]
    with m.If(o.valid & o.ready):
        m.d.sync += sent.eq(Mux(later.any(), ~later, 0))
