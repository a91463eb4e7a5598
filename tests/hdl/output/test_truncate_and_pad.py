"""Truncation, the template and padding, in Verilog against the reference."""

import json
from itertools import product

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import tokrtl
from support import exact, saved

LENGTHS = range(12)
PAD = {"pad": True}


def half(length, letters):
    return " ".join((letters * length)[:length])


@pytest.fixture
def source(tmp_path):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *"abcxyz"]
    tokenizer = Tokenizer(models.WordPiece({token: n for n, token in enumerate(tokens)}))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return saved(tokenizer, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"max_length": 8, **PAD},
        {"max_length": 8, "truncate_side": "left", "pad_side": "left", **PAD},
        {"pairs": True},
        {"pairs": True, "max_length": 8, **PAD},
        {"pairs": True, "max_length": 7, "truncate_side": "left"},
        {"pairs": True, "max_length": 3},
    ],
    ids=str,
)
def test_lengths_around_every_boundary(source, tmp_path, options):
    tokrtl.generate(source, tmp_path / "core", **options)
    documents = [half(length, "abc") for length in LENGTHS]
    if options.get("pairs"):
        documents += [(half(a, "abc"), half(b, "xyz")) for a, b in product(LENGTHS, repeat=2)]
    exact(tmp_path / "core", documents, simulator="icarus")
    exact(tmp_path / "core", documents, simulator="icarus", template=False, stalls=0.6)


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["only_first", "only_second"])
def test_what_the_reference_cannot_truncate_is_flagged(source, tmp_path, strategy):
    tokrtl.generate(source, tmp_path / "core", pairs=True, max_length=8, truncation=strategy)
    lengths = list(product(range(9), repeat=2))
    documents = [(half(a, "abc"), half(b, "xyz")) for a, b in lengths]
    result = tokrtl.compare(tmp_path / "core", documents, simulator="icarus")
    kept_whole = strategy == "only_first"
    assert result.different == 0
    assert result.flagged == sum(sum(pair) > 5 and pair[kept_whole] >= 5 for pair in lengths)


@pytest.mark.slow
def test_a_pair_from_the_command_line(source, tmp_path, cli):
    cli("generate", source, "-o", tmp_path / "core", "--pairs", "--max-length", 8, "--pad")
    (tmp_path / "a.jsonl").write_text(
        '{"text": "a", "text_pair": "x y"}\n{"text": "a a a a a a a"}'
    )
    result = cli(
        "encode", tmp_path / "core", tmp_path / "a.jsonl", "--simulator", "icarus", "--json"
    )
    pair, long = json.loads(result.stdout)["documents"]
    assert pair == {
        "ids": [2, 4, 3, 7, 8, 3, 0, 0],
        "status": 0,
        "type_ids": [0, 0, 0, 1, 1, 1, 0, 0],
        "attention_mask": [1, 1, 1, 1, 1, 1, 0, 0],
    }
    assert long["status"] == 4


def test_a_core_without_pairs_refuses_one(small):
    with pytest.raises(tokrtl.TokrtlError, match="--pairs"):
        tokrtl.encode(small, [("a", "b")])
