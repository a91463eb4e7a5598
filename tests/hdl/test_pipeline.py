from dataclasses import dataclass, replace

import pytest

import tokrtl
from support import SMALL, ids_of
from tokrtl.golden.bounds import most_ids
from tokrtl.golden.decoder import piece_of
from tokrtl.hdl.cuts.safe import safe_seams
from tokrtl.sources.source import load_source


@dataclass(frozen=True)
class Reverse:
    """A kind of step that no code was written for."""


@pytest.mark.parametrize("part", ["normalizer", "pre_tokenizer", "model"])
@pytest.mark.parametrize("use", [tokrtl.Core, most_ids, lambda spec: ids_of(spec, "a")])
def test_an_unknown_step_is_an_error(part, use):
    spec = replace(
        tokrtl.load_spec(SMALL), **{part: Reverse() if part == "model" else (Reverse(),)}
    )
    with pytest.raises(TypeError, match="Reverse is no kind of step"):
        use(spec)


def test_an_unknown_step_is_an_error_in_the_dealer_and_the_decoder():
    with pytest.raises(TypeError, match="Reverse is no kind of step"):
        safe_seams(replace(tokrtl.load_spec(SMALL), normalizer=(Reverse(),)))
    rules = load_source(SMALL, {"decoder": True}).decoding
    with pytest.raises(TypeError, match="Reverse is no kind of step"):
        piece_of(replace(rules, steps=(Reverse(),)), 1, first=True)
