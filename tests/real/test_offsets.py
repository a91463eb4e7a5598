"""Offsets and windows of a real vocabulary, in Verilog."""

import pytest

import tokrtl

pytestmark = [pytest.mark.slow, pytest.mark.hub]


def test_bert(tmp_path):
    tokrtl.generate("google-bert/bert-base-uncased", tmp_path, offsets=True, max_length=8, stride=2)
    texts = ["Zoë  left Tromsø.", "one two three four five six seven eight nine ten eleven"]
    name, numbers = tokrtl.encode(tmp_path, texts, simulator="icarus").documents
    assert name.ids == [101, 11199, 2187, 19817, 22225, 16415, 1012, 102]
    assert name.offsets == [(0, 0), (0, 4), (6, 10), (11, 13), (13, 16), (16, 18), (18, 19), (0, 0)]
    assert name.word_starts == [False, True, True, True, False, False, True, False]
    assert [window.ids for window in numbers.windows] == [
        [101, 2028, 2048, 2093, 2176, 2274, 2416, 102],
        [101, 2274, 2416, 2698, 2809, 3157, 2702, 102],
        [101, 3157, 2702, 5408, 102],
    ]
