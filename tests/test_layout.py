import re
import subprocess
import sys
import tomllib

import pytest

import tokrtl
from support import ROOT

LAYERS = {"golden": ["golden"], "hdl": ["golden", "hdl"], "sim": ["golden", "hdl", "sim"]}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    paths = (path.relative_to(ROOT).with_suffix("") for path in (ROOT / layer).rglob("[a-z]*.py"))
    modules = ", ".join("tokrtl." + ".".join(path.parts) for path in paths)
    program = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {name.split(".")[1] for name in loaded if name.startswith("tokrtl.")} == set(
        LAYERS[layer]
    )
    assert ("amaranth" in loaded) == (layer != "golden")


def test_released_names_are_all_there():
    released = """BenchTest Comparison Core Encoding Inspection MergeEngine Spec Synthesis
        Benchmark benchmark Decoder VerilogCore Training train
        Decoded Normalizer UnigramScorer decode Bitstream Image build_board write_image
        TokrtlError compare encode generate inspect load_spec simulate synthesize"""
    assert set(released.split()) <= set(tokrtl.__all__)
    assert [getattr(tokrtl, name).__name__ for name in tokrtl.__all__] == tokrtl.__all__


def test_every_package_is_installed():
    tools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    found = [
        ".".join([package, *path.parent.relative_to(ROOT / folder).parts])
        for package, folder in tools["package-dir"].items()
        for path in (ROOT / folder).rglob("__init__.py")
    ]
    assert sorted(found) == tools["packages"]


def test_links_in_the_docs_lead_somewhere():
    def anchors(page):
        titles = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors(target), (page.name, file, anchor)
