"""The hardware finds the cuts that the golden model finds."""

import random

import pytest
from amaranth import Module
from amaranth.back import rtlil
from amaranth.lib import wiring

from tokrtl.golden.cuts import Cut, cuts_in, pieces_between
from tokrtl.hdl.cuts.finder import CutFinder
from tokrtl.hdl.items import stage_members
from tokrtl.hdl.lib.structs import field_of, pack
from tokrtl.hdl.packing.seams import SEAMS
from tokrtl.sim.backends.amaranth_sim import stream_through
from tokrtl.sim.design import Traffic

PARTS = [*"  \naZgu1;\\éд水が。，", "a b", "д д", "\\n ", "g "]


class WithSeams(wiring.Component):
    def __init__(self, finder, seams):
        self.finder, self.seams = finder, seams
        super().__init__(stage_members(finder.i.p.shape(), finder.o.p.shape()))

    def elaborate(self, platform):
        m = Module()
        m.submodules.finder = finder = self.finder
        m.d.comb += finder.safe.eq(sum(1 << SEAMS.index(seam) for seam in self.seams))
        wiring.connect(m, wiring.flipped(self.i), finder.i)
        wiring.connect(m, finder.o, wiring.flipped(self.o))
        return m


def test_the_golden_cuts():
    text = "a b;c\n水、д д".encode()
    pieces = pieces_between(text, cuts_in(text, [SEAMS[3], SEAMS[5], SEAMS[8], SEAMS[9]]))
    assert [piece.decode() for piece in pieces] == ["a", "b;c", "\n水", "、д", "д"]
    assert cuts_in(rb"go \n \u00e9 be to ", SEAMS[:1], has_escapes=True) == [Cut(2, 2), Cut(18, 18)]


@pytest.mark.parametrize(
    ("width", "seams", "has_escapes"),
    [(4, SEAMS[:7], False), (7, SEAMS[7:], False), (3, SEAMS, True)],
)
def test_each_beat_has_the_first_cut_that_the_text_so_far_shows(width, seams, has_escapes):
    rng, finder = (
        random.Random(width),
        CutFinder(width, takes_messages=False, has_escapes=has_escapes),
    )
    beats, expected = [], []
    for _ in range(20):
        text = "".join(rng.choices(PARTS, k=40)).encode()
        for start in range(0, len(text), width):
            own = text[start : start + width]
            fields = {"keep": (1 << len(own)) - 1, "last": start + width >= len(text)}
            beats.append(pack(finder.i.p.shape(), data=int.from_bytes(own, "little"), **fields))
            cuts = cuts_in(text[: start + width], seams, has_escapes=has_escapes)
            cut = next((cut for cut in cuts if cut.end >= start), Cut(*[start + width] * 2))
            expected.append(((1 << cut.end - start) - 1, (1 << width) - (1 << cut.start - start)))

    traffic, layout = Traffic(gaps=0.2, stalls=0.2), finder.o.p.shape()
    sent, *_ = stream_through(
        WithSeams(finder, seams), beats, traffic, packets=len(beats), is_last=lambda beat: True
    )
    masks = [(field_of(layout, "before", beat), field_of(layout, "after", beat)) for beat in sent]
    assert masks == expected
    assert sum(after != 0 for _, after in masks) > 30


def test_a_wide_finder_is_hardly_more_verilog_than_a_narrow_one():
    """With logic written out for each place, Icarus would take many minutes to read it."""

    def cells(width):
        finder = CutFinder(width, takes_messages=False, has_escapes=False, marks_words=True)
        return rtlil.convert(finder).count("\n  cell ")

    assert 0 < cells(64) < 1.5 * cells(4)
