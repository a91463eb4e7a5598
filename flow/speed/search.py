"""A seeded search for the text on which one tokenizer is slowest.

A text follows from a *recipe*. Half of the tries are random recipes, and the others change one
thing in one of the slowest so far.
"""

import random
import string
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..golden.model import Model
from ..golden.spec import Spec
from .hard_texts import CHINESE, EMOJI, MARKS, filled

PARENTS = 3
COUNTS = (1, 1, 2, 3, 10, 300)
RUNS = (1, 1, 1, 2, 8, 33, 66, 130, 700, 3900)
LINES = (1, 2, 8, 33, 66, 130, 700, 20_000)
SEPARATORS = ("\n", " ", "x", ",", "\n ", "1")
ALPHABETS: tuple[Sequence[str], ...] = (
    string.ascii_lowercase,
    string.ascii_uppercase,
    string.digits,
    string.punctuation,
    " \t\n\r\u00a0\u3000",
    "абвгдеиклмнопрст",
    "ÀÂÃéñǖǟệİßﬁ½™…",
    "กานรอเง่้ัี",
    [chr(code) for code in range(0xAC00, 0xAE00)],
    CHINESE,
    EMOJI,
    MARKS,
)


class Recipe(NamedTuple):
    """Lines of `line` runs. A run is one of `units`, `run` times or if it `varies` up to that."""

    units: tuple[str, ...]
    run: int
    varies: bool
    line: int
    separator: str

    def text(self, rng: random.Random) -> str:
        runs = 0

        def part() -> str:
            nonlocal runs
            runs += 1
            times = rng.randint(1, self.run) if self.varies else self.run
            return rng.choice(self.units) * times + self.separator * (runs % self.line == 0)

        return filled(part)


def counted_bytes(model: Model, text: str) -> int:
    """Those of `text`, or those that the normalizer makes of it, if they are more."""
    normalized = model.stages["normalizer"](text) if model.spec.normalizer else ()
    return max(len(text.encode()), len("".join(map(str, normalized)).encode()))


def slowest_text(spec: Spec, cost: Callable[[str], float], *, seed: int, tries: int) -> str:
    """The text with the highest `cost` for each byte that counts."""
    rng, model = random.Random(seed), Model(spec)
    tokens = (data.decode(errors="ignore") for data in spec.token_bytes().values())
    by_length = sorted(filter(None, tokens), key=len) or ["a"]
    alphabets = (*ALPHABETS, by_length, by_length[-300:], by_length[-30:], by_length[:2000])

    def random_recipe() -> Recipe:
        pool = [*rng.choice(alphabets), *rng.choice(alphabets)[: rng.choice((0, 0, 9))]]
        return Recipe(
            units=tuple(rng.choices(pool, k=rng.choice(COUNTS))),
            run=rng.choice(RUNS),
            varies=rng.random() < 0.5,
            line=rng.choice(LINES),
            separator=rng.choice(SEPARATORS),
        )

    def changed(parent: Recipe) -> Recipe:
        other, factor = random_recipe(), rng.uniform(0.5, 1.6)
        return rng.choice(
            [
                parent._replace(units=other.units),
                parent._replace(units=parent.units + other.units[:1]),
                parent._replace(
                    units=tuple(rng.choices(parent.units, k=len(parent.units) // 2 + 1))
                ),
                parent._replace(run=max(1, round(parent.run * factor))),
                parent._replace(line=max(1, round(parent.line * factor))),
                parent._replace(line=other.line, separator=other.separator),
                parent._replace(run=other.run, varies=other.varies),
            ]
        )

    slowest: list[tuple[float, str, Recipe]] = []
    for number in range(tries):
        recipe = random_recipe() if 2 * number < tries else changed(rng.choice(slowest)[2])
        text = recipe.text(rng)
        slowest.append((cost(text) / counted_bytes(model, text), text, recipe))
        slowest = sorted(slowest, reverse=True)[:PARENTS]
    return slowest[0][1]
