import random
import struct

import pytest
from amaranth import Module, Signal, signed
from amaranth.sim import Simulator
from hypothesis import given, settings
from sentencepiece.sentencepiece_model_pb2 import ModelProto

import random_tokenizers as random_
import tokrtl
from support import ROUGH, agrees, check_stage, exact, load, run_stage, seeded
from tokrtl import TokrtlError, UnigramScorer
from tokrtl.golden.document import Document
from tokrtl.golden.model import Model
from tokrtl.hdl.models.unigram.arithmetic import Arithmetic
from tokrtl.sim.design import STEADY
from tokrtl.sim.expected import expected_items
from tokrtl.sim.items import meaning


def unigram(vocab, **fields):
    model = {"type": "Unigram", "unk_id": 0, "vocab": [["<unk>", -3.0], *vocab], **fields}
    return load({"model": model, "pre_tokenizer": {"type": "WhitespaceSplit"}})


def test_rounding_is_that_of_floating_point():
    numbers = Arithmetic(fraction_bits=0, score_bits=8, sum_bits=36, precision=24)
    m, value = Module(), Signal(signed(36))
    dropped, carry = numbers.rounding(m, value)
    rounded = numbers.fill(m, value, dropped, carry) + carry
    rng = random.Random(1)
    centres = [1 << bit for bit in range(22, 34)] + [rng.getrandbits(33) & -64 for _ in range(20)]

    async def bench(context):
        for exact_sum in (
            s * (c + near) for c in centres for near in range(-40, 41) for s in (1, -1)
        ):
            context.set(value, exact_sum)
            assert context.get(rounded) == struct.unpack("f", struct.pack("f", exact_sum))[0]

    simulator = Simulator(m)
    simulator.add_testbench(bench)
    simulator.run()


@pytest.mark.slow
@settings(max_examples=8)
@given(seeded)
def test_random_vocabularies_whose_scores_tie(rng):
    words = {"".join(rng.choices("aab", k=rng.randint(1, 6))) for _ in range(25)}
    fallback = random_.coin(rng)
    tokens = [*sorted(words), *random_.BYTE_TOKENS * fallback]
    vocab = list(zip(tokens, random_.tying_scores(rng, len(tokens)), strict=True))
    spec, reference = unigram(vocab, byte_fallback=fallback)
    texts = ["", "é<unk> <unk> <unk><unk>a", *("a" * length for length in (7, 19, 90))]
    texts += ["".join(rng.choices("aaaabbé ", k=40)) for _ in range(6)]
    agrees(spec, reference, texts)
    check_stage(UnigramScorer(spec), spec, "unigram", texts, ROUGH)


def test_a_character_a_clock_in_one_long_piece():
    spec, _ = unigram([["a", -2.5], ["ab", -3.25], ["bca", -4.0], ["c", -1.5]])
    assert check_stage(UnigramScorer(spec), spec, "unigram", ["abcabbca" * 100]) <= 800 + 70


@pytest.mark.parametrize("limit", ["path_lookahead", "piece_length"])
def test_past_a_limit_is_flagged_and_the_next_document_is_untouched(limit):
    spec, _ = unigram([["a", -15.5], ["aa", -15.0]])  # the first token hangs on the run's length
    texts = ["a" * 30, "a" * 501, "aaa a"]
    traces = [expected_items(Model(spec), Document(text.encode())) for text in texts]
    inputs = [trace["split"] for trace in traces]
    steady, rough = (
        run_stage(UnigramScorer(spec, **{limit: 30}), inputs, t)[0] for t in (STEADY, ROUGH)
    )
    first, _, last = (meaning(trace["unigram"]) for trace in traces)
    assert steady == rough
    assert (steady[: len(first)], steady[-len(last) :]) == (first, last)
    assert steady[-len(last) - 1].value == 2


def test_sentencepiece_rebases_its_sums(tmp_path):
    rng = random.Random(1)
    proto = ModelProto(normalizer_spec={"add_dummy_prefix": False})
    proto.pieces.add(piece="<unk>", type="UNKNOWN")
    for word in ("a", "b", "aa", "ab", "ba", "aab", "aaa", "bab"):
        proto.pieces.add(piece=word, score=-300 * len(word) - rng.random() / 50)
    (tmp_path / "a.model").write_bytes(proto.SerializeToString())
    tokrtl.generate(tmp_path / "a.model", tmp_path / "core")
    exact(tmp_path / "core", ["".join(rng.choices("aab", k=1500)), "ab"], simulator="icarus")


@pytest.mark.parametrize(("score", "cause"), [(-1e-30, "fraction bits"), (-1e30, "not within")])
def test_a_score_that_cannot_be_held_is_refused(score, cause):
    with pytest.raises(TokrtlError, match=cause):
        UnigramScorer(unigram([["a", score]])[0])
