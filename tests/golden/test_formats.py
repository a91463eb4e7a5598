"""The sources beside tokenizer.json and vocab.json."""

import json
import random
from pathlib import Path

import pytest
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec

import random_tokenizers as random_
import tokrtl
from scripts.measure.sources import as_tokenizer_bin
from support import AG_BPE, AS_SAVED, agrees, bpe_json, ids_of
from tokrtl import TokrtlError
from tokrtl.golden.decoder import Ids, decode
from tokrtl.sources.source import load_source

WORDS = "[PAD]\n[UNK]\n[CLS]\n[SEP]\nab\nAb\n##c\n\u2028x\nz\n".encode()
RANKS, _ = random_.rank_file(random.Random(3))
MODEL, _ = random_.sentencepiece_model(random.Random(1))


@pytest.fixture
def read(tmp_path):
    def read(name, data, **options):
        (tmp_path / name).write_bytes(data)
        return load_source(tmp_path / name, options)

    return read


@pytest.mark.parametrize("saved", AS_SAVED.values(), ids=AS_SAVED)
@pytest.mark.parametrize(
    ("name", "data", "options"),
    [
        ("vocab.txt", WORDS, {"lowercase": True}),
        ("tokenizer.model", RANKS, {"pattern": "gpt2"}),
        ("ag.json", json.dumps(json.loads(AG_BPE.read_bytes()), indent=1).encode(), {}),
    ],
    ids=["vocab.txt", "ranks", "ag-bpe"],
)
def test_files_as_users_save_them(read, saved, name, data, options):
    assert read(name, saved(data), **options).spec == read(name, data, **options).spec


def test_vocab_txt_takes_its_casing_from_a_flag_or_its_config(read, tmp_path):
    assert ids_of(read("vocab.txt", WORDS, lowercase=False).spec, "Abc z") == [2, 5, 6, 8, 3]
    (tmp_path / "tokenizer_config.json").write_text('{"do_lower_case": true}')
    assert ids_of(read("renamed.txt", WORDS).spec, "Abc[SEP]") == [2, 4, 6, 3, 3]
    assert ids_of(tokrtl.load_spec(tmp_path / "vocab.txt", lowercase=False), "Ab") == [2, 5, 3]


def changed_model(**fields):
    proto = ModelProto.FromString(MODEL)
    proto.trainer_spec.MergeFrom(TrainerSpec(**fields))
    return proto.SerializeToString()


def llama_like():
    proto = ModelProto(trainer_spec={"model_type": "BPE", "byte_fallback": True})
    proto.normalizer_spec.remove_extra_whitespaces = False
    fixed = [("<unk>", "UNKNOWN"), ("<s>", "CONTROL"), ("</s>", "CONTROL")]
    for piece, kind in [*fixed, *((byte, "BYTE") for byte in random_.BYTE_TOKENS)]:
        proto.pieces.add(piece=piece, type=kind)
    for score, piece in enumerate(["ab", "▁a", "▁▁", "bc", "▁ab", *"▁abcé"]):
        proto.pieces.add(piece=piece, score=-(score // 2))
    return proto.SerializeToString()


def test_tokenizer_bin_equals_sentencepiece_on_the_same_vocabulary(read):
    converted = read("any name", as_tokenizer_bin(llama_like()), bos=True)
    original = read("tokenizer.model", llama_like(), bos=True)
    rng = random.Random(1)
    agrees(converted.spec, original.reference, [random_.text(rng) for _ in range(300)])
    assert ids_of(converted.spec, "z") == [1, 264, ord("z") + 3]


def test_ag_bpe_equals_what_its_own_encoder_gave():
    source = load_source(AG_BPE, {"decoder": True})
    recorded = Path(__file__).with_name("data") / "ag_bpe_recorded.jsonl"
    rows = list(map(json.loads, recorded.read_text().splitlines()))
    assert [ids_of(source.spec, row["text"]) for row in rows] == [row["ids"] for row in rows]
    assert [decode(source.decoding, Ids(row["ids"]))[0] for row in rows] == [
        row["decoded"] for row in rows
    ]


def test_the_llama3_preset_and_special_tokens(read):
    count = RANKS.count(b"\n")
    spec = read("r", RANKS, pattern="llama3", bos=True, special={"<x>": 999}).spec
    assert ids_of(spec, "<|eot_id|><x>") == [count, count + 9, 999]


@pytest.mark.parametrize(
    ("name", "data", "options", "cause"),
    [
        ("vocab.txt", WORDS, {}, "--lowercase or --cased"),
        ("vocab.txt", b"a\nb\n", {"lowercase": True}, "no unknown token"),
        ("vocab.txt", b"\n", {"lowercase": True}, "is empty"),
        ("vocab.txt", b"[UNK]\ra\r", {"lowercase": True}, "CR alone"),
        ("a.model", b"", {}, "empty or damaged"),
        ("a.model", MODEL[:200], {}, "truncated|damaged"),
        ("a.model", MODEL[:-3], {}, "truncated"),
        ("a.model", changed_model(model_type="WORD"), {}, "word model"),
        ("a.model", changed_model(model_type="CHAR"), {}, "char model"),
        ("a.model", changed_model(treat_whitespace_as_suffix=True), {}, "as_suffix"),
        ("a.model", MODEL, {"pattern": "gpt2"}, "for a rank file"),
        ("a.model", MODEL, {"max_length": 1, "bos": True, "eos": True}, "under the template"),
        ("a.bin", as_tokenizer_bin(llama_like())[:-1], {}, "truncated"),
        ("a.bin", as_tokenizer_bin(llama_like())[:45], {}, "truncated"),
        ("a.model", RANKS, {}, "no pattern"),
        ("a.model", RANKS, {"pattern": "lama3"}, "no preset"),
        ("a.model", b"YQ== 0\nYg==\n", {"pattern": "gpt2"}, "line 2 .* not a token"),
        ("a.model", b"YQ== 0\n\nYg== 0\n", {"pattern": "gpt2"}, "line 3 .* rank 0 of line 1"),
        ("a.model", b"YQ== 0\n", {"pattern": "gpt2"}, "byte 0x00"),
        ("a.model", RANKS, {"pattern": "gpt2", "special": {"<a>": 1}}, "is a rank"),
        ("a.model", RANKS, {"pattern": "gpt2", "special": {"<": 998, "<a": 999}}, "which starts"),
        ("a.json", b'{"merges": {}, "vocab": {"a": 0}}', {}, "special_tokens"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(read, name, data, options, cause):
    with pytest.raises(TokrtlError, match=cause):
        read(name, data, **options)


def test_a_damaged_model_is_read_or_refused_and_nothing_else(read):
    rng = random.Random(1)
    refused = 0
    for _ in range(150):
        data = bytearray(MODEL)
        data[rng.randrange(len(data))] = rng.randrange(256)
        try:
            read("a.model", data)
        except TokrtlError:
            refused += 1
    assert 0 < refused < 150


@pytest.mark.parametrize(
    ("vocab", "merges"), [("vocab.json", "merges.TXT"), ("VOCAB.JSON", "Merges.txt")]
)
def test_names_may_be_in_any_case(vocab, merges, tmp_path):
    (tmp_path / vocab).write_text(json.dumps(bpe_json([("a", "b")])["model"]["vocab"]))
    (tmp_path / merges).write_text("a b\n")
    for source in (tmp_path, tmp_path / vocab, tmp_path / merges):
        assert ids_of(tokrtl.load_spec(source), "ab") == [256]
