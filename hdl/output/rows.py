"""Rows: items that stand for several ids, between the lanes and a wide output.

A row is an item whose sideband has `extra` more ids, the first of `others`. Any other item is a
row of one. The stages that work on ids are written for rows, and have no second, narrow path.
"""

from amaranth import Const, Mux, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data

from ...golden.spec import ID_BITS


def row_sideband(ids: int) -> data.StructLayout:
    return data.StructLayout({"others": data.ArrayLayout(ID_BITS, ids - 1), "extra": range(ids)})


def row_width(sideband: data.StructLayout) -> int:
    """The most ids that an item with this sideband stands for."""
    return int(1 + sideband["others"].shape.length) if "extra" in sideband.members else 1


def _is_wide(row: data.View) -> bool:
    return row_width(row.sideband.shape()) > 1


def extra_of(row: data.View) -> Value:
    """The field that counts its ids after the first. In a row of one it has no bits."""
    return row.sideband.extra if _is_wide(row) else row.value[:0]


def size_of(row: data.View) -> Value:
    return extra_of(row) + 1 if _is_wide(row) else Const(1)


def ids_of(row: data.View) -> list[Value]:
    return [row.value, *row.sideband.others] if _is_wide(row) else [row.value]


def least(a: ValueLike, b: ValueLike) -> Value:
    return Mux(a < b, a, b)


def next_size(left: Value, width: int) -> Value:
    """That of the next row of up to `width` ids, when one or more are `left` to be sent."""
    return least(left, width) if width > 1 else Const(1)
