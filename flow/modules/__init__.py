"""The kinds of top module. The shell, export, benches and packages loop over those of a core."""

from ..hdl.config import Build
from ..sim.module import AnyModule
from .decoder import DecoderModule
from .encoder import EncoderModule

KINDS: list[type[AnyModule]] = [EncoderModule, DecoderModule]
"""In the order of their ports and their tables, so a new one goes at the end."""


def modules_of(build: Build) -> list[AnyModule]:
    return [kind(build) for kind in KINDS if kind.is_in(build)]
