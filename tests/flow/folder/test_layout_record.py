"""An image is right for its core, or is refused, whatever later happens to the packers."""

import json
import random
import shutil
from functools import partial

import pytest
from amaranth.hdl import Fragment

import tokrtl
from support import added_token, saved, tiny_wordpiece
from tokrtl import TokrtlError
from tokrtl.folder.identity import core_id_for
from tokrtl.folder.manifest import Folder
from tokrtl.hdl.lanes import lanes
from tokrtl.hdl.packing import double_array, perfect_hash, placement
from tokrtl.hdl.packing.contents import LoadedContents
from tokrtl.hdl.packing.record import LayoutRecord
from tokrtl.hdl.packing.store import LoadedStore
from tokrtl.hdl.packing.trie import PackedTrie
from tokrtl.hdl.stage import Stage
from tokrtl.hdl.text.normalizer.marks import Composer
from tokrtl.hdl.text.utf8 import Utf8Decoder
from tokrtl.sources.source import load_source


def swap_fields(monkeypatch):
    fields = LoadedStore.fields

    def swapped(self, table, **widths):
        first, *rest = widths
        order = [*rest, first] if first == "letter" else list(widths)
        return fields(self, table, **{name: widths[name] for name in order})

    monkeypatch.setattr(LoadedStore, "fields", swapped)


def change_masks(monkeypatch):
    masks = perfect_hash._invertible_masks
    monkeypatch.setattr(
        perfect_hash, "_invertible_masks", lambda bits, _: masks(bits, random.Random(99))
    )


def change_buckets(monkeypatch):
    monkeypatch.setattr(placement, "KEYS_A_BUCKET", 2)


def change_stirring(monkeypatch):
    monkeypatch.setattr(placement, "stirred", lambda key, seed: key ^ key >> 2 & seed)


RECORDED = [swap_fields, change_masks, change_buckets]


@pytest.fixture
def case(released):
    """A core with a hash and double arrays, as the release with this format wrote it."""
    return lambda format_version: released(f"format_{format_version}_cores") / "bpe-load"


def image_for(folder, tmp_path):
    tokrtl.write_image(folder / "core", folder / "other.json", tmp_path / "new.img")
    return (tmp_path / "new.img").read_bytes()


@pytest.mark.parametrize("change", RECORDED)
def test_the_record_wins_over_the_code(change, case, monkeypatch, tmp_path):
    change(monkeypatch)
    assert image_for(case(3), tmp_path) == (case(3) / "other.img").read_bytes()


@pytest.mark.parametrize(
    ("format_version", "change"),
    [*((2, change) for change in RECORDED), (2, change_stirring), (3, change_stirring)],
)
def test_a_change_that_no_record_covers_is_refused(
    format_version, change, case, monkeypatch, tmp_path
):
    change(monkeypatch)
    with pytest.raises(TokrtlError, match="own vocabulary does not give"):
        image_for(case(format_version), tmp_path)
    assert not (tmp_path / "new.img").exists()


@pytest.mark.parametrize("format_version", [2, 3])
def test_an_old_core_keeps_its_packer_when_there_is_a_newer_one(
    format_version, case, monkeypatch, tmp_path
):
    def newer(*arguments, **keywords):
        raise NotImplementedError

    packer = double_array.pack_double_array
    monkeypatch.setattr(packer, "versions", (*packer.versions, newer))
    folder = case(format_version)
    assert image_for(folder, tmp_path) == (folder / "other.img").read_bytes()
    with pytest.raises(NotImplementedError):
        tokrtl.inspect(folder / "other.json", tables="load")


def test_an_image_needs_no_logic(case, monkeypatch, tmp_path):
    monkeypatch.delattr(Fragment, "get")
    monkeypatch.setattr(Stage, "__init__", None)
    assert image_for(case(3), tmp_path) == (case(3) / "other.img").read_bytes()


def test_a_changed_record_is_refused(case, tmp_path):
    core = shutil.copytree(case(3) / "core", tmp_path / "core")
    manifest = json.loads((core / "manifest.json").read_text())
    manifest["image"]["constants"]["merges masks"][0] ^= 1
    (core / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(TokrtlError, match="damaged"):
        tokrtl.write_image(core, core, tmp_path / "new.img")


def core_id(source, **options):
    return load_source(source, options).hardware().core_id


def test_the_core_id_does_not_hang_on_the_names_of_classes(request, tmp_path):
    source = saved(tiny_wordpiece(normalizer={"type": "NFC"}), tmp_path)
    before = core_id(source, tables="load")
    for kind in (Utf8Decoder, Composer, LoadedContents, LayoutRecord, PackedTrie):
        request.addfinalizer(partial(setattr, kind, "__name__", kind.__name__))
        kind.__name__ = "Other"
    assert core_id(source, tables="load") == before


@pytest.mark.parametrize(
    ("version", "name"), [(3, "bpe-load"), (3, "unigram-axi"), (4, "wordpiece-lanes")]
)
def test_a_core_that_is_generated_again_keeps_its_id_and_its_images(version, name, released):
    """Each case is from its layout's latest format."""
    core = released(f"format_{version}_cores") / name / "core"

    def id_with(**options):
        source = load_source(core, options)
        return core_id_for(source.hardware(), source, core)

    assert id_with() == id_with(tag_bits=5) == Folder.open(core).core_id
    assert id_with(max_length=9) != Folder.open(core).core_id != id_with(headroom=77)


def test_a_stored_image_loads_into_the_core_that_is_generated_again(released, tmp_path):
    folder = released("format_4_cores") / "wordpiece-lanes"
    tokrtl.generate(folder / "core", tmp_path)
    known = json.loads((folder / "ids.json").read_text())
    how = {"image": folder / "other.img", "simulator": "icarus"}
    packets = tokrtl.encode(tmp_path, known["documents"][:3], **how).documents
    assert [packet.ids for packet in packets] == known["other"][:3]


def test_the_core_id_follows_what_an_image_cannot_change(tmp_path):
    def id_of(*tokens, headroom=0, **parts):
        source = saved(tiny_wordpiece(*tokens, **parts), tmp_path)
        return core_id(source, tables="load", headroom=headroom)

    assert id_of("a", "##b", "x") == id_of("x", "##a", "b")
    different = [
        id_of(),
        id_of(headroom=200),
        id_of(pre_tokenizer={"type": "Whitespace"}),
        id_of(normalizer={"type": "Lowercase"}),
        *(id_of(normalizer={"type": form}) for form in ("NFC", "NFD", "NFKC", "NFKD")),
        id_of(added_tokens=[added_token("<s>")]),
    ]
    assert len(set(different)) == len(different)


@pytest.mark.parametrize("format_version", [2, 3, 4])
def test_other_cuts_do_not_make_a_stored_core_refuse_images(
    format_version, released, monkeypatch, tmp_path
):
    folder = released(f"format_{format_version}_cores") / "wordpiece-lanes"
    monkeypatch.setattr(lanes, "safe_seams", lambda tokenizer, seams: [])
    stored, new = (folder / "other.img").read_bytes(), image_for(folder, tmp_path)
    assert 0 < sum(a != b for a, b in zip(stored[:-4], new[:-4], strict=True)) <= 2
