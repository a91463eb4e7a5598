"""GGUF files, against llama.cpp itself."""

import random
import struct
from dataclasses import replace

import numpy as np
import pytest
from gguf import GGUFWriter, TokenType

import random_gguf as gguf_
import random_tokenizers as random_
import tokrtl
from support import agrees, exact, ids_of
from tokrtl import TokrtlError
from tokrtl.golden.decoder import Ids, decode
from tokrtl.golden.document import Document
from tokrtl.golden.model import Model
from tokrtl.golden.readers.gguf.header import Header, vocabulary_of
from tokrtl.golden.readers.gguf.patterns import SCHEMES
from tokrtl.golden.spec import template_between
from tokrtl.hdl.text.splitter.automaton import compile_split
from tokrtl.sources.source import load_source

MERGES = [("a", "b"), ("Ġ", "ab"), ("1", "2")]
A, SPACE, AB, SPACE_AB, ONE_TWO, BOS, EOS, USERS = 64, 220, 256, 257, 258, 259, 260, 261
LETTERS = [*"''sSſdlLrvemtabcAZǅʰ中あ가\u200d²1٣   \t\n\r\x0b\u3000\u2003\x85./!+_€`$(|，。🧭\x00"]
LETTERS += ["'ll", "'Re", "1234", "\u1c89", "\U0002a6e0"]
NEWER_THAN_9222 = {"laguna", "ufakzeka", "k2-horizon", "minicpm5", "inkling2", "spark2_5", "zonos3"}
NEWER_THAN_9222 |= {"granite-embed-multi-97m", "tekken-num3"}


@pytest.fixture
def file(tmp_path):
    def write(pre="gpt-2", **keys):
        return gguf_.byte_level(tmp_path / "model.gguf", MERGES, pre=pre, **keys)

    return write


@pytest.mark.hub
@pytest.mark.slow
@pytest.mark.parametrize("kind", gguf_.KINDS)
def test_random_vocabularies_equal_llama_cpp(kind, llama_tokenize, tmp_path):
    for rng in map(random.Random, range(6)):
        source = load_source(gguf_.vocabulary(rng, kind, tmp_path / "a.gguf"), {})
        assert source.reference.title == "llama.cpp's llama-tokenize"
        texts = [random_.text(rng, 20, [*gguf_.ADDED, "\n"]) for _ in range(200)]
        agrees(source.spec, source.reference, texts)
        agrees(source.spec, source.reference, texts[:5], plain_text=True)


@pytest.mark.hub
@pytest.mark.slow
def test_each_named_pattern_cuts_where_llama_cpp_does(llama_tokenize, tmp_path):
    rng = random.Random(1)
    few = (rng.sample(LETTERS, rng.choice([3, 6, 20])) for _ in range(500))
    texts = ["".join(rng.choices(letters, k=rng.randint(1, 10))) for letters in few]
    merges = gguf_.joining_neighbours(texts)
    names = {scheme: name for name, scheme in reversed(SCHEMES.items()) if scheme.of_bytes}
    for name in sorted({*names.values()} - NEWER_THAN_9222):
        source = load_source(gguf_.byte_level(tmp_path / "a.gguf", merges, pre=name), {})
        assert source.reference.title, name
        agrees(source.spec, source.reference, texts)
    for split in {split for scheme in names for split in scheme.splits}:
        assert compile_split(split).steps


@pytest.mark.hub
@pytest.mark.slow
@pytest.mark.parametrize("kind", gguf_.KINDS)
def test_each_kind_in_verilog_against_llama_cpp(kind, llama_tokenize, tmp_path):
    rng = random.Random(2)
    tokrtl.generate(gguf_.vocabulary(rng, kind, tmp_path / "a.gguf"), tmp_path / "core")
    texts = [random_.text(rng, 20, [*gguf_.ADDED, "\n", "\u3000"]) for _ in range(25)]
    result = exact(tmp_path / "core", texts, simulator="icarus", gaps=0.2, stalls=0.3)
    assert result.reference == "llama.cpp's llama-tokenize"


