"""Draws compression against memory. It needs matplotlib."""

import io

from matplotlib import rc_context
from matplotlib.figure import Figure

from .fit import Budget, Trial


def plot_of(trials: list[Trial], chosen: Trial, budget: Budget, suffix: str) -> bytes:
    """A point for each size that was tried, as a file with that `suffix`."""
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    panel = figure.subplots()
    has_urams = chosen.fit.urams > 0
    whole = budget.target.urams if has_urams else budget.target.brams

    def point(trial: Trial) -> tuple[int, float]:
        return trial.fit.urams if has_urams else trial.fit.brams, trial.bytes_per_token

    panel.plot(*zip(*map(point, trials), strict=True), marker="o", color="#a8a8a8")
    panel.plot(*point(chosen), "o", color="#1f6fb2", label=f"{chosen.tokens:,} tokens")
    limit = f"{budget.share:g}% of {budget.target.name}"
    panel.axvline(budget.allowed(whole), color="black", linestyle=":", label=limit)
    panel.set_xlabel(f"{'UltraRAMs' if has_urams else 'block RAMs'}, estimated")
    panel.set_ylabel("bytes a token, on held-out text")
    panel.locator_params(axis="x", integer=True)
    panel.spines[["top", "right"]].set_visible(False)
    panel.legend(loc="lower right")
    undated = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}.get(suffix)
    with rc_context({"svg.hashsalt": "tokrtl"}):
        figure.savefig(file := io.BytesIO(), format=suffix[1:], metadata=undated)
    return file.getvalue()
