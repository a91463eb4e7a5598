"""Puts named fields together, so that no code depends on their order."""

from typing import Any

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data

Bits = Any
"""A number, an array of numbers or a `Value`: for arithmetic that packers and logic share."""


def struct(layout: data.StructLayout, **fields: ValueLike) -> data.View:
    """A value of `layout`. Each field is cut or extended to its width; those not given are 0."""
    if unknown := fields.keys() - layout.members.keys():
        raise KeyError(f"{layout} has no field {min(unknown)!r}")
    return layout(Cat(resized(fields.get(name, 0), field.width) for name, field in layout))


def resized(value: ValueLike, width: int) -> Value:
    """`value` as an assignment to a signal of `width` bits would leave it."""
    value = Value.cast(value)
    if len(value) >= width:
        return value[:width]
    if value.shape().signed:
        return Cat(value, value[-1].replicate(width - len(value)))
    return Cat(value, Const(0, width - len(value)))


def fields_of(value: data.View) -> dict[str, ValueLike]:
    return {name: value[name] for name in value.shape().members}


def changed(m: Module, item: data.View, **fields: ValueLike) -> data.View:
    """A copy of `item` with other `fields`."""
    copy = Signal(item.shape(), name="changed")
    m.d.comb += [copy.eq(item), *(copy[name].eq(value) for name, value in fields.items())]
    return copy


def pack(layout: data.Layout, **fields: Bits) -> Bits:
    """The bits of `layout` in software: a number, or an array of them. Each field must fit."""
    bits: Bits = 0
    for name, value in fields.items():
        bits = bits + (value << layout[name].offset)
    return bits


def field_of(layout: data.Layout, name: str, bits: Bits) -> Bits:
    """The opposite of `pack`."""
    field = layout[name]
    return (bits >> field.offset) & ((1 << field.width) - 1)
