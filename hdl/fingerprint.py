"""A checksum of all that an image cannot change in a stage."""

import hashlib
import json
from dataclasses import is_dataclass
from enum import Enum

import numpy as np
from amaranth.lib import data

from .packing.contents import Contents
from .packing.store import Store
from .stage import Blueprint


def fingerprint(*parts: object) -> bytes:
    """Of blueprints and plain data. Tables that are loaded count with their shapes alone.

    It reads neither code, nor the names of classes, nor the Verilog, so it is the same under every
    Python. A stage's name says what it does, and its blueprint's arguments say how.
    """
    return hashlib.sha256(json.dumps(parts, default=_as_json).encode()).digest()


def _as_json(part: object) -> object:
    match part:
        case Blueprint():
            return {"arguments": part.args, **part.kwargs}
        case Contents() if part.is_replaceable:
            return vars(part) | {"words": len(part.words)}
        case Store():  # that of a stage's own tables, which follow from its other arguments
            return None
        case data.Layout():
            return [[name, field.offset, field.width] for name, field in part]
        case np.ndarray():
            return hashlib.sha256(part.astype("<i8").tobytes()).hexdigest()
        case Enum():
            return part.name
        case _ if is_dataclass(part):
            return vars(part)
    raise TypeError(f"a blueprint holds plain data and packed tables, not {part!r:.60}")