@pytest.mark.slow
def test_the_core_keeps_no_weights_and_says_what_it_was_compared_with(file, tmp_path, cli):
    path = file(weights=np.full(4096, 1.5, np.float32))
    with path.open("r+b") as huge:
        huge.truncate(20 << 30)
    tokrtl.generate(path, tmp_path / "core")
    kept = (tmp_path / "core" / "tokenizer_source" / "tokenizer.gguf").read_bytes()
    assert (len(kept) < 5000, struct.pack("<f", 1.5) in kept) == (True, False)
    assert tokrtl.load_spec(tmp_path / "core") == tokrtl.load_spec(path)
    said = cli("compare", tmp_path / "core", "--text", "ab", "--simulator", "amaranth", PATH="")
    assert "0 (core = golden model; llama.cpp's llama-tokenize is not installed)" in said.stdout


def test_flags_for_bos_and_eos_and_the_options_that_override_them(file):
    path = file(bos_token_id=BOS, eos_token_id=EOS, add_bos_token=True)
    assert ids_of(tokrtl.load_spec(path), "ab") == [BOS, AB]
    assert ids_of(tokrtl.load_spec(path, bos=True, eos=True), "ab") == [BOS, AB, EOS]
    assert ids_of(tokrtl.load_spec(path, bos=False), "ab") == [AB]
    assert ids_of(tokrtl.load_spec(file("llama-bpe", bos_token_id=BOS)), "") == [BOS]


@pytest.mark.parametrize(
    ("pre", "ids"),
    [
        ("sarvam-moe", [0, 0, 0]),
        ("domyn-small", [0, 0, 0]),
        ("gemma4", [4, 2]),
        ("granite-embed-multi-311m", [4, 2]),
    ],
)
def test_only_gemmas_scheme_insists_on_a_bos_and_looks_line_ends_up(tmp_path, pre, ids):
    path = gguf_.of_characters(tmp_path / "a.gguf", pre, bos_token_id=4, add_bos_token=False)
    assert ids_of(tokrtl.load_spec(path), "\n\n\n") == ids


def test_some_schemes_have_no_bos_unless_the_file_names_one(file):
    assert ids_of(tokrtl.load_spec(file("dbrx"), bos=True), "") == [11]
    for pre in ("chatglm-bpe", "glm4", "glm5", "inkling2"):
        with pytest.raises(TokrtlError, match="no such token"):
            tokrtl.load_spec(file(pre), bos=True)


def test_a_pattern_replaces_only_how_a_scheme_splits(file):
    path = file("tekken-num3", added=gguf_.ordinary(["ba"]), bos_token_id=A)
    assert ids_of(tokrtl.load_spec(path, pattern="tekken"), "ba") == [A, 259]
    with pytest.raises(TokrtlError, match="'mmbert', which has code of its own"):
        tokrtl.load_spec(file("mmbert"), pattern="gpt2")


STOPS = [
    ("<|fim_pad|> <|repo_name|> <|file_sep|> <|fim_prefix|>", {}, [11, 259, 260, 261]),
    ("<|fim_pad|> <|im_end|>", {"fim_pad_token_id": 5, "eot_token_id": 6}, [5, 6, 11, 260]),
    ("<|end|> <|call|> <|return|>", {"eot_token_id": 259}, [11, 260, 261]),
    ("</s> <|tool_response>", {"eos_token_id": 259}, [260]),
]


@pytest.mark.parametrize(("names", "keys", "ids"), STOPS)
def test_stop_ids(file, names, keys, ids):
    path = file(added=gguf_.ordinary(names.split()), **keys)
    assert sorted(load_source(path, {}).reference.stop_ids) == ids


def test_tokens_that_llama_cpp_knows_by_name(file):
    names = gguf_.ordinary(["<|plamo:fim_prefix|>", "<|plamo:eos|>"]) | {"</s>": TokenType.CONTROL}
    source = load_source(file(added=names, eos_token_id=260), {"decoder": True})
    assert [token.id for token in source.spec.added_tokens] == [259]
    assert decode(source.decoding, Ids([261]))[0] == "</s>"
    with pytest.raises(TokrtlError, match=r"both '<PAD>' and '\[PAD\]'"):
        tokrtl.load_spec(file(added=gguf_.ordinary(["<PAD>", "[PAD]"])))


