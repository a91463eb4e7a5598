"""Adds to each item of a stream what a stage needs to know of it.

The results are streams of structs: the `item`, and the fields added so far.
"""

from amaranth import Module, Signal, Value
from amaranth.hdl import ShapeLike, ValueLike
from amaranth.hdl._ast import Assign
from amaranth.lib import data, stream

from ..items import is_text
from .lookup import Lookup, TableLike
from .streams import new_stream, registered
from .structs import fields_of, struct


def _is_annotated(payload: data.View) -> bool:
    return "item" in payload.shape().members


def item_of(source: stream.Interface) -> data.View:
    return source.p.item if _is_annotated(source.p) else source.p


def _widened(source: stream.Interface, name: str, **shapes: ShapeLike) -> stream.Interface:
    """A new stream with the fields of `source`, and more."""
    shape = source.p.shape()
    members = shape.members if _is_annotated(source.p) else {"item": shape}
    return new_stream(data.StructLayout({**members, **shapes}), name)


def _drive(o: stream.Interface, earlier: data.View, **fields: ValueLike) -> Assign:
    """Gives a widened stream the `earlier` payload, and its new `fields`."""
    kept = fields_of(earlier) if _is_annotated(earlier) else {"item": earlier}
    return o.p.eq(struct(o.p.shape(), **kept, **fields))


def looked_up(
    m: Module,
    source: stream.Interface,
    name: str,
    table: TableLike,
    *,
    key: ValueLike | None = None,
    shape: ShapeLike | None = None,
) -> stream.Interface:
    """`source` with the field `name`: the value of `key`, by default the item's, in `table`."""
    m.submodules[f"{name}_lookup"] = lookup = Lookup(source.p.shape(), table)
    o = _widened(source, f"with_{name}", **{name: shape or table.value_bits})
    m.d.comb += [
        lookup.i.valid.eq(source.valid),
        lookup.i.p.item.eq(source.p),
        lookup.i.p.key.eq(item_of(source).value if key is None else key),
        source.ready.eq(lookup.i.ready),
        o.valid.eq(lookup.o.valid),
        _drive(o, lookup.o.p.item, **{name: lookup.o.p.value}),
        lookup.o.ready.eq(o.ready),
    ]
    return o


def with_fields(m: Module, source: stream.Interface, **fields: ValueLike) -> stream.Interface:
    """`source` with `fields`, which are worked out from it, through a `Skid`."""
    shapes = {name: value.shape() for name, value in fields.items()}
    o = _widened(source, "with_fields", **shapes)
    m.d.comb += [o.valid.eq(source.valid), source.ready.eq(o.ready)]
    m.d.comb += _drive(o, source.p, **fields)
    return registered(m, o, "_".join(fields))


def with_next(
    m: Module, source: stream.Interface, name: str, of_next: Value, waits: Value | None = None
) -> stream.Interface:
    """`source` with the field `name`: what `of_next` is for the next item.

    Only text waits for it, or what `waits` says; for other items the field means nothing.
    """
    held = Signal(source.p.shape(), reset_less=True)
    holding = Signal()
    waiting = Signal(reset_less=True)
    o = _widened(source, f"with_{name}", **{name: of_next.shape()})
    m.d.comb += [
        o.valid.eq(holding & (source.valid | ~waiting)),
        _drive(o, held, **{name: of_next}),
        source.ready.eq(o.ready | ~holding),
    ]
    with m.If(source.ready & (source.valid | ~waiting)):
        m.d.sync += [held.eq(source.p), holding.eq(source.valid)]
        m.d.sync += waiting.eq(is_text(item_of(source)) if waits is None else waits)
    return registered(m, o, f"{name}_skid")


def ends_piece(item: data.View) -> Value:
    """Text before `item` is the last of its piece."""
    return item.first | ~is_text(item)


def after_text(m: Module, item: data.View, moves: Value) -> Value:
    """Whether the item before this one was text."""
    was_text = Signal()
    with m.If(moves):
        m.d.sync += was_text.eq(is_text(item))
    return was_text
