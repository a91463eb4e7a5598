import json
import random
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tokrtl
from support import (
    ROUGH,
    bpe_json,
    check_stage,
    exact,
    ids_of,
    load,
    random_merges,
    random_piece,
    saved,
    seeded,
    tiny_wordpiece,
)
from tokrtl import MergeEngine, TokrtlError
from tokrtl.golden.segment import merge
from tokrtl.golden.spec import Bpe, Spec
from tokrtl.hdl.lib.streams import delay
from tokrtl.hdl.models.bpe import engine
from tokrtl.hdl.packing.merges import number_merges
from tokrtl.hdl.packing.store import ROM
from tokrtl.hdl.tables.perfect_hash import PerfectHash

# These leave no safe cut among a, b and c.
NO_CUTS = [(left, right) for left in "abc" for right in "abc"]


def engine_with_slots_of(positions, spec):
    """Idle slots take most of a simulation's time, so long pieces are quicker with short ones."""
    return engine.merge_engine(spec.model, ROM, lookahead=768, positions=positions).build()


@settings(max_examples=200)
@given(seeded, st.booleans())
def test_kept_merges_and_safe_cuts_change_no_ids(rng, ill_ordered):
    merges = random_merges(rng, ill_ordered=ill_ordered)
    spec, _ = load(bpe_json(merges))
    numbered = number_merges(ROM, "merges", spec.model)
    text_of = [spec.token_bytes().get(id_, b"").decode("latin-1") for id_ in numbered.ids]
    ranks = {(text_of[a], text_of[b]): code for (a, b), code in numbered.pairs.items()}
    kept = Bpe(ids=spec.model.ids, pair_ranks=ranks)
    piece = random_piece(rng, merges, 80)
    cuts = [
        n for n, pair in enumerate(pairwise(piece.encode()), 1) if pair not in numbered.joinable
    ]
    fragments = [piece[start:end] for start, end in pairwise([0, *cuts, len(piece)])]
    assert [id_ for f in fragments for id_ in merge(f, kept)] == merge(piece, spec.model)


@settings(max_examples=300)
@given(seeded)
def test_codes_order_merges_as_rounds_of_every_occurrence_do(rng):
    merges = list(dict.fromkeys(random_merges(rng, ill_ordered=True)))
    model = replace(load(bpe_json(merges, shuffle=1))[0].model, every_occurrence=True)
    numbered = number_merges(ROM, "merges", model)
    text_of = {id_: text for text, id_ in model.ids.items()}
    ranks = {
        (text_of[numbered.ids[a]], text_of[numbered.ids[b]]): code
        for (a, b), code in numbered.pairs.items()
    }
    piece = random_piece(rng, merges, 80)
    assert merge(piece, Bpe(ids=model.ids, pair_ranks=ranks)) == merge(piece, model)


@pytest.mark.slow
@settings(max_examples=2)
@given(seeded)
def test_tied_ranks_in_slots_and_in_long_pieces(rng):
    merges = [*NO_CUTS, *random_merges(rng, ill_ordered=False, count=60)]
    tokens = list(dict.fromkeys([*"abc", *map("".join, merges)]))
    ranks = {token: rng.randrange(4) for token in tokens}
    spec = Spec(
        model=Bpe(ids={t: n for n, t in enumerate(tokens)}, token_ranks=ranks, of_bytes=False)
    )
    texts = [random_piece(rng, merges, length) for length in (3, 9, 30, 64, 65, 120)]
    check_stage(MergeEngine(spec), spec, "bpe", texts[:4])
    check_stage(engine_with_slots_of(16, spec), spec, "bpe", texts[4:])


@pytest.mark.slow
@settings(max_examples=6)
@given(seeded, st.booleans())
def test_random_vocabularies(rng, ill_ordered):
    merges = random_merges(rng, ill_ordered=ill_ordered)
    merges += [pair for pair in NO_CUTS if pair not in merges and rng.random() < 0.9]
    spec, _ = load(bpe_json(merges, without="z", shuffle=rng.random()))
    lengths = [1, 2, 3, 7, 20, rng.randint(62, 64), rng.randint(65, 67)]
    pieces = [random_piece(rng, merges, length) for length in rng.sample(lengths, len(lengths))]
    texts = [" ".join(pieces), "", "zazbz zz,zc", pieces[0][:9]]
    check_stage(MergeEngine(spec), spec, "bpe", texts, ROUGH)


