import json
import random

import pytest
from tokenizers import Regex, Tokenizer, models
from tokenizers import normalizers as n

import random_tokenizers as random_
from support import ROUGH, check_stage, load, run_stage
from tokrtl import Normalizer
from tokrtl.golden.document import Document
from tokrtl.golden.model import Model
from tokrtl.golden.unicode import mark_order
from tokrtl.hdl.stage import stages_of
from tokrtl.hdl.text.mapper import Mapper
from tokrtl.sim.expected import expected_items
from tokrtl.sim.items import meaning

NORMALIZERS = {
    "bert": n.BertNormalizer,
    "nfkc": n.NFKC,
    "strip": n.Strip,
    "precompiled": lambda: n.Precompiled(random_.charsmap()),
    "replace": lambda: n.Sequence(
        [n.Prepend("ab"), n.Replace("aba", "É "), n.Replace(Regex(" {2,}"), ""), n.Lowercase()]
    ),
}


def spec_with(normalizer):
    tokenizer = Tokenizer(models.WordPiece({"[UNK]": 0}))
    tokenizer.normalizer = normalizer
    tokenizer.add_special_tokens(["<s>"])
    return load(json.loads(tokenizer.to_str()))[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", NORMALIZERS)
def test_hardware_equals_golden_equals_reference(name):
    normalizer, rng = NORMALIZERS[name](), random.Random(1)
    spec, marks = spec_with(normalizer), list(mark_order())
    texts = [random_.text(rng, 12) for _ in range(60)] + [" ".join(random_.RULES)]
    texts += [rng.choice("aeΩ") + "".join(rng.choices(marks[:200], k=9)) for _ in range(10)]
    normalize = Model(spec).stages["normalizer"]
    assert ["".join(normalize(text)) for text in texts] == list(
        map(normalizer.normalize_str, texts)
    )
    check_stage(Normalizer(spec), spec, "normalizer", texts, ROUGH)
    assert check_stage(Normalizer(spec), spec, "normalizer", ["The text, " * 40]) <= 400 + 110


def test_a_character_that_composes_takes_four_clocks():
    spec = spec_with(n.NFC())
    assert check_stage(Normalizer(spec), spec, "normalizer", ["é" * 60]) <= 60 * 5 + 110


def test_neighbouring_maps_are_one_table():
    stages = stages_of(Normalizer(spec_with(n.Sequence([n.BertNormalizer(), n.Replace("a", "b")]))))
    assert sum(isinstance(stage, Mapper) for stage in stages.values()) == 1


@pytest.mark.parametrize(
    ("normalizer", "text_of"),
    [
        (n.Strip(), lambda run: "a" + " " * run),
        (n.NFD(), lambda run: "x" + "\u0301" * (run - 1) + "\u0323"),
        (n.NFC(), lambda run: "a" + "\u0316" * (run - 1) + "\u0301"),
    ],
    ids=["strip", "sort", "compose"],
)
def test_a_run_is_exact_up_to_its_limit_and_then_flagged(normalizer, text_of):
    spec = spec_with(normalizer)
    texts = [text_of(6), text_of(40), "é " + text_of(6)]
    traces = [expected_items(Model(spec), Document(text.encode())) for text in texts]
    stage = Normalizer(spec, space_run=6, mark_run=6)
    sent, _ = run_stage(stage, [trace["added_raw"] for trace in traces], ROUGH)
    first, _, last = (meaning(trace["normalizer"]) for trace in traces)
    assert (sent[: len(first)], sent[-len(last) :]) == (first, last)
    assert sent[-len(last) - 1].value == 2
