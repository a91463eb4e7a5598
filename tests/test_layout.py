import subprocess
import sys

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
        Benchmark benchmark
        Decoded Normalizer UnigramScorer decode Bitstream Image build_board write_image
        TokrtlError compare encode generate inspect load_spec simulate synthesize"""
    assert set(released.split()) <= set(tokrtl.__all__)
    assert [getattr(tokrtl, name).__name__ for name in tokrtl.__all__] == tokrtl.__all__
