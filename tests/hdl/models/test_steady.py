import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import ROUGH, bpe_json, check_stage, load, random_merges, random_piece, seeded
from tokrtl.hdl.models.bpe.steady.engine import steady_engine
from tokrtl.hdl.packing.store import ROM


def engine_of(spec, lookahead=768):
    return steady_engine(spec.model, ROM, lookahead=lookahead, highest_id=spec.highest_id()).build()


@pytest.mark.slow
@settings(max_examples=4)
@given(seeded, st.booleans())
def test_random_vocabularies(rng, ill_ordered):
    merges = random_merges(rng, ill_ordered=ill_ordered, count=60)
    spec, _ = load(bpe_json(merges, without="z", shuffle=rng.random()))
    pieces = [random_piece(rng, merges, length) for length in (1, 2, 3, 7, 20, 64, 130)]
    texts = [" ".join(pieces), "", "zazbz zz,zc", pieces[-1][:9]]
    check_stage(engine_of(spec), spec, "bpe", texts, ROUGH)