@pytest.fixture(scope="module", params=["ordered", "ill-ordered"])
def random_core(request, core_of, tmp_path_factory):
    rng = random.Random(request.param)
    merges = random_merges(rng, ill_ordered=request.param != "ordered", count=80)
    if request.param == "ordered":  # each token once, so that none is made again after its use
        first = {left + right: (left, right) for left, right in reversed(merges)}
        merges = [pair for pair in dict.fromkeys(merges) if pair in first.values()]
    merges += [pair for pair in NO_CUTS if pair not in merges]
    source = tmp_path_factory.mktemp("source") / "tokenizer.json"
    source.write_text(json.dumps(bpe_json(merges, without="z", shuffle=1)))
    assert number_merges(ROM, "merges", tokrtl.load_spec(source).model).sizes.well_ordered == (
        request.param == "ordered"
    )
    return core_of(request.param, source), merges


@pytest.mark.slow
@settings(max_examples=15)
@given(seeded, st.sampled_from([0, 0.5, 0.95]), st.sampled_from([0, 0.5, 0.95]))
def test_verilog_of_random_vocabularies(random_core, rng, gaps, stalls):
    core, merges = random_core
    lengths = [*range(1, 12), *range(60, 70), 127, 128, 129, 400, 2500]
    documents = [
        rng.choice(" z").join(random_piece(rng, merges, rng.choice(lengths)) for _ in range(words))
        for words in rng.choices([0, 1, 2, 20], k=12)
    ]
    result = tokrtl.compare(core, documents, gaps=gaps, stalls=stalls, seed=rng.randrange(999))
    assert (result.differences, result.flagged) == ([], 0)


@pytest.mark.slow
@pytest.mark.parametrize("length", [16, 21, 48])
def test_shorter_slots_are_exact_around_their_length(length):
    rng = random.Random(length)
    merges = list(dict.fromkeys([*NO_CUTS, *random_merges(rng, ill_ordered=False)]))
    spec, _ = load(bpe_json(merges))
    sizes = (2, length - 1, length, length, length + 1, 2 * length, 2 * length + 1)
    texts = [random_piece(rng, merges, size) for size in sizes]
    check_stage(engine_with_slots_of(length, spec), spec, "bpe", texts)


@pytest.mark.slow
def test_fragment_length_is_where_a_core_slows_down(tmp_path):
    rng = random.Random(1)
    merges = list(dict.fromkeys([*NO_CUTS, *random_merges(rng, ill_ordered=False)]))
    tokrtl.generate(saved(bpe_json(merges), tmp_path), tmp_path / "core", fragment_length=24)
    rates = {}
    for length in (24, 25):
        text = "\n".join("".join(rng.choices("abc", k=length)) for _ in range(400))
        rates[length] = exact(tmp_path / "core", [text]).bytes_per_clock
    assert rates[24] > 0.9 and rates[25] < 0.5
    assert "over 24 symbols" in (tmp_path / "core" / "tokenizer.md").read_text()


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"fragment_length": 8}, "must be 16 to 64"),
        ({"fragment_length": 32, "profile": "steady"}, "--fragment-length .* --profile fast"),
    ],
)
def test_a_fragment_length_that_cannot_apply_is_refused(options, cause, tmp_path):
    with pytest.raises(TokrtlError, match=cause):
        tokrtl.generate(saved(bpe_json(NO_CUTS), tmp_path), tmp_path / "core", **options)


def test_only_bpe_takes_a_fragment_length(tmp_path):
    with pytest.raises(TokrtlError, match="--fragment-length is for BPE"):
        tokrtl.generate(saved(tiny_wordpiece(), tmp_path), tmp_path / "core", fragment_length=32)


@pytest.mark.slow
def test_a_loaded_core_drops_the_bytes_that_have_no_token(tmp_path):
    """Each is in another word of the mask, beside a byte that is kept."""
    source = saved(bpe_json(NO_CUTS, without="7Zz"), tmp_path)
    tokrtl.generate(source, tmp_path / "core", tables="load")
    rng = random.Random(1)
    documents = ["".join(rng.choices("abc 78YZyz:W", k=size)) for size in (1, 0, 2, 300)]
    # Long fragments are slow, so the stages before them fill and wait.
    documents += ["".join(rng.choices("abZz", k=200)) for _ in range(30)]
    exact(tmp_path / "core", documents, gaps=0.1, stalls=0.5, simulator="icarus")


