"""Rows: items that stand for several ids, between the lanes and a wide output.

A row is an item whose sideband has `extra` more ids, the first of `others`. Any other item has a
sideband of 0, and so is a row of one.
"""

from typing import Any

from amaranth import Const, Mux
from amaranth.lib import data

from ...golden.spec import ID_BITS


def row_sideband(ids: int) -> data.StructLayout:
    return data.StructLayout({"others": data.ArrayLayout(ID_BITS, ids - 1), "extra": range(ids)})


def row_width(sideband: data.StructLayout) -> int:
    """The most ids that an item with this sideband stands for."""
    return int(1 + sideband["others"].shape.length) if "extra" in sideband.members else 1


def size_of(item: Any) -> Any:
    """How many it does stand for."""
    return item.sideband.extra + 1 if row_width(item.sideband.shape()) > 1 else Const(1)


def ids_of(row: Any) -> list[Any]:
    return [row.value, *row.sideband.others]


def least(a: Any, b: Any) -> Any:
    return Mux(a < b, a, b)
