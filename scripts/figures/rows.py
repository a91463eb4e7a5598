"""Looks up the rows of docs/figures.json for the tables."""

from statistics import median

from .cores import CORES
from .routes import ROUTES, SEEDS, Route
from .store import Figures, Values


def values_of(figures: Figures, subject: str, name: str) -> Values:
    """Empty if it has not been measured."""
    return dict(figures.get(subject, {}).get(name, {}).get("values", {}))


def measured(figures: Figures, subject: str) -> dict[str, Values]:
    """By core, in the order of the catalogue."""
    return {name: values for name in CORES if (values := values_of(figures, subject, name))}


def routed(figures: Figures, *parts: str) -> dict[Route, Values]:
    routes = (route for part in parts for route in ROUTES[part])
    return {route: values_of(figures, "routes", route.name) for route in routes}


def mhz_of(figures: Figures, core: str) -> float | None:
    """The clock that may be published: the median of its seeds on the ECP5, if there are enough."""
    clocks = values_of(figures, "routes", Route(core).name).get("mhz_by_seed", {}).values()
    return median(clocks) if len(clocks) >= SEEDS else None


def megabytes_of(figures: Figures, core: str, bytes_per_clock: float | None) -> float | None:
    mhz = mhz_of(figures, core)
    return bytes_per_clock * mhz if bytes_per_clock and mhz else None
