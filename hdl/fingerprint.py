"""A checksum of all that an image cannot change in a stage."""

import hashlib
import json
from dataclasses import is_dataclass
from enum import Enum
from typing import Any

import numpy as np
from amaranth.lib import data

from .packing.contents import ExternalContents, FlashContents, LoadedContents
from .stage import Blueprint


def fingerprint(*parts: Any) -> bytes:
    """Of blueprints and plain data. Tables that are loaded count with their shapes alone.

    It is the same under every Python, since it reads neither code nor the Verilog.
    """
    return hashlib.sha256(json.dumps(parts, default=_as_json).encode()).digest()


def _as_json(part: Any) -> Any:
    match part:
        case Blueprint():
            return [part.kind.__name__, part.args, part.kwargs]
        case LoadedContents() | ExternalContents() if not isinstance(part, FlashContents):
            return [type(part).__name__, vars(part) | {"words": len(part.words)}]
        case data.Layout():
            return [[name, field.offset, field.width] for name, field in part]
        case np.ndarray():
            return hashlib.sha256(part.astype("<i8").tobytes()).hexdigest()
        case Enum():
            return part.name
        case _ if is_dataclass(part):
            return [type(part).__name__, vars(part)]
    raise TypeError(f"a blueprint holds plain data and packed tables, not {part!r:.60}")
