"""What `generate` and the datasheet say of a core."""

import re
import struct
from dataclasses import replace

import pytest
from tokenizers import Tokenizer

import tokrtl
from support import SMALL, added_token, saved, tiny_wordpiece
from tokrtl.constraints import targets
from tokrtl.folder import estimate, fitting
from tokrtl.folder.finishing import finishing_steps
from tokrtl.folder.manifest import Folder
from tokrtl.golden.document import Document
from tokrtl.run.inputs import design_of
from tokrtl.sim.backends.icarus import Icarus
from tokrtl.sources.source import load_source


def test_tokens_are_counted_as_an_embedding_table_needs_them(tmp_path):
    fixed = [b"<unk>", b"\n<s>\n", b"\n</s>\n", *(b"<0x%02X>" % byte for byte in range(256))]
    tokens = [*fixed, b"a", b"b", b"ab"]
    entries = (struct.pack("<fi", 0, len(token)) + token for token in tokens)
    (tmp_path / "tokenizer.bin").write_bytes(struct.pack("<i", 6) + b"".join(entries))
    assert tokrtl.inspect(tmp_path / "tokenizer.bin", profile="small").tokens == 262

    sparse = tiny_wordpiece()
    sparse["model"]["vocab"]["far"] = 99
    assert tokrtl.inspect(saved(sparse, tmp_path)).tokens == 100
    assert tokrtl.inspect(saved(sparse, tmp_path), max_length=4, pad=True, pad_id=200).tokens == 201


@pytest.fixture
def finished(tmp_path):
    """As all-MiniLM-L6-v2, it truncates and pads by itself."""
    template = {"type": "BertProcessing", "cls": ["S", 1], "sep": ["E", 2]}
    tokenizer = Tokenizer.from_file(str(saved(tiny_wordpiece(post_processor=template), tmp_path)))
    tokenizer.enable_truncation(128)
    tokenizer.enable_padding(length=128, pad_id=3)
    return saved(tokenizer, tmp_path)


@pytest.mark.parametrize(
    ("options", "step", "words"),
    [
        ({}, "truncation", "to 128 ids, on the right (from tokenizer.json; --max-length 0 turns"),
        ({}, "template", "1 TEXT 2 (from tokenizer.json)"),
        ({"pairs": True}, "template", "1 TEXT 2, and for a pair 1 FIRST 2 SECOND 2"),
        (
            {"max_length": 256},
            "truncation",
            "to 256 ids, on the right (from tokenizer.json, --max-",
        ),
        ({"max_length": 256}, "padding", "to 128 ids, on the right, with the id 3 (from tokenizer"),
        ({"max_length": 256, "pad": True}, "padding", "to 256 ids"),
        ({"pad": False}, "padding", "none (that of tokenizer.json is turned off)"),
    ],
)
def test_each_finishing_step_is_stated_with_its_origin(finished, options, step, words):
    assert finishing_steps(load_source(finished, options))[step].startswith(words)


def test_generate_and_the_datasheet_state_them(finished, cli, tmp_path):
    said = cli("generate", finished, "-o", tmp_path / "core", "--max-length", "256").stdout
    for text in (said, (tmp_path / "core" / "tokenizer.md").read_text()):
        assert re.search(r"truncation\W+to 256 ids.*--max-length", text)
        assert re.search(r"padding\W+to 128 ids.*tokenizer\.json", text)
        assert re.search(r"template\W+1 TEXT 2", text)


def test_the_datasheet_has_the_ids_that_matter(tmp_path):
    added = [added_token(text, special=text != "<c>") for text in ("<a>", "<b>", "<c>", "<d>")]
    tokrtl.generate(saved(tiny_wordpiece(added_tokens=added), tmp_path), tmp_path / "core")
    sheet = (tmp_path / "core" / "tokenizer.md").read_text()
    assert "| the highest id | 7, so an embedding table needs 8 rows |" in sheet
    assert "unless option bit 0 is set | 4 to 5, 7 |" in sheet
    assert "even then | 6 |" in sheet
    assert re.search(r"\| ecp5-85f \| \d+ of 208 \|  \| yes \|", sheet)
    diagram = re.search(r"(?s)```text\n(.*?)```", sheet)[1].splitlines()
    assert len(set(map(len, diagram))) == 1


@pytest.mark.slow
@pytest.mark.parametrize("core", ["small", "unigram", "counting"])
def test_the_datasheets_latency_is_near_the_simulated_one(core, request):
    folder = Folder.open(request.getfixturevalue(core))
    stated = re.search(r"last id \| about (\d+) clocks", (folder.path / "tokenizer.md").read_text())
    _, run = Icarus().run(design_of(folder), [Document(b"abcab")])
    assert int(stated[1]) == pytest.approx(run.clocks - 5, rel=0.2)


@pytest.mark.slow
def test_what_does_not_fit_names_options_with_which_it_does(monkeypatch):
    def target(name, brams):
        return replace(targets.find_target("ecp5-85f"), name=name, brams=brams)

    def needs(**options):
        return tokrtl.inspect(SMALL, **options).targets[0].brams

    parts = [target("two lanes", needs(lanes=2)), target("nothing", 0)]
    monkeypatch.setattr(estimate, "TARGETS", parts)
    monkeypatch.setattr(fitting, "find_target", lambda name: parts[0])
    fits = tokrtl.inspect(SMALL, lanes=4).targets
    assert [(fit.fits, fit.would_fit_with) for fit in fits] == [(False, "--lanes 2"), (False, None)]
