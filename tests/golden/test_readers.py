import codecs
import json

import pytest

from support import SMALL, added_token, bpe_json, load
from tokrtl import TokrtlError
from tokrtl.golden.tokenizer_json import read_tokenizer_json
from tokrtl.golden.vocab_merges import read_vocab_merges

MERGES = [("a", "b"), ("ab", "c"), ("#", "#")]
VOCAB = json.dumps(bpe_json(MERGES)["model"]["vocab"], indent=1).encode()
LINES = b"#version: 0.2\na b\nab c\n# #\n"
AS_SAVED = {
    "byte-order mark": lambda data: codecs.BOM_UTF8 + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "blank last line": lambda data: data + b"\n\n",
    "no last newline": bytes.rstrip,
}


def with_model(**fields):
    tokenizer = bpe_json(MERGES, without=fields.pop("without", ""))
    return tokenizer | {"model": tokenizer["model"] | fields}


@pytest.mark.parametrize("saved", AS_SAVED.values(), ids=AS_SAVED)
def test_files_as_users_save_them(saved):
    clean, _ = load(bpe_json(MERGES))
    pretty = json.dumps(bpe_json(MERGES), indent=1).encode()
    assert read_tokenizer_json(saved(pretty), "t")[0] == clean
    spec, reference = read_vocab_merges(saved(VOCAB), saved(LINES))
    assert spec == clean
    assert reference.encode("abc##") == [spec.model.ids[b"abc"], spec.model.ids[b"##"]]


def test_older_spellings_give_the_same_spec():
    old = with_model(merges=["a b", "ab c", "# #"])
    del old["model"]["type"]
    old["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": [old["pre_tokenizer"]]}
    assert load(old)[0] == load(bpe_json(MERGES))[0]


def test_added_tokens_get_the_ids_that_the_reference_gives_them():
    spec, reference = load(bpe_json(MERGES, added=[added_token("<x>", id=9999), added_token("ab")]))
    assert {token.text: [token.id] for token in spec.raw_tokens} == {
        text: reference.encode(text) for text in ("<x>", "ab")
    }


@pytest.mark.parametrize(
    ("tokenizer", "cause"),
    [
        ([], 'no "model"'),
        (bpe_json(version="2.0"), "tokenizers 1.0"),
        (with_model(type="Unigram"), "model Unigram"),
        (with_model(type="WordLevel"), "model WordLevel"),
        (with_model(dropout=0.1), "dropout"),
        (with_model(ignore_merges=True), "ignore_merges"),
        (with_model(end_of_word_suffix="</w>"), "end_of_word_suffix"),
        (with_model(unk_token="a", without="z"), "unk_token"),
        (with_model(byte_fallback=True, without="z"), "byte_fallback"),
        (with_model(merges=[["a", "q"]]), "merge 1 needs 'aq'"),
        (with_model(merges=["a b", "a"]), "merge 2 is not two tokens"),
        (with_model(merges=None), "merges"),
        (with_model(vocab={"a": 1, "b": 1}), "one id, 1, for both"),
        (with_model(vocab={"a": "1"}), "not a whole number"),
        (with_model(vocab={"a": 1 << 21}), "2,097,151"),
        (bpe_json(normalizer={"type": "Precompiled"}), "normalizer Precompiled"),
        (bpe_json(normalizer=7), "not a JSON object"),
        (bpe_json(pre_tokenizer={"type": "Metaspace"}), "pre-tokenizer Metaspace"),
        (bpe_json(pre_tokenizer=None), "no ByteLevel"),
        (bpe_json(added=[{"content": "x"}]), "tokenizers cannot load"),
    ],
)
def test_refusals_name_the_cause(tokenizer, cause):
    with pytest.raises(TokrtlError, match=cause):
        load(tokenizer)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (SMALL.read_bytes()[:2000], "truncated"),
        (b"\x89PNG\r\n", "not UTF-8"),
        (b"[" * 100_000, "not JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_files(data, cause):
    with pytest.raises(TokrtlError, match=cause):
        read_tokenizer_json(data, "t")


@pytest.mark.parametrize(
    ("vocab", "lines", "cause"),
    [
        (VOCAB, b"", "merges.txt is empty"),
        (VOCAB, b"a b\nab", "line 2 of merges.txt is not two tokens"),
        (VOCAB, b"a b\nb c\n", "line 2 of merges.txt needs 'bc'"),
        (VOCAB, b"a b\n# #\n", "truncated .* 'abc'"),
        (b"[]", LINES, "not a table"),
        (b'{"a": 0, "b</w>": 1, "ab</w>": 2}', b"a b</w>", "end_of_word_suffix"),
        (b'{"a": 0, "b": 1, "ab": 2}', b"a b", "not byte-level"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_vocab_and_merges(vocab, lines, cause):
    with pytest.raises(TokrtlError, match=cause):
        read_vocab_merges(vocab, lines)
