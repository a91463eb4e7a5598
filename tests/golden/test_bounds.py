from dataclasses import replace

import pytest
from hypothesis import given, reject, settings

import random_tokenizers as random_
import tokrtl
from support import SMALL, ids_of, seeded
from tokrtl.golden.bounds import most_ids
from tokrtl.golden.errors import UnsupportedError
from tokrtl.golden.spec import Template


def test_byte_level_bpe_reaches_its_bound():
    spec = tokrtl.load_spec(SMALL)
    assert most_ids(spec) == (1, 3, 0)
    assert (len(ids_of(spec, "\x01\x02")), len(ids_of(spec, b"\xff\xff"))) == (2, 6)


@pytest.mark.parametrize("kind", random_.ALL_KINDS)
@settings(max_examples=5)
@given(rng=seeded)
def test_no_text_gives_more_ids(kind, rng, tmp_path):
    path, options, special = random_.source(rng, kind, tmp_path)
    try:
        spec = tokrtl.load_spec(path, **options)
    except UnsupportedError:
        reject()
    spec = replace(spec, template=Template(), truncation=None, padding=None)
    bound = most_ids(spec)
    for text in [*(random_.text(rng, 4, special) for _ in range(8)), "ﷺ", "™©", "a\x01" * 3]:
        assert len(ids_of(spec, text)) <= len(text.encode()) * bound.valid_rate + bound.more
    assert len(ids_of(spec, b"\xff" * 5)) <= 5 * bound.rate + bound.more
