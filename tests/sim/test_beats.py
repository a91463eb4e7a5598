import random

from amaranth.lib import data

from tokrtl.sim.beats import as_numbers, from_numbers

WIDE = data.StructLayout({"flag": 1, "data": 61, "start": 32, "end": 32, "user": 13, "last": 1})


def test_a_beat_may_be_wider_than_any_number_of_numpy():
    rng = random.Random(1)
    numbers = [0, (1 << WIDE.size) - 1, *(rng.getrandbits(WIDE.size) for _ in range(50))]
    beats = from_numbers(numbers, WIDE)
    for name, _ in WIDE:
        assert beats[name].tolist() == [WIDE.from_bits(number)[name] for number in numbers]
    assert as_numbers(beats, WIDE) == numbers
