"""Real vocabularies. One of each family runs in Verilog; `make measure` runs them all."""

import json
import os
import string
import subprocess
import sys
from dataclasses import replace

import pytest
from huggingface_hub import hf_hub_download

import random_tokenizers as random_
import tokrtl
from scripts.measure import sources
from support import PROSE, SAMPLE, agrees, exact, ids_of
from tokrtl.constraints.targets import LARGE_TARGETS
from tokrtl.sources.source import load_source

pytestmark = [pytest.mark.hub, pytest.mark.slow]

TEXTS = [
    *SAMPLE.read_text().splitlines(),
    *("", "".join(random_.RARE), " ".join(random_.RARE), "ab" * 50 + " " + "я" * 101),
    "[CLS] a[SEP]b \t\u3000<mask> </s>x <|endoftext|><|de|>    <extra_id_7>",
]


def table_bits(core):
    return json.loads((core / "manifest.json").read_text())["table_bits"]


@pytest.mark.parametrize("model", [*sources.BYTE_LEVEL, *sources.WORDPIECE[1:], sources.XLM_R])
def test_the_golden_model(model):
    source = load_source(model, {})
    agrees(source.spec, source.reference, TEXTS)
    agrees(source.spec, source.reference, TEXTS, plain_text=True, template=False)


def test_t5_from_its_sentencepiece_model():
    source = load_source(hf_hub_download(sources.T5, "spiece.model"), {"eos": True})
    agrees(source.spec, source.reference, [*TEXTS, SAMPLE.read_text() * 40])
    assert ids_of(source.spec, "Hello") == [8774, 1]


def test_vocab_txt_gives_the_same_tokenizer_as_tokenizer_json():
    hf_hub_download(sources.WORDPIECE[0], "tokenizer_config.json")
    words = tokrtl.load_spec(hf_hub_download(sources.WORDPIECE[0], "vocab.txt"))
    whole = tokrtl.load_spec(sources.WORDPIECE[0])
    assert replace(words, alignment=whole.alignment) == whole  # their post-processors differ


def test_multilingual_bert(tmp_path):
    tokrtl.generate(sources.WORDPIECE[2], tmp_path)
    [packet] = tokrtl.encode(tmp_path, ['is there any doubt about it "None whatsoever"']).documents
    known = "101 10124 11155 11178 86697 10978 10271 107 86481 12976 11669 23433 107 102"
    assert packet.ids == list(map(int, known.split()))
    exact(tmp_path, TEXTS, gaps=0.2, stalls=0.5)
    assert exact(tmp_path, [PROSE * 100]).bytes_per_clock > 0.99


def test_t5(tmp_path):
    fits = tokrtl.generate(sources.T5, tmp_path, target="ecp5-85f").targets
    assert all(fit.fits for fit in fits[: len(LARGE_TARGETS)])
    exact(tmp_path, [*TEXTS, "z" * 3001], gaps=0.2, stalls=0.5)
    exact(tmp_path, [c * n for c in string.punctuation + "gnz0" for n in range(1, 60)])
    assert exact(tmp_path, [PROSE * 100]).bytes_per_clock > 0.99
    assert table_bits(tmp_path) < 3_200_000


def test_o200k_harmony(tmp_path, wheel, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(wheel("tiktoken")))
    tokrtl.generate("o200k_harmony", tmp_path)
    monkeypatch.delenv("TIKTOKEN_CACHE_DIR")
    packets = tokrtl.encode(tmp_path, ["-" * 192, "-" * 197, "-" * 198, "<|start|>"]).documents
    assert [packet.ids for packet in packets] == [
        [7535, 7535, 7535],
        [7535, 7535, 7535, 26067],
        [7535, 7535, 98699],
        [200006],
    ]
    exact(tmp_path, TEXTS, gaps=0.2, stalls=0.5)
    assert exact(tmp_path, [PROSE * 100]).bytes_per_clock > 0.9
    for spaces, clocks in ((80, 64), (8192, 12)):
        assert exact(tmp_path, ["Hello" + " " * spaces]).clocks < clocks * (5 + spaces)
    assert table_bits(tmp_path) < 9_500_000


def test_llama_3s_odd_tokens(tmp_path, wheel):
    tokrtl.generate(wheel("llama-3"), tmp_path, pattern="llama3", bos=True)
    exact(tmp_path, [" považuje", " považujeme", "x" * 64 + "lantıza", "<|eot_id|>", *TEXTS])
    assert tokrtl.encode(tmp_path, [" považuje"]).documents[0].ids[0] == 128000


def test_mistral_and_its_decoder(tmp_path, wheel):
    tokrtl.generate(wheel("mistral"), tmp_path, decoder=True)
    exact(tmp_path, [*TEXTS, *(" " * n + "a" for n in range(100))], gaps=0.2, stalls=0.5)
    result = exact(tmp_path, [PROSE * 100])
    assert min(result.bytes_per_clock, result.decoder.bytes_per_clock) > 0.95


def test_a_model_with_no_tokenizer_json_loads_from_the_cache():
    tokrtl.load_spec("dslim/bert-base-NER")
    program = "import tokrtl; print(len(tokrtl.load_spec('dslim/bert-base-NER').model.ids))"
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    assert subprocess.check_output([sys.executable, "-c", program], env=offline) == b"28996\n"


def test_long_runs_in_cl100k_are_not_flagged(tmp_path, wheel, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(wheel("tiktoken")))
    remedies = [fit.would_fit_with for fit in tokrtl.generate("cl100k_base", tmp_path).targets]
    assert remedies[: len(LARGE_TARGETS)] == [
        "--tables axi",
        "--tables axi",
        "--target xck26",
        None,
    ]
    exact(tmp_path, [letter * 5000 + " end" for letter in "a~A7 \n水"])
