"""The hardware takes the words out of a text that the golden model takes."""

import random

import pytest
from amaranth import Module
from amaranth.lib import wiring

from tokrtl.golden.cuts import cuts_in, pieces_between
from tokrtl.hdl.items import cut_beat, stage_members
from tokrtl.hdl.lib.streams import Reservoir
from tokrtl.hdl.lib.structs import field_of, pack
from tokrtl.hdl.packing.seams import WORD_SEAMS
from tokrtl.hdl.words.cutter import WordCutter
from tokrtl.hdl.words.shape import CacheShape
from tokrtl.sim.backends.amaranth_sim import stream_through
from tokrtl.sim.design import STEADY, Traffic

SHAPE = CacheShape(entries=4, id_bits=8)
PARTS = [b" a", b" the", b",", b"\0", b"\xff", b"   ", b" twelve bytes", b"-" * 11, b"x" * 30]
DROPPING = [seam for seam in WORD_SEAMS if seam.drops_space]
KEEPING = [seam for seam in WORD_SEAMS if not seam.drops_space]


class Cutting(wiring.Component):
    def __init__(self, width):
        self.cutter = WordCutter(SHAPE, width)
        super().__init__(stage_members(cut_beat(width), SHAPE.word))

    def elaborate(self, platform):
        m = Module()
        m.submodules.cutter = cutter = self.cutter
        m.submodules.words = words = Reservoir(SHAPE.word, cutter.latency)
        wiring.connect(m, wiring.flipped(self.i), cutter.i)
        wiring.connect(m, cutter.o, words.i)
        wiring.connect(m, words.o, wiring.flipped(self.o))
        m.d.comb += cutter.room.eq(words.room)
        return m


def beats_of(text, cuts, width):
    kept = (1 << len(text)) - 1 - sum(1 << cut.end for cut in cuts if cut.start > cut.end)
    marks, mask = sum(1 << cut.end for cut in cuts), (1 << width) - 1
    for at in range(0, max(1, len(text)), width):
        data, last = int.from_bytes(text[at : at + width], "little"), at + width >= len(text)
        yield pack(
            cut_beat(width), data=data, keep=kept >> at & mask, cuts=marks >> at & mask, last=last
        )


def cut_up(texts, seams, width, traffic=STEADY):
    """For each text its words, each with whether it came whole and follows a space; and clocks."""
    beats = [beat for text in texts for beat in beats_of(text, cuts_in(text, seams), width)]

    def field(name, word):
        return field_of(SHAPE.word, name, word)

    sent, clocks, _ = stream_through(
        Cutting(width), beats, traffic, packets=len(texts), is_last=lambda word: field("ends", word)
    )
    found, parts = [[]], []
    for word in sent:
        if field("ends", word):
            found.append([])
            continue
        parts.append(word)
        if not field("goes_on", word):
            data = b"".join(field("text", part).to_bytes(12, "little") for part in parts)
            about = field("is_whole", word), field("follows_space", parts[0])
            found[-1].append((data.replace(b"\xff", b""), *about))
            parts = []
    return found[:-1], clocks


@pytest.mark.parametrize(("width", "seams"), [(3, KEEPING), (8, DROPPING), (16, KEEPING)])
def test_words_are_those_between_the_cuts(width, seams):
    rng = random.Random(width)
    texts = [b"".join(rng.choices(PARTS, k=rng.randrange(9))) for _ in range(25)]
    expected = []
    for text in texts:
        cuts = cuts_in(text, seams)
        spaces = [0, *(cut.start - cut.end for cut in cuts)]
        words = zip(pieces_between(text.replace(b"\xff", b"\xfe"), cuts), spaces, strict=True)
        expected.append([(word, len(word) + space <= 12, space) for word, space in words])
    assert cut_up(texts, seams, width, Traffic(gaps=0.2, stalls=0.3))[0] == expected


def test_a_word_takes_a_clock():
    [words], clocks = cut_up([b"a" + b" a the cat," * 50], KEEPING, 16)
    assert (len(words), clocks < 201 + 10) == (201, True)
