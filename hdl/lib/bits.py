"""Shallow logic over wide bit vectors."""

from collections.abc import Sequence

from amaranth import Cat, Const, Mux, Value
from amaranth.hdl import ValueLike


def first_set(bits: Sequence[Value], values: Sequence[ValueLike]) -> Value:
    """The value beside the first bit that is set, or else the last value, through a tree."""
    if len(bits) == 1:
        return values[0]
    half = 1 << ((len(bits) - 1).bit_length() - 1)
    early, late = first_set(bits[:half], values[:half]), first_set(bits[half:], values[half:])
    return Mux(Cat(bits[:half]).any(), early, late)


def select(index: Value, values: Sequence[ValueLike]) -> Value:
    """`values[index]`, through a tree; past their end, any of them."""
    for bit in index:
        pairs = zip(values[::2], values[1::2], strict=False)
        values = [*(Mux(bit, odd, even) for even, odd in pairs), *values[len(values) & ~1 :]]
    return values[0]


def lowest_set(bits: Value) -> Value:
    """The index of the lowest bit that is set."""
    width = (len(bits) - 1).bit_length()
    return first_set(list(bits), [Const(index, width) for index in range(len(bits))])


def below(index: Value, width: int) -> Value:
    """A mask of the bits below `index`."""
    return ~(Const(-1, width) << index)[:width]


def any_below(bits: Value) -> Value:
    """For each bit, whether a lower one is set."""
    return Cat(bits[:n].any() for n in range(len(bits)))


def only(index: Value, width: int) -> Value:
    """A mask of bit `index` alone."""
    return Cat(index == bit for bit in range(width))


def next_in_turn(number: Value, count: int) -> Value:
    return Mux(number == count - 1, 0, number + 1)


def count_set(bits: Value) -> Value:
    if len(bits) == 1:
        return bits
    return count_set(bits[: len(bits) // 2]) + count_set(bits[len(bits) // 2 :])


def within(value: ValueLike, low: int, high: int) -> Value:
    """`low <= value <= high`, as a sum of products, which needs no carry chain."""
    terms = []
    while low <= high:
        free = min((low & -low or 1 << len(value)).bit_length(), (high + 1 - low).bit_length()) - 1
        terms.append(value[free:] == low >> free)
        low += 1 << free
    return Cat(terms).any()


def any_of(values: Sequence[ValueLike]) -> Value:
    """The OR of `values`, through a tree; of none, 0."""
    if len(values) < 2:
        return values[0] if values else Const(0)
    return any_of(values[: len(values) // 2]) | any_of(values[len(values) // 2 :])


def exceeds(a: Value, b: Value) -> Value:
    """`a > b` as the sign of a subtraction. That is one carry chain, and `>` gets a second test."""
    return (b - a)[-1]


def first_set_from_each(
    bits: Sequence[Value], values: Sequence[ValueLike]
) -> list[tuple[Value, Value]]:
    """For each place: whether a bit from there on is set, and the value beside the first such.

    All places share one tree, so wires join mostly neighbours.
    """
    if len(bits) < 2:
        return list(zip(bits, values, strict=True))
    half = len(bits) // 2
    early, late = (
        first_set_from_each(bits[part], values[part]) for part in (slice(half), slice(half, None))
    )
    any_late, first_late = late[0]
    return [(found | any_late, Mux(found, value, first_late)) for found, value in early] + late
