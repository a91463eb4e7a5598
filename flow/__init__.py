"""Compiles a model's tokenizer into synthesizable Verilog. `__all__` is the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .folder.generate import generate
    from .folder.image import Image, write_image
    from .folder.inspection import Inspection, inspect
    from .folder.instance import VerilogCore
    from .golden.errors import TokrtlError
    from .golden.spec import Spec
    from .hdl.core import Core, Decoder
    from .hdl.models.bpe.engine import MergeEngine
    from .hdl.models.unigram.scorer import UnigramScorer
    from .hdl.text.normalizer.normalizer import Normalizer
    from .run.benches import simulate
    from .run.compare import compare
    from .run.decode import Decoded, decode
    from .run.encode import Encoding, encode
    from .sim.benches.runner import BenchTest
    from .sim.comparison import Comparison
    from .sources.source import load_spec
    from .speed.race import Benchmark, benchmark
    from .synth.boards import Bitstream, build_board
    from .synth.result import Synthesis
    from .synth.synthesize import synthesize
    from .training.train import Training, train

__all__ = [
    "BenchTest",
    "Benchmark",
    "Bitstream",
    "Comparison",
    "Core",
    "Decoded",
    "Decoder",
    "Encoding",
    "Image",
    "Inspection",
    "MergeEngine",
    "Normalizer",
    "Spec",
    "Synthesis",
    "TokrtlError",
    "Training",
    "UnigramScorer",
    "VerilogCore",
    "benchmark",
    "build_board",
    "compare",
    "decode",
    "encode",
    "generate",
    "inspect",
    "load_spec",
    "simulate",
    "synthesize",
    "train",
    "write_image",
]

# This package is the parent of the lower layers, so importing one of them must not import the rest.
_HOMES = {
    ".folder.inspection": ("Inspection", "inspect"),
    ".folder.generate": ("generate",),
    ".folder.image": ("Image", "write_image"),
    ".golden.errors": ("TokrtlError",),
    ".golden.spec": ("Spec",),
    ".folder.instance": ("VerilogCore",),
    ".hdl.core": ("Core", "Decoder"),
    ".hdl.models.bpe.engine": ("MergeEngine",),
    ".hdl.models.unigram.scorer": ("UnigramScorer",),
    ".hdl.text.normalizer.normalizer": ("Normalizer",),
    ".run.benches": ("simulate",),
    ".run.compare": ("compare",),
    ".run.decode": ("Decoded", "decode"),
    ".run.encode": ("Encoding", "encode"),
    ".sim.benches.runner": ("BenchTest",),
    ".sim.comparison": ("Comparison",),
    ".sources.source": ("load_spec",),
    ".speed.race": ("Benchmark", "benchmark"),
    ".synth.boards": ("Bitstream", "build_board"),
    ".synth.result": ("Synthesis",),
    ".synth.synthesize": ("synthesize",),
    ".training.train": ("Training", "train"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
