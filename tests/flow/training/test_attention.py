import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from tokrtl.defaults import EncoderSize
from tokrtl.training.guided import GuidedBpe
from tokrtl.training.merger import Merger
from tokrtl.training.models import BYTE_LETTERS

WORDS = ["ab"] * 6 + ["cd"] * 3 + ["ef"]
BEFORE = {"b": 0.1, "d": 0.5, "f": 2.9}
"""A made-up map: the attention between each of these letters and the one before it.

    pair   frequency   attention, summed   scaled by 10 / 5.0, to the sum of the frequencies
    a b    6           0.6                  1.2
    c d    3           1.5                  3.0
    e f    1           2.9                  5.8
"""


def made_up(ids, merges):
    """Attention from one word to the next is high, and must not count."""
    return np.arange(len(ids)), np.array([BEFORE.get(BYTE_LETTERS[id_], 50.0) for id_ in ids])


@pytest.mark.parametrize(
    ("strength", "scores", "order"),
    [
        (0, (6, 3, 1), "ab cd ef"),
        (1, (7.2, 6, 6.8), "ab ef cd"),
        (1.5, (7.8, 7.5, 9.7), "ef ab cd"),
        (2, (8.4, 9, 12.6), "ef cd ab"),
    ],
)
def test_a_score_is_frequency_plus_lambda_times_attention(strength, scores, order):
    merger = Merger(WORDS, BYTE_LETTERS, longest=9)
    ids, places = merger.text(100)
    merger.weigh(places, made_up(ids, [])[1], strength)
    wanted = dict(zip([("a", "b"), ("c", "d"), ("e", "f")], scores, strict=True))
    assert merger.scores() == pytest.approx(wanted, abs=0.001)

    trained = GuidedBpe(WORDS, [], None, attention=made_up, strength=strength).of_size(300)
    assert [trained.id_to_token(n) for n in range(256, 260)] == [*order.split(), None]


def test_attention_is_measured_again_on_the_merged_text():
    rng, calls = random.Random(1), []
    text = "".join(rng.choices("abcdefgh ", k=20_000))

    def watch(ids, merges):
        calls.append((len(merges), int(ids.max())))
        return np.arange(len(ids)), np.ones(len(ids))

    vocabularies = GuidedBpe([text], [], None, attention=watch, strength=1)
    assert [vocabularies.of_size(n).get_vocab_size() for n in (512, 300, 1400)] == [512, 300, 1400]
    assert calls[1:] == [(256, 511), (1024, 1279)]


@pytest.mark.parametrize("seed", range(20))
def test_each_merge_is_the_best_by_a_count_from_scratch(seed):
    rng = random.Random(seed)
    words = ["".join(rng.choices("aab", k=rng.randint(1, 12))) for _ in range(40)]
    merger, words = Merger(words, ["a", "b"], longest=7), list(map(list, words))

    def counts():
        pairs = (pair for word in words for pair in pairwise(word))
        return Counter(pair for pair in pairs if len("".join(pair)) <= 7)

    while (before := counts()) == merger.scores() and merger.merge():
        pair = tuple(merger.tokens[part] for part in merger.merges[-1])
        assert before[pair] == max(before.values())
        for word in words:
            for at in range(len(word)):
                if tuple(word[at : at + 2]) == pair:
                    word[at : at + 2] = ["".join(pair)]
    assert (before, len(set(merger.tokens))) == ({}, len(merger.tokens))


@pytest.mark.slow
def test_the_encoder_learns_to_look_at_the_neighbour_that_matters():
    """The text is of pairs. Either half gives the other, and nothing tells the next pair."""
    from tokrtl.training.encoder import Encoder

    firsts = np.random.default_rng(1).integers(16, size=4000)
    ids = np.stack([firsts, firsts + 16], axis=1).ravel()
    encoder = Encoder(EncoderSize(layers=2, window=32, steps=150), seed=1)
    positions, attention = encoder(ids, [])
    assert encoder.losses[-1] < np.log(16) / 3
    assert attention[positions % 2 == 1].mean() > 1.4 * attention[positions % 2 == 0].mean()
