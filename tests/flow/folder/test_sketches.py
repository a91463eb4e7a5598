"""A sketch has the sizes of the core that it stands for, and searches for nothing."""

import random
from dataclasses import replace

import pytest

from released import record
from scripts.measure.sources import GPT2, T5
from support import SMALL, saved
from tokrtl.constraints.targets import find_target
from tokrtl.folder.estimate import Estimator, fit_on, fits_of
from tokrtl.hdl.packing import decoder, double_array, merges, placement
from tokrtl.sources.source import load_source

CANDIDATES = [
    {"target": "ecp5-25f"},
    {"tables": "load"},
    {"tables": "axi"},
    {"tables": "flash", "profile": "small"},
    {"profile": "steady"},
    {"lanes": 3},
]


@pytest.fixture(scope="module")
def source():
    return load_source(SMALL, {"decoder": True})


@pytest.fixture(scope="module")
def estimator(source):
    """It has seen the core with no options, as it has in `inspect`."""
    estimator = Estimator()
    estimator.needs_of(source.hardware().elaborate("core"))
    return estimator


@pytest.mark.parametrize("options", CANDIDATES, ids=str)
def test_a_sketch_needs_what_the_core_needs(source, estimator, options, monkeypatch):
    candidate, target = replace(source, options=source.options | options), find_target("ecp5-25f")
    core = candidate.hardware()
    with monkeypatch.context() as without:
        without.delattr(placement, "_displace")
        without.delattr(merges, "kept_merges")
        without.delattr(decoder, "_token_table")
        sketch = candidate.hardware(estimator.notes)
    assert [table.name for table in sketch.tables] == [table.name for table in core.tables]
    sketched_bits, bits = (sum(table.bits for table in one.tables) for one in (sketch, core))
    assert sketched_bits == pytest.approx(bits, rel=0.01)

    sketched = fit_on(target, estimator.needs_of(sketch.elaborate("core")))
    real = fit_on(target, Estimator().needs_of(core.elaborate("core")))
    assert sketched.brams == pytest.approx(real.brams, abs=1)
    assert sketched.luts == pytest.approx(real.luts, rel=0.03)


def test_a_sketch_takes_its_trie_from_the_notes(monkeypatch, tmp_path):
    source = load_source(saved(record.wordpiece(random.Random(1)), tmp_path), {})
    core = source.hardware()
    monkeypatch.delattr(double_array, "place")
    assert source.hardware(core.notes).tables == core.tables


def test_a_real_core_takes_nothing_from_a_sketch(source):
    before = source.hardware().tables
    source.hardware({})
    assert source.hardware().tables == before


@pytest.mark.slow
@pytest.mark.hub
@pytest.mark.parametrize(
    ("model", "options"), [(GPT2, {"target": "xck26"}), (GPT2, {"profile": "steady"}), (T5, {})]
)
def test_a_sketch_of_tables_with_many_banks_on_every_target(model, options):
    source = load_source(model, options)
    estimator = Estimator()
    real = fits_of(estimator.needs_of(source.hardware().elaborate("core")))
    sketched = fits_of(estimator.needs_of(source.hardware(estimator.notes).elaborate("core")))
    for fit, own in zip(sketched, real, strict=True):
        assert (fit.brams, fit.luts) == pytest.approx((own.brams, own.luts), rel=0.03)