@pytest.mark.hub
@pytest.mark.slow
@pytest.mark.parametrize("adds_bos", [True, False])
def test_llama_cpp_judges_the_ends_that_no_option_chose(file, llama_tokenize, adds_bos):
    path = file(bos_token_id=BOS, eos_token_id=EOS, add_bos_token=adds_bos, add_eos_token=True)
    for options, eos in (({}, [EOS]), ({"eos": False}, [])):
        source = load_source(path, options)
        misread = replace(source.spec, template=template_between([A], []))
        source.reference.follow(misread, read=misread)
        ids = [token.id for token in source.reference.encode(Document(b"ab"))]
        assert ids == ([BOS, AB, *eos] if adds_bos else [AB, *eos])


def test_plain_text_turns_off_control_tokens_and_not_the_users(file):
    spec = tokrtl.load_spec(file())
    assert ids_of(spec, "<s></s><x>") == [BOS, EOS, USERS]
    assert {*ids_of(spec, "<s></s><x>", plain_text=True)} & {BOS, EOS, USERS} == {USERS}


def test_an_unknown_pattern_is_refused_by_name_and_can_be_overridden(file, caplog):
    with pytest.raises(TokrtlError, match=r"--pattern .* 'new-model', which is unknown"):
        tokrtl.load_spec(file("new-model"))
    with pytest.raises(TokrtlError, match="'jais-2', which counts up to 512 blanks"):
        tokrtl.load_spec(file("jais-2"))
    source = load_source(file("new-model"), {"pattern": "qwen2"})
    assert ids_of(source.spec, " ab12") == [SPACE_AB, 16, 17]
    assert source.reference.why_absent == "llama.cpp takes no --pattern"
    assert ids_of(tokrtl.load_spec(file("")), "12") == [ONE_TWO]
    assert "has no tokenizer.ggml.pre" in caplog.text


def test_added_tokens_that_overlap_flag_their_document(file):
    added = dict.fromkeys((">>A<<", "<|endoftext|>"), TokenType.CONTROL)
    model = Model(tokrtl.load_spec(file(added=added)))
    texts = (b">>A<<<|endoftext|>", b">>A<<|endoftext|>")
    assert [model.encode(Document(text))[1] for text in texts] == [0, 2]
    assert model.encode(Document(texts[1], plain_text=True))[1] == 0


@pytest.mark.parametrize(("keys", "ids"), [({}, [0]), ({"lowercase": True}, [3])])
def test_wordpiece_strips_marks_only_in_files_that_name_their_normalizer(tmp_path, keys, ids):
    tokens = gguf_.ordinary(["?", "[", "]", "▁e"])
    keys = {f"tokenizer.ggml.normalizer.{key}": value for key, value in keys.items()}
    ends = {"unknown_token_id": 0, "bos_token_id": 1, "seperator_token_id": 2}
    spec = tokrtl.load_spec(gguf_.write(tmp_path / "a.gguf", "bert", tokens, **ends, **keys))
    assert ids_of(spec, "É e\u0301") == [1, 3, *ids, 2]


@pytest.mark.slow
def test_a_word_past_the_limit_is_flagged_unless_it_has_failed(tmp_path):
    ends = {"unknown_token_id": 0, "bos_token_id": 0, "seperator_token_id": 0}
    path = gguf_.write(tmp_path / "a.gguf", "bert", gguf_.ordinary(["?", "▁a", "a"]), **ends)
    tokrtl.generate(path, tmp_path / "core", piece_lookahead=8)
    texts = ["a" * 7, "a" * 8, "ab" + "a" * 20, "a"]
    packets = tokrtl.encode(tmp_path / "core", texts, template=False, simulator="icarus").documents
    assert [one.flagged for one in packets] == [False, True, False, False]
    assert [packets[n].ids for n in (0, 2, 3)] == [[1] + [2] * 6, [0], [1]]


