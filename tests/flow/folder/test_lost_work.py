"""No command destroys its own input, or an edit that the docs allow."""

import os
import shutil
from pathlib import Path
from zipfile import ZipFile

import pytest

import tokrtl
from support import SMALL, saved, tiny_wordpiece
from tokrtl import TokrtlError
from tokrtl.folder import generate
from tokrtl.folder.manifest import Folder


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def core(wordpiece, tmp_path, monkeypatch):
    """To generate it again is quick, since Yosys is left out."""
    monkeypatch.setattr(
        generate, "export", lambda *_, **work: {"tokenizer.v": "new", "tokenizer.f": "f"}
    )
    return shutil.copytree(wordpiece, tmp_path / "core")


def append(path, text):
    path.write_bytes(path.read_bytes() + text)


@pytest.mark.parametrize(
    "file", ["tokenizer_utf8.v", "tokenizer.md", "tokenizer_source/tokenizer.json"]
)
def test_an_edit_is_not_discarded(core, wordpiece, file):
    append(core / file, b" \n")
    before = contents(core)
    with pytest.raises(TokrtlError, match=rf"edits that would be lost \({file}\).*--force"):
        tokrtl.generate(wordpiece, core)
    assert contents(core) == before


def test_force_discards_an_edit(core):
    append(core / "tokenizer.v", b"// mine\n")
    tokrtl.generate(core, core, force=True)
    assert (core / "tokenizer.v").read_text() == "new"


def test_damage_line_ends_and_a_source_that_is_carried_over_need_no_force(core):
    source, top = core / "tokenizer_source" / "tokenizer.json", core / "tokenizer.v"
    append(source, b" \n")
    append(next(core.glob("*.mem")), b"0\n")
    top.write_bytes(top.read_bytes().replace(b"\n", b"\r\n"))
    (core / "tokenizer.md").unlink()
    (core / "tokenizer_utf8.v").write_bytes(b"")
    tokrtl.generate(core, core)
    assert (top.read_text(), source.read_bytes()[-2:]) == ("new", b" \n")


def test_a_folder_with_no_hashes_is_renewed_and_its_files_are_kept(core, released, tmp_path):
    old = shutil.copytree(released("format_2") / "wordpiece", tmp_path / "old")
    append(old / "tokenizer.v", b"// mine\n")
    edited = (old / "tokenizer.v").read_bytes()
    for _ in range(2):
        tokrtl.generate(old, old)
        assert Folder.open(old).format_version > 2
        with ZipFile(old / "before_renewal.zip") as kept:
            assert kept.read("tokenizer.v") == edited


def test_a_source_is_not_removed_with_the_old_core(core, tmp_path):
    (core / "tokenizer_synth").mkdir()
    source = saved(tiny_wordpiece(), core / "tokenizer_synth")
    (tmp_path / "link.json").symlink_to(source)
    for name in (source, tmp_path / "link.json"):
        with pytest.raises(TokrtlError, match="would be removed"):
            tokrtl.generate(name, core, force=True)


@pytest.mark.parametrize(
    "output",
    [
        "model/tokenizer.json",
        "model/generation_config.json",
        "soft",
        "hard",
        "core/manifest.json",
        "core/tokenizer.img",
        "core/tokenizer_source/tokenizer.json",
    ],
)
def test_an_image_replaces_none_of_its_inputs(external, tmp_path, output):
    core = shutil.copytree(external, tmp_path / "core")
    (model := tmp_path / "model").mkdir()
    source = saved(tiny_wordpiece(), model)
    (model / "generation_config.json").write_text("{}")
    (tmp_path / "soft").symlink_to(source)
    os.link(source, tmp_path / "hard")
    before = contents(tmp_path)
    with pytest.raises(TokrtlError, match=r"choose another.* with -o"):
        tokrtl.write_image(core, model, tmp_path / output)
    assert contents(tmp_path) == before


def test_an_image_does_not_replace_that_of_the_core_that_is_its_source(external, tmp_path):
    other = shutil.copytree(external, tmp_path / "other")
    with pytest.raises(TokrtlError, match="own files"):
        tokrtl.write_image(external, other, other / "tokenizer.img")


def test_an_image_replaces_an_image_whole_or_not_at_all(external, tmp_path, monkeypatch):
    image, own = tmp_path / "a.img", (external / "tokenizer.img").read_bytes()
    image.write_bytes(own[:100])

    def write_half(path, data):
        with path.open("wb") as file:
            file.write(data[: len(data) // 2])
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(TokrtlError, match="No space left"):
        patch.setattr(Path, "write_bytes", write_half)
        tokrtl.write_image(external, external, image)
    assert contents(tmp_path) == {Path("a.img"): own[:100]}
    tokrtl.write_image(external, external, image)
    assert image.read_bytes() == own


def test_train_does_not_replace_the_chat_template(tmp_path):
    (template := tmp_path / "chat.jinja").write_text("{{ messages }}")
    options = {"chat": True, "chat_template": str(template)}
    with pytest.raises(TokrtlError, match="is the chat template"):
        tokrtl.train([SMALL.read_text()], template, fit="ecp5-25f", core_options=options)
