"""Compiles a model's tokenizer into synthesizable Verilog. `__all__` is the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .board import Bitstream, build_board
    from .checks import Encoding, encode, simulate
    from .comparing import compare
    from .decoder import Decoded, decode
    from .generator import generate
    from .golden.errors import TokrtlError
    from .golden.spec import Spec
    from .hdl.bpe.engine import MergeEngine
    from .hdl.core import Core
    from .hdl.normalizer.plan import Normalizer
    from .hdl.unigram.scorer import UnigramScorer
    from .images import Image, write_image
    from .inspection import Inspection, inspect
    from .sim.comparison import Comparison
    from .sim.runner import BenchTest
    from .source import load_spec
    from .speed.race import Benchmark, benchmark
    from .synthesis import Synthesis, synthesize

__all__ = [
    "BenchTest",
    "Benchmark",
    "Bitstream",
    "Comparison",
    "Core",
    "Decoded",
    "Encoding",
    "Image",
    "Inspection",
    "MergeEngine",
    "Normalizer",
    "Spec",
    "Synthesis",
    "TokrtlError",
    "UnigramScorer",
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
    "write_image",
]

# This package is the parent of the lower layers, so importing one of them must not import the rest.
_HOMES = {
    ".board": ("Bitstream", "build_board"),
    ".checks": ("Encoding", "encode", "simulate"),
    ".comparing": ("compare",),
    ".decoder": ("Decoded", "decode"),
    ".generator": ("generate",),
    ".golden.errors": ("TokrtlError",),
    ".golden.spec": ("Spec",),
    ".hdl.bpe.engine": ("MergeEngine",),
    ".hdl.core": ("Core",),
    ".hdl.normalizer.plan": ("Normalizer",),
    ".hdl.unigram.scorer": ("UnigramScorer",),
    ".images": ("Image", "write_image"),
    ".inspection": ("Inspection", "inspect"),
    ".sim.comparison": ("Comparison",),
    ".sim.runner": ("BenchTest",),
    ".source": ("load_spec",),
    ".speed.race": ("Benchmark", "benchmark"),
    ".synthesis": ("Synthesis", "synthesize"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
