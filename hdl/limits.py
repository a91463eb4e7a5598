"""The limits on text that a core has, and how a stage says that one was passed."""

import math
from typing import Any, NamedTuple, TypedDict, cast

from amaranth import Module, Signal

from ..golden.errors import TokrtlError
from ..golden.finish import LIMIT_PASSED
from .items import is_end


class Limits(TypedDict, total=False):
    piece_lookahead: int
    path_lookahead: int
    split_lookahead: int
    piece_length: int
    space_run: int
    mark_run: int
    byte_run: int


class Limit(NamedTuple):
    default: int
    most: int
    meaning: str


LIMITS = {
    "piece_lookahead": Limit(
        768, 1 << 14, "symbols of its piece, after its start, on which a BPE token may depend"
    ),
    "path_lookahead": Limit(
        4000,
        1 << 17,
        "characters of its piece, after its start, on which a Unigram token may depend",
    ),
    "split_lookahead": Limit(
        4000,
        1 << 17,
        "characters in a row that the pattern cannot place until it sees what follows",
    ),
    "piece_length": Limit(1 << 20, 1 << 40, "characters in one Unigram piece"),
    "space_run": Limit(960, 1 << 16, "white space characters in a row that are stripped leftward"),
    "mark_run": Limit(32, 256, "combining marks in a row, once decomposed"),
    "byte_run": Limit(1000, 1 << 16, "byte tokens in a row before a bad one, in ByteFallback"),
}


def with_defaults(limits: Limits) -> dict[str, int]:
    if unknown := sorted(limits.keys() - LIMITS.keys()):
        raise TypeError(f"there is no option {unknown[0]!r}")
    values = {name: limit.default for name, limit in LIMITS.items()} | cast(dict[str, int], limits)
    for name, value in values.items():
        if not 1 <= value <= LIMITS[name].most:
            flag = "--" + name.replace("_", "-")
            raise TokrtlError(f"{flag} must be 1 to {LIMITS[name].most:,}, not {value}")
    return values


def lowest_lowered(limits: Limits) -> float:
    """The lowest limit that is below its default, if any is."""
    lowered = (v for name, v in with_defaults(limits).items() if v < LIMITS[name].default)
    return min(lowered, default=math.inf)


def flagged(m: Module, item: Any, moves: Any, passed: Any) -> Any:
    """`item`, with the limit bit on the next end, if `passed` holds while any item `moves`."""
    earlier = Signal()
    copy = Signal(item.shape(), name="flagged")
    m.d.comb += copy.eq(item)
    with m.If(is_end(item) & (earlier | passed)):
        m.d.comb += copy.value.eq(item.value | LIMIT_PASSED)
    with m.If(moves):
        m.d.sync += earlier.eq((earlier | passed) & ~is_end(item))
    return copy