@pytest.mark.slow
def test_several_long_piece_units_keep_the_order_and_work_at_once(monkeypatch, tmp_path):
    monkeypatch.setattr(engine, "LARGE_VOCABULARY", 0)
    rng = random.Random(1)
    merges = list(dict.fromkeys([*NO_CUTS, *random_merges(rng, ill_ordered=False)]))
    source = saved(bpe_json(merges), tmp_path)
    tokrtl.generate(source, tmp_path / "core")
    words = ["".join(rng.choices("abc", k=rng.choice([3, 70, 90]))) for _ in range(12)]
    documents = [" ".join(words[:9]), "", *words[9:]]
    together = exact(tmp_path / "core", documents, stalls=0.3, simulator="icarus")
    alone = exact(tmp_path / "core", [max(words, key=len)], simulator="icarus")
    assert together.bytes_per_clock > 2.5 * alone.bytes_per_clock


@pytest.mark.slow
@settings(max_examples=10)
@given(seeded)
def test_runs_that_change_and_go_on(random_core, rng):
    """Each is long enough to be passed over as a repeat, and the next breaks the pattern."""
    core, merges = random_core
    units = [random_piece(rng, merges, rng.choice([1, 1, 2, 3, 4, 8])) for _ in range(3)]
    runs = [(rng.choice(units) * 200)[: rng.randrange(200)] for _ in range(60)]
    exact(core, ["".join(runs[n : n + 6]) for n in range(0, 60, 6)], stalls=rng.choice([0, 0.9]))


def test_a_vocabulary_with_no_merges():
    spec, _ = load(bpe_json(regex=False))
    assert check_stage(MergeEngine(spec), spec, "bpe", ["a" * 300]) <= 300 + 50


@pytest.mark.slow
def test_a_byte_a_clock_while_nearly_every_byte_merges():
    spec, _ = load(bpe_json([("a", "b"), ("Ġ", "ab"), ("c", "d"), ("Ġab", "cd")]))
    assert check_stage(MergeEngine(spec), spec, "bpe", [" abcd" * 200]) <= 1000 + 120


@pytest.mark.slow
def test_a_slower_table_changes_no_ids(monkeypatch):
    def answer_late(table, m, values):
        table.latency += 25
        super(PerfectHash, table).answer(m, [delay(m, value, 25, name="late") for value in values])

    monkeypatch.setattr(PerfectHash, "answer", answer_late)
    spec, _ = load(bpe_json([("a", "a"), ("aa", "a"), ("a", "b"), ("b", "a")]))
    assert check_stage(MergeEngine(spec), spec, "bpe", ["aaab aa " * 20, "ab" * 33]) > 600


@pytest.mark.slow
def test_past_the_look_ahead_is_flagged_and_the_next_document_is_untouched(tmp_path):
    # Each pair outranks the one before it, so the first token hangs on the last letter.
    letters = [chr(code) for code in range(0x21, 0x7F)]
    source = tmp_path / "tokenizer.json"
    source.write_text(json.dumps(bpe_json(list(pairwise(letters))[::-1], regex=False)))
    tokrtl.generate(source, tmp_path / "core", piece_lookahead=70)
    spec = tokrtl.load_spec(source)
    texts = ["".join(letters[:length]).encode() for length in (70, 94, 71, 93, 5)]
    packets = tokrtl.encode(tmp_path / "core", texts, simulator="icarus").documents
    assert [packet.status for packet in packets] == [0, 2, 0, 2, 0]
    for text, packet in zip(texts, packets, strict=True):
        assert packet.status or packet.ids == ids_of(spec, text)
        assert b"".join(spec.token_bytes()[id_] for id_ in packet.ids) == text
    result = tokrtl.compare(tmp_path / "core", texts, simulator="icarus")
    assert (result.flagged, result.different) == (2, 0)


def test_limits_are_refused():
    spec, _ = load(bpe_json([("a" * 2**n, "a" * 2**n) for n in range(11)]))
    with pytest.raises(TokrtlError, match="2,048 symbols"):
        MergeEngine(spec)
    with pytest.raises(TokrtlError, match="piece-lookahead"):
        MergeEngine(spec, piece_lookahead=0)
