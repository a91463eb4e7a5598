"""The values of a core's limits on text, and how a stage says that one was passed."""

import math
import operator
from typing import cast

from amaranth import Module, Signal, Value
from amaranth.lib import data

from ..golden.finish import LIMIT_PASSED
from ..golden.options import checked
from .config import LIMITS, Limits
from .items import is_end


def with_defaults(limits: Limits) -> dict[str, int]:
    return checked(
        LIMITS,
        {name: operator.index(value) for name, value in cast(dict[str, int], limits).items()},
    )


def lowest_lowered(limits: Limits) -> float:
    """The lowest limit that is below its default, if any is."""
    lowered = (v for name, v in with_defaults(limits).items() if v < LIMITS[name].default)
    return min(lowered, default=math.inf)


def flagged(m: Module, item: data.View, moves: Value, passed: Value) -> data.View:
    """`item`, with the limit bit on the next end, if `passed` holds while any item `moves`."""
    earlier = Signal()
    copy = Signal(item.shape(), name="flagged")
    m.d.comb += copy.eq(item)
    with m.If(is_end(item) & (earlier | passed)):
        m.d.comb += copy.value.eq(item.value | LIMIT_PASSED)
    with m.If(moves):
        m.d.sync += earlier.eq((earlier | passed) & ~is_end(item))
    return copy
