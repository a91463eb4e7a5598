"""Adds to each item of a stream what a stage needs to know of it.

The results are streams of structs: the `item`, and the fields added so far.
"""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream

from .items import ITEM, is_text
from .streams import Lookup, registered


def _widened(source: Any, **fields: Any) -> data.StructLayout:
    shape = source.p.shape()
    return data.StructLayout(({"item": ITEM} if shape == ITEM else dict(shape.members)) | fields)


def item_of(source: Any) -> Any:
    return source.p if source.p.shape() == ITEM else source.p.item


def looked_up(
    m: Module, source: Any, name: str, table: Any, *, key: Any = None, shape: Any = None
) -> Any:
    """`source` with the field `name`: the value of `key`, by default the item's, in `table`."""
    m.submodules[f"{name}_lookup"] = lookup = Lookup(source.p.shape(), table)
    o = stream.Signature(_widened(source, **{name: shape or table.value_bits})).create(path=[name])
    m.d.comb += [
        lookup.i.valid.eq(source.valid),
        lookup.i.p.item.eq(source.p),
        lookup.i.p.key.eq(item_of(source).value if key is None else key),
        source.ready.eq(lookup.i.ready),
        o.valid.eq(lookup.o.valid),
        o.p.eq(Cat(lookup.o.p.item, lookup.o.p.value)),
        lookup.o.ready.eq(o.ready),
    ]
    return o


def with_fields(m: Module, source: Any, **fields: Any) -> Any:
    """`source` with `fields`, which are worked out from it, through a `Skid`."""
    shapes = {name: value.shape() for name, value in fields.items()}
    o = stream.Signature(_widened(source, **shapes)).create(path=["widened"])
    m.d.comb += [o.valid.eq(source.valid), source.ready.eq(o.ready)]
    m.d.comb += o.p.eq(Cat(source.p, *fields.values()))
    return registered(m, o, "_".join(fields))


def with_next(m: Module, source: Any, name: str, of_next: Any, waits: Any = None) -> Any:
    """`source` with the bit `name`: what `of_next` is for the next item.

    Only text waits for it, or what `waits` says; for other items the bit means nothing.
    """
    held = Signal(source.p.shape(), reset_less=True)
    holding, waiting = Signal(), Signal(reset_less=True)
    o = stream.Signature(_widened(source, **{name: 1})).create(path=[name])
    m.d.comb += [
        o.valid.eq(holding & (source.valid | ~waiting)),
        o.p.eq(Cat(held, of_next)),
        source.ready.eq(o.ready | ~holding),
    ]
    with m.If(source.ready & (source.valid | ~waiting)):
        m.d.sync += [held.eq(source.p), holding.eq(source.valid)]
        m.d.sync += waiting.eq(is_text(item_of(source)) if waits is None else waits)
    return registered(m, o, f"{name}_skid")


def ends_piece(item: Any) -> Any:
    """Text before `item` is the last of its piece."""
    return item.first | ~is_text(item)


def after_text(m: Module, item: Any, moves: Any) -> Any:
    """Whether the item before this one was text."""
    was_text = Signal()
    with m.If(moves):
        m.d.sync += was_text.eq(is_text(item))
    return was_text
