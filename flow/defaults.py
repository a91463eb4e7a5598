"""The API's defaults that `--help` shows. Nothing that is slow to import is needed for them."""

from dataclasses import dataclass

from .golden.settings import PLACES
from .hdl.config import ALL_OPTIONS

TRIES = 100
"""The texts that `bench` tries, in its search for the slowest."""
USUAL_SIZE = 4096
"""The tokens that `train` makes."""

CORE_OPTIONS = {
    name: option
    for name, option in ALL_OPTIONS.items()
    if not option.only_for and name not in PLACES
}
"""Those of `generate` that apply to a tokenizer.json, and so to `train`."""


@dataclass(frozen=True, kw_only=True)
class EncoderSize:
    layers: int = 3
    heads: int = 2
    width: int = 64
    window: int = 512
    steps: int = 300
    """Of training, before each measurement."""
