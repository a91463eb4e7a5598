"""Finds options with which a core would fit a target that it is too large for."""

from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, cast

from ..constraints.flash import default_offset, is_overlapped_on
from ..constraints.targets import find_target
from ..golden.errors import TokrtlError
from ..golden.options import with_value
from ..hdl.config import Build, Options, build_of
from ..sources.source import Source, overridden
from .estimate import Estimator, Fit, fits_of

MOST_OVER = 1.3
"""Options that save little are not tried for a core that is more than so many times too large."""

LOWER_LIMITS = {
    "split_lookahead": 200,
    "space_run": 56,
    "byte_run": 50,
    "span_run": 32,
    "window_hold": 256,
    "path_lookahead": 200,
    "piece_lookahead": 100,
}
"""Values that ordinary text keeps within. Those that it is least likely to meet come first."""

Changes = dict[str, Any]


class Tried(NamedTuple):
    fits: list[Fit]
    limits: dict[str, int]


def with_remedies(
    source: Source, estimator: Estimator, fits: list[Fit], wanted: Container[str] | None = None
) -> list[Fit]:
    """For the `wanted` targets, or for all.

    Each try is a sketch, with no table packed. For each target the first that fits is taken.
    """

    @cache
    def tried(**changes: Any) -> Tried:
        with suppress(TokrtlError):
            options = overridden(source.options, cast(Options, changes))
            hardware = replace(source, options=options).hardware(estimator.notes)
            return Tried(fits_of(estimator.needs_of(hardware.elaborate("core"))), hardware.limits)
        return Tried([], {})

    def remedy(fit: Fit) -> str | None:
        changes = {} if fit.has_room_for(fit) else smaller(fit)
        if changes is None:
            return None
        target = find_target(fit.target)
        if is_overlapped_on(target, build_of(overridden(source.options, cast(Options, changes)))):
            offset = default_offset(target)
            return _as_flags(changes | {"flash_offset": hex(offset)}) if offset else None
        return _as_flags(changes)

    def smaller(fit: Fit) -> Changes | None:
        def estimate(changes: Changes) -> Fit | None:
            return next((one for one in tried(**changes).fits if one.target == fit.target), None)

        changes: Changes = {}
        for changes in _changes(build_of(source.options), fit):
            if (other := estimate(changes)) and fit.has_room_for(other):
                return changes

        # Where only memory is still short, limits are lowered, and kept so if that saves any.
        best, limits = estimate(changes), tried(**changes).limits
        for name, value in LOWER_LIMITS.items():
            if best and best.luts <= fit.luts_available and limits.get(name, 0) > value:
                if (other := estimate(changes | {name: value})) and other.brams < best.brams:
                    best, changes = other, changes | {name: value}
                if fit.has_room_for(best):
                    return changes
        return None

    return [
        fit
        if fit.fits or not (wanted is None or fit.target in wanted)
        else replace(fit, would_fit_with=remedy(fit))
        for fit in fits
    ]


def _as_flags(changes: Changes) -> str:
    return " ".join(with_value(*change) for change in changes.items()) or "the same options"


def _changes(build: Build, fit: Fit) -> Iterator[Changes]:
    """Those that cost the least speed come first, and the smallest core last."""
    target = find_target(fit.target)
    has_urams = target.urams > 0
    is_near = fit.brams <= MOST_OVER * fit.brams_available
    if is_near and fit.luts <= fit.luts_available and not (build.has_image or build.target):
        yield {"target": fit.target}
    if has_urams and not build.has_image:
        yield {"tables": "load"}
    for lanes in (count for count in (16, 8, 4, 2, 1) if count < build.lanes):
        yield {"lanes": lanes}
    one_lane: Changes = {"lanes": 1} if build.lanes > 1 else {}
    if build.word_cache:
        yield {"word_cache": 0}
        one_lane |= {"word_cache": 0}
    if one_lane and has_urams and not build.has_image:
        yield one_lane | {"tables": "load"}
    small = one_lane | ({} if build.is_small else {"profile": "small"})
    if build.is_steady:
        one_lane |= {"profile": "fast"}
        if is_near:
            yield one_lane
    if is_near and not build.is_small:
        yield small
    if target.has_dram and not build.pauses:
        yield one_lane | {"tables": "axi"}
    if target.has_dram and not (build.is_small or build.uses_flash):
        yield {"tables": "axi"} | small
    if smallest := ({} if build.uses_flash else {"tables": "flash"}) | small:
        yield smallest
