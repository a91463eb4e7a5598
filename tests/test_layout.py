import ast
import re
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter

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


HDL_LAYERS = """config refusals items lib limits packing tables stage fingerprint spans text cuts
    chat models output decoder words lanes tops shell pipeline core hardware export board"""


def imports_in(folder):
    """For each module, the modules that it imports, wherever it does so."""

    def name_of(path):
        return path.relative_to(ROOT).with_suffix("").parts

    found = {name_of(path): set() for path in (ROOT / folder).rglob("*.py")}
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = (
                    *name_of(path)[: -node.level],
                    *filter(None, (node.module or "").split(".")),
                )
                found[name_of(path)] |= found.keys() & {
                    base,
                    *((*base, n.name) for n in node.names),
                }
    return found


def test_the_hardware_is_in_layers():
    layers = HDL_LAYERS.split()
    for module, imported in imports_in("hdl").items():
        for other in imported:
            assert layers.index(other[1]) <= layers.index(module[1]), (module, other)


@pytest.mark.parametrize("folder", ["golden", "hdl", "sim"])
def test_no_modules_import_each_other(folder):
    imports = imports_in(folder)
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 20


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
