"""Finds the largest vocabulary whose core takes no more than a share of a part's memory."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tokenizers import Tokenizer

from ..constraints.targets import Target
from ..folder.estimate import Estimator, Fit, fit_on
from ..folder.fitting import with_remedies
from ..golden.errors import TokrtlError
from ..hdl.config import Options
from ..sim.progress import log
from ..sources.source import Source, load_source
from .compression import compression_of
from .models import Vocabularies

PRECISION = 0.005
"""The search ends when the sizes that fit and that do not are this close."""


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One size that was tried."""

    tokens: int
    bytes_per_token: float
    """On the text that was held out."""
    fit: Fit
    """An estimate for the whole part."""
    is_within_share: bool


class Found(NamedTuple):
    tokenizer: Tokenizer
    trials: list[Trial]
    """From the smallest to the largest."""


@dataclass(frozen=True)
class Budget:
    """A core with `options` may take `share` percent of each kind of block, and all the LUTs."""

    target: Target
    share: float
    options: Options

    def allowed(self, blocks: int) -> int:
        return math.floor(blocks * self.share / 100)

    def narrowed(self, fit: Fit) -> Fit:
        """As if the part had no more than its share."""
        brams, urams = self.allowed(fit.brams_available), self.allowed(fit.urams_available)
        narrow = replace(fit, brams_available=brams, urams_available=urams)
        return replace(narrow, fits=narrow.has_room_for(fit))

    def source_of(self, tokenizer: Tokenizer) -> Source:
        with TemporaryDirectory() as folder:
            tokenizer.save(str(path := Path(folder, "tokenizer.json")))
            return load_source(path, self.options)

    def estimate(self, tokenizer: Tokenizer) -> Fit:
        core = self.source_of(tokenizer).hardware().elaborate("core")
        return fit_on(self.target, Estimator().needs_of(core))


def largest_that_fits(
    vocabularies: Vocabularies, held_out: list[str], budget: Budget, most: int
) -> Found:
    """Doubles the size until it does not fit, and then halves the gap."""
    trials = []

    def fits(tokenizer: Tokenizer) -> bool:
        fit, tokens = budget.estimate(tokenizer), tokenizer.get_vocab_size()
        trial = Trial(
            tokens=tokens,
            bytes_per_token=compression_of(tokenizer, held_out).bytes_per_token,
            fit=fit,
            is_within_share=budget.narrowed(fit).fits,
        )
        trials.append(trial)
        log.info("%s tokens: %s", f"{tokens:,}", resources_of(fit))
        return trial.is_within_share

    best = vocabularies.of_size(vocabularies.least)
    if not fits(best):
        raise TokrtlError(_no_room(budget, best, trials[0].fit))
    low, high = vocabularies.least, most + 1
    while high - low > (max(1, PRECISION * low) if high <= most else 1):
        size = (low + high) // 2 if high <= most else min(2 * low, most)
        tokenizer = vocabularies.of_size(size)
        if (got := tokenizer.get_vocab_size()) < size:  # the corpus has no more
            most, high = got, min(high, got + 1)
        if got <= low:
            break
        try:
            best, low, high = (tokenizer, got, high) if fits(tokenizer) else (best, low, got)
        except TokrtlError as error:  # a limit of the profile, or of the flash
            log.info("%s tokens: %s", f"{got:,}", error)
            high = got
    return Found(best, sorted(trials, key=lambda trial: trial.tokens))


def resources_of(fit: Fit) -> str:
    urams = f"{fit.urams} of {fit.urams_available} UltraRAMs, " if fit.urams else ""
    return (
        f"{fit.brams} of {fit.brams_available} block RAMs, {urams}"
        f"{round(fit.luts, -2):,} of {fit.luts_available:,} LUTs"
    )


def _no_room(budget: Budget, alphabet: Tokenizer, fit: Fit) -> str:
    """With what would work."""
    shares = (fit.brams / fit.brams_available, fit.urams / (fit.urams_available or 1))
    ways = [f"--share {math.ceil(100 * max(shares))}"] if fit.fits else []
    [remedied] = with_remedies(budget.source_of(alphabet), Estimator(), [budget.narrowed(fit)])
    ways += filter(None, [remedied.would_fit_with])
    return (
        f"not even the alphabet, of {alphabet.get_vocab_size():,} tokens, fits {budget.share:g}% "
        f"of {fit.target}: its core takes an estimated {resources_of(fit)}. "
        f"It would fit with {', or with '.join(ways) or 'a larger part'}"
    )
