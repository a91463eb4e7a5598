import json
import random
from pathlib import Path

import pytest

import random_tokenizers as random_
import tokrtl
from support import SMALL, added_token, bpe_json, exact, ids_of, saved, tiny_wordpiece
from tokrtl import TokrtlError
from tokrtl.folder.manifest import Folder
from tokrtl.golden.document import Document
from tokrtl.run.inputs import design_of
from tokrtl.sim.backends.icarus import Icarus
from tokrtl.sim.backends.verilog import Load
from tokrtl.sim.framing import EncoderFraming

ICARUS = {"simulator": "icarus"}


def ids_and_statuses(core, events):
    """For documents, with images between them."""
    framing = EncoderFraming()
    beats = [one if isinstance(one, Load) else next(framing.beats_in([one])) for one in events]
    documents = sum(isinstance(one, Document) for one in events)
    run = Icarus().run_beats(design_of(Folder.open(core)), beats, documents)
    return [(packet.ids, packet.status) for packet in framing.outputs(run.beats)]


def like_small(merges, **options):
    decoder = json.loads(SMALL.read_bytes())["decoder"]
    return bpe_json(merges, decoder=decoder, **options)


@pytest.mark.slow
def test_one_core_takes_one_vocabulary_after_another(loaded, tmp_path):
    """The run of dashes leaves rounds in the memo, which are false in the next vocabulary."""
    other = saved(
        like_small(
            [("-", "-"), ("--", "-")],
            shuffle=1,
            without="z",
            added=[added_token("the", normalized=True)],
        ),
        tmp_path,
    )
    image = tokrtl.write_image(loaded, other, tmp_path / "other.img")
    text = b"-" * 70 + b" the zoo"
    events = [Document(text), Load(Path(image.path).read_bytes()), Document(text)]
    assert ids_and_statuses(loaded, events) == [
        (ids_of(tokrtl.load_spec(source), text), 0) for source in (SMALL, other)
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "seed", "build"),
    [
        ("sentencepiece", 4, {"tables": "axi"}),
        ("sentencepiece-bpe", 5, {"tables": "load", "profile": "small"}),
    ],
)
def test_other_families_take_another_vocabulary(kind, seed, build, tmp_path):
    rng = random.Random(seed)
    path, options, special = random_.generated(rng, kind, tmp_path, headroom=30, **build)
    documents = random_.documents(rng, 6, special, pairs=options["pairs"])
    other = random_.relative(rng, kind, path)
    assert exact(tmp_path / "core", documents, source=other, memory_latency=9, **ICARUS).ids > 0


@pytest.mark.slow
def test_the_commands(tiny_of, tmp_path, cli, monkeypatch):
    core = tiny_of("load", tables="load")
    other = saved(tiny_wordpiece("e", "##b", "a"), tmp_path)
    monkeypatch.chdir(tmp_path)
    assert cli("image", core, other).stdout.startswith("Wrote tokenizer.img")
    loading = ("--text", "ab e", "--image", "tokenizer.img", "--simulator", "icarus")
    assert cli("encode", core, *loading).stdout == "3 2 1\n"
    assert "name its source with --source" in cli("compare", core, *loading).stderr
    assert cli("compare", core, *loading, "--source", other).returncode == 0
    assert "own files" in cli("image", core, other, "-o", core / "tokenizer.img").stderr


@pytest.mark.slow
@pytest.mark.parametrize("tables", ["load", "axi"])
def test_a_bad_image_gives_the_status_and_no_ids(tables, tiny_of, external, in_band, tmp_path):
    core = tiny_of("load", tables="load") if tables == "load" else external
    good = (core / "tokenizer.img").read_bytes()
    foreign = (in_band / "tokenizer.img").read_bytes()
    for image in (b"", good[:-4], good[:-200] + b"\1" + good[-199:], foreign):
        (tmp_path / "image").write_bytes(image)
        packets = tokrtl.encode(core, ["a", ""], image=tmp_path / "image", **ICARUS).documents
        assert [(packet.ids, packet.status) for packet in packets] == [([], 8)] * 2


@pytest.mark.slow
def test_an_image_that_never_ends_stops_neither_documents_nor_the_next_image(tiny_of):
    core = tiny_of("load", tables="load")
    image = (core / "tokenizer.img").read_bytes()
    events = [Load(image[:200], ends=False), Document(b"x"), Load(image), Document(b"x")]
    assert ids_and_statuses(core, events) == [([], 8), ([3], 0)]


@pytest.mark.parametrize(
    ("tokenizer", "cause"),
    [
        (tiny_wordpiece("abcdabcda"), "table wordpiece needs 9 levels"),
        (
            tiny_wordpiece(*"abcdefghijklmnopqrstuvwxyz"),
            "table wordpiece_values needs 5 bits of id",
        ),
        (tiny_wordpiece(added_tokens=[added_token("<s>")]), "needs the table added,"),
        (tiny_wordpiece(pre_tokenizer={"type": "Whitespace"}), "stage split is not the core's"),
        (tiny_wordpiece(normalizer={"type": "Lowercase"}), "normalizer"),
        (bpe_json(), "it is bpe"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(tokenizer, cause, tiny_of, tmp_path):
    with pytest.raises(TokrtlError, match=cause):
        tokrtl.write_image(
            tiny_of("load", tables="load"), saved(tokenizer, tmp_path), tmp_path / "i"
        )
    assert not (tmp_path / "i").exists()


@pytest.mark.slow
def test_too_many_merges_are_refused(loaded, tmp_path):
    merges = [(a, b) for a in "abcdefghijklmnopqrstuvwxy" for b in "abcdefghijklmnopqrstuvwxy"]
    with pytest.raises(TokrtlError, match="table merges needs 625 entries"):
        tokrtl.write_image(loaded, saved(like_small(merges), tmp_path), tmp_path / "i")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"headroom": 5}, "--tables load"),
        ({"tables": "ram"}, "rom, load, axi or flash"),
        ({"tables": "load", "headroom": -1}, "0 to 1,000"),
        ({"tag_bits": 65}, "0 to 64"),
        ({"profile": "tiny"}, "fast, steady or small"),
        ({"profile": "steady", "tables": "axi"}, "steady cannot go with --tables axi"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(TokrtlError, match=cause):
        tokrtl.inspect(SMALL, **options)


def test_a_core_with_roms_takes_no_image(small, tmp_path):
    with pytest.raises(TokrtlError, match="in ROM"):
        tokrtl.write_image(small, SMALL, tmp_path / "i")


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"pairs": True}, {"truncate_side": "left"}])
def test_headroom_covers_the_ids_that_truncation_holds(options, tmp_path):
    core, cut = tmp_path / "core", {"max_length": 8, **options}
    source = saved(tiny_wordpiece(*"abcdefg"), tmp_path)
    tokrtl.generate(source, core, tables="load", headroom=100, **cut)
    for tokens in ("abcdefgh", "ha"):
        other = saved(tiny_wordpiece(*tokens), tmp_path)
        assert exact(core, ["h a " * 6], source=other, **ICARUS).ids == 8