def test_the_decoder_gives_each_tokens_piece(file, tmp_path):
    rules = load_source(file(), {"decoder": True}).decoding
    assert decode(rules, Ids([BOS, SPACE_AB, USERS, 127, 102])) == (" ab<x>é", 0)
    tokens = gguf_.ordinary(["▁", "a", "▁a"]) | dict.fromkeys(random_.BYTE_TOKENS, TokenType.BYTE)
    path = gguf_.write(tmp_path / "b.gguf", "llama", {"<▁>": TokenType.CONTROL} | tokens)
    rules = load_source(path, {"decoder": True}).decoding
    assert decode(rules, Ids([0, 3, 3, 4 + 0x41]))[0] == "a aA"
    assert decode(rules, Ids([0, 3], keep_special=True))[0] == "<▁> a"


def test_a_file_that_is_cut_short_or_damaged_is_refused(file):
    path = file()
    whole, rng = path.read_bytes(), random.Random(1)
    for size in (4, 23, 24, 100, len(whole) // 2, len(whole) - 40):
        path.write_bytes(whole[:size])
        with pytest.raises(TokrtlError, match="truncated"):
            tokrtl.load_spec(path)
    refused = 0
    for _ in range(100):
        data = bytearray(whole)
        data[rng.randrange(rng.choice([500, len(data)]))] = rng.randrange(256)
        path.write_bytes(data)
        try:
            tokrtl.load_spec(path)
        except TokrtlError:
            refused += 1
    assert 0 < refused < 100


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        (struct.pack("<IQQ", 3, 0, 1 << 60), "claims to have .* keys"),
        (struct.pack("<IQQQ", 3, 0, 1, 1 << 33), "header of over 256 MiB"),
        (struct.pack("<IQQQIIQ", 3, 0, 1, 0, 9, 8, 1 << 30), "claims .* values of STRING"),
        (struct.pack("<IQQQIIQ", 3, 0, 1, 0, 9, 0, 1 << 33), "claims .* values of UINT8"),
        (struct.pack("<IQQ", 3, 1 << 60, 0), "no vocabulary"),
        (struct.pack("<IQQQI", 3, 0, 1, 0, 13), "damaged: 13 is no type of value"),
        (struct.pack("<IQQQB", 3, 0, 1, 1, 0xFF), "damaged: one of its keys is not UTF-8"),
        (struct.pack("<IQQ", 3, 0, 2), "damaged: it has the key '' twice"),
        (struct.pack("<I", 1), "GGUF version 1"),
        (struct.pack(">I", 3), "big-endian"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_impossible_counts_in_a_huge_file(tmp_path, start, cause):
    with (tmp_path / "a.gguf").open("wb") as huge:
        huge.write(b"GGUF" + start)
        huge.truncate(20 << 30)
    with pytest.raises(TokrtlError, match=cause):
        tokrtl.load_spec(tmp_path / "a.gguf")


def test_the_header_is_read_as_the_gguf_package_writes_it(tmp_path):
    values = {"string": "é", "bool": True, "float32": -1.5, "float64": 0.1, "array": [1, -2]}
    for bits in (8, 16, 32, 64):
        values |= {f"int{bits}": -(1 << bits - 1), f"uint{bits}": (1 << bits) - 1}
    writer = GGUFWriter(tmp_path / "a.gguf", "llama")
    for kind, value in values.items():
        getattr(writer, f"add_{kind}")(f"tokenizer.ggml.{kind}", value)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    header = Header(vocabulary_of(tmp_path / "a.gguf"), "a.gguf")
    assert {kind: header.get(kind, type(value)()) for kind, value in values.items()} == values


def test_other_kinds_are_called_by_name(tmp_path):
    with pytest.raises(TokrtlError, match="of the kind 'plamo2' is not supported"):
        tokrtl.load_spec(gguf_.write(tmp_path / "a.gguf", "plamo2", gguf_.ordinary("ab")))
