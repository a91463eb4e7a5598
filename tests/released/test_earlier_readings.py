"""Folders of format 4 whose sources are now read in another way keep their ids.

The archive holds three cores with `--tables load --profile small`, from small vocabularies of our
own. The files that no test reads are blank. The ids below are what their Verilog gave.
"""

import shutil

import pytest

import tokrtl
from support import ids_of
from tokrtl.folder import generate
from tokrtl.sources.source import load_source

TEXT = "aa\n\n\n<|plamo:fim_prefix|>ab12e\u0301"
AS_RELEASED = {
    # The first ids, their number, and the stop ids.
    "sarvam": ([3, 2, 70, 134], 29, (5, 8)),
    "granite": ([3, 2, 67, 131], 29, ()),
    "qwen2": ([97, 97, 10, 10], 31, ()),
}


def reading(source):
    spec = tokrtl.load_spec(source)
    ids = ids_of(spec, TEXT)
    return ids[:4], len(ids), spec.stop_ids


@pytest.mark.slow
@pytest.mark.parametrize("case", AS_RELEASED)
def test_a_stored_folder_keeps_its_ids_and_its_image(released, case, tmp_path, monkeypatch):
    core = shutil.copytree(released("format_4_readings") / case, tmp_path / "core")
    tokrtl.write_image(core, core, tmp_path / "new.img")
    assert (tmp_path / "new.img").read_bytes() == (core / "tokenizer.img").read_bytes()
    monkeypatch.setattr(
        generate, "export", lambda *_, **work: {"tokenizer.v": "Yosys is not needed"}
    )
    tokrtl.generate(core, core, force=True, decoder=False)
    assert reading(core) == AS_RELEASED[case]


def test_the_same_files_by_themselves_are_read_as_llama_cpp_reads_them(released):
    sarvam, granite = (
        released("format_4_readings") / case / "tokenizer_source" / "tokenizer.gguf"
        for case in ("sarvam", "granite")
    )
    assert reading(sarvam) == ([3, 0, 0, 0], 12, ())
    assert load_source(sarvam, {}).reference.stop_ids == {5, 7, 8}
    assert reading(granite) == ([4, 3, 2, 67], 30, ())


def test_the_pattern_of_a_stored_core_still_applies_to_another_rank_file(released, tmp_path):
    core = released("format_4_readings") / "qwen2"
    tokrtl.write_image(core, core / "tokenizer_source" / "tokenizer.tiktoken", tmp_path / "a.img")
    assert (tmp_path / "a.img").read_bytes() == (core / "tokenizer.img").read_bytes()
