import random
from itertools import product

import pytest
from hypothesis import given, settings

from support import ROUGH, added_token, bpe_json, check_stage, load, run_stage, seeded
from tokrtl.golden.document import Document
from tokrtl.golden.model import Model
from tokrtl.hdl.text.added import added_tokens
from tokrtl.hdl.text.symbols import ByteSymbols
from tokrtl.hdl.text.utf8 import Utf8Decoder
from tokrtl.sim.design import STEADY
from tokrtl.sim.expected import expected_items
from tokrtl.sim.items import meaning, text_payloads

SPEC, _ = load(bpe_json(added=[added_token("<e>", special=True, normalized=True)]))
MODEL = Model(SPEC)
EDGES = bytes.fromhex("417f808f909fa0bfc0c1c2dfe0e1edeff0f1f4f5ff")


def decode(documents, traffic):
    documents = [Document(data) for data in documents]
    sent, clocks = run_stage(Utf8Decoder(), [text_payloads(d) for d in documents], traffic)
    assert sent == meaning(item for d in documents for item in expected_items(MODEL, d)["utf8"])
    return clocks


def test_utf8_on_every_pair_of_edge_bytes():
    pairs = [bytes(pair) for pair in product(EDGES, repeat=2)]
    decode([b""] + [pair + tail for pair in pairs for tail in (b"", b"\x80", b"\xbf\xbfa")], ROUGH)


def test_utf8_takes_a_byte_a_clock():
    assert decode(["aé水🧭".encode() * 10] * 5, STEADY) <= 5 * 101 + 3


@pytest.mark.slow
@settings(max_examples=25)
@given(seeded)
def test_added_tokens(rng):
    flags = ("single_word", "lstrip", "rstrip", "special")
    texts = {"".join(rng.choices("ab水 ", k=rng.randint(1, 5))) for _ in range(rng.choice([2, 40]))}
    added = [
        added_token(t, **{f: rng.random() < 0.3 for f in flags}) for t in sorted(texts) if t.strip()
    ]
    spec, _ = load(bpe_json(added=[added_token("a"), *added]))
    documents = [
        Document("".join(rng.choices("ab水  .", k=rng.randrange(40))).encode(), rng.random() < 0.3)
        for _ in range(8)
    ]
    stage = added_tokens("added", spec.raw_tokens, space_run=40).build()
    check_stage(stage, spec, "added_raw", documents, ROUGH)


@pytest.mark.parametrize(
    ("name", "stage", "text"),
    [
        ("added", lambda: added_tokens("added", SPEC.normalized_tokens).build(), "<<e<e><e>a"),
        ("symbols", ByteSymbols, "aé水🧭"),
    ],
)
def test_an_item_a_clock(name, stage, text):
    assert check_stage(stage(), SPEC, name, [text * 100]) <= 1000 + 30


@pytest.mark.parametrize("length", [39, 40, 41, 200])
def test_lstrip_past_its_limit_is_flagged(length):
    spec, _ = load(bpe_json(added=[added_token("<m>", lstrip=True)]))
    texts = ["a" + " " * length + "<m>", " " * length + "b <m>"]
    traces = [expected_items(Model(spec), Document(text.encode())) for text in texts]
    stage = added_tokens("added", spec.raw_tokens, space_run=40).build()
    sent, _ = run_stage(stage, [trace["utf8"] for trace in traces], ROUGH)
    first, second = (meaning(trace["added_raw"]) for trace in traces)
    assert sent[-len(second) :] == second
    assert sent[-len(second) - 1].value == 2 if length > 40 else sent == first + second


def test_the_number_of_added_tokens_does_not_change_the_speed():
    rng = random.Random(1)
    words = list(dict.fromkeys("".join(rng.choices("abcd水火", k=5)) for _ in range(3000)))
    clocks = []
    for tokens in (words[:100], words):
        spec, _ = load(bpe_json(added=map(added_token, tokens)))
        text = "".join(rng.choices(tokens, k=200))
        clocks.append(
            check_stage(added_tokens("a", spec.raw_tokens).build(), spec, "added_raw", [text])
        )
    assert clocks[0] <= clocks[1] <= clocks[0] + 15 <= 1060
