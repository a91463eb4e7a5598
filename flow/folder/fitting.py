"""Finds options with which a core would fit a target that it is too large for."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import cast

from ..constraints.targets import find_target
from ..golden.errors import TokrtlError
from ..golden.options import with_value
from ..hdl.config import Build, Options, build_of
from ..sim.progress import log
from ..sources.source import Source, overridden
from .estimate import Fit, fits_of

NEAR = 1.3
"""Options that save little are not tried for a core that is more than so many times too large."""


def with_remedies(source: Source, fits: list[Fit]) -> list[Fit]:
    """Each try packs the tables again, so targets share them, and the first that fits is taken."""

    @cache
    def estimate(flags: str, **changes: object) -> list[Fit]:
        log.info("Trying %s, for the targets that are too small", flags)
        with suppress(TokrtlError):
            build = build_of(overridden(source.options, cast(Options, changes)))
            return fits_of(source.hardware(build).elaborate("core"))
        return []

    def remedy(fit: Fit) -> str | None:
        for changes in _changes(build_of(source.options), fit):
            flags = " ".join(with_value(*change) for change in changes.items())
            for other in estimate(flags, **changes):
                has_room = other.brams <= fit.brams_available and other.urams <= fit.urams_available
                if other.target == fit.target and has_room:
                    return flags
        return None

    # Whoever names a target does not care about the others.
    wanted = source.options.get("target") or None
    return [
        fit
        if fit.fits or wanted not in (None, fit.target)
        else replace(fit, would_fit_with=remedy(fit))
        for fit in fits
    ]


def _changes(build: Build, fit: Fit) -> Iterator[dict[str, object]]:
    """Those that cost the least speed come first."""
    has_urams = find_target(fit.target).urams > 0
    is_near = fit.brams <= NEAR * fit.brams_available
    if is_near and not (build.loads or build.target):
        yield {"target": fit.target}
    if has_urams and not build.loads:
        yield {"tables": "load"}
    for lanes in (count for count in (16, 8, 4, 2, 1) if count < build.lanes):
        yield {"lanes": lanes}
    one_lane: dict[str, object] = {"lanes": 1} if build.lanes > 1 else {}
    if one_lane and has_urams and not build.loads:
        yield one_lane | {"tables": "load"}
    if build.is_steady:
        one_lane |= {"profile": "fast"}
        if is_near:
            yield one_lane
    if not build.uses_axi:
        yield one_lane | {"tables": "axi"}
    if not build.is_small:
        yield one_lane | {"tables": "axi", "profile": "small"}
