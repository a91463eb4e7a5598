"""From timings to a contender's figures. The core and the peers are scored alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

from ..golden.document import Document
from ..golden.model import Model
from ..sources.source import Source
from .search import counted_bytes
from .texts import Workload, size_of

SAMPLE = 60

Timing = tuple[float, list[int] | None]
"""The seconds and ids of a text. A core that has flagged it, past a limit, has no ids."""
Run = dict[str, list[Timing]]
"""By the groups of a `Workload`."""


@dataclass(frozen=True, kw_only=True)
class Speed:
    name: str
    version: str | None = None
    problem: str | None = None
    """Why there are no figures."""
    megabytes_per_second: float | None = None
    """On new text. A peer has one thread."""
    seen_megabytes_per_second: float | None = None
    """On the same text, when it comes again."""
    parallel_megabytes_per_second: float | None = None
    """For a peer, on new text with all processors."""
    parallel_seen_megabytes_per_second: float | None = None
    prompt_microseconds: float | None = None
    """The median, for 100 bytes."""
    worst_megabytes_per_second: float | None = None
    """Bytes that a normalizer adds count too."""
    worst_text: str | None = None
    """Its kind, or for whom the search found it."""
    worst_sample: str | None = None
    """How it starts."""
    different: int | None = None
    """The texts on which its ids are not the reference's."""
    call: str | None = None
    """For a peer on one thread, its fastest way to take new text: "single", "batch" or "file"."""


class Race(NamedTuple):
    """A workload, and what it takes to score a contender on it."""

    work: Workload
    hostile_bytes: dict[str, int]
    """Those that count, by the name of the text."""
    expected: dict[str, list[int]]
    """The ids of each text."""


def race_of(source: Source, work: Workload) -> Race:
    model = Model(source.spec)
    texts = [*work.prompts, *work.documents, *work.hostile.values()]
    answers = source.reference.encode_all(Document(one.encode(), template=False) for one in texts)
    ids = ([token.id for token in tokens or ()] for tokens in answers)
    sizes = {name: counted_bytes(model, text) for name, text in work.hostile.items()}
    return Race(work, sizes, dict(zip(texts, ids, strict=True)))


def _best_seconds(runs: Sequence[Run], group: str) -> list[float]:
    """Each call counts with its best time."""
    calls = zip(*(run[group] for run in runs), strict=True)
    return [min(seconds for seconds, _ in tries) for tries in calls]


def rate_of(work: Workload, runs: Sequence[Run], group: str) -> float:
    """In megabytes a second."""
    return size_of(work.groups[group]) / sum(_best_seconds(runs, group)) / 1e6


def scored(contender: Speed, race: Race, runs: Sequence[Run]) -> Speed:
    """`runs` have a timing for each text."""
    work = race.work
    wrong = {
        text
        for group, texts in work.groups.items()
        for text, (_, ids) in zip(texts, runs[0][group], strict=True)
        if ids not in (race.expected[text], None)
    }
    speed = replace(
        contender,
        megabytes_per_second=rate_of(work, runs, "new"),
        seen_megabytes_per_second=rate_of(work, runs, "seen"),
        prompt_microseconds=median(_best_seconds(runs, "prompts")) * 1e6,
        different=len(wrong),
    )
    if not work.hostile:
        return speed
    hostile = zip(work.hostile, _best_seconds(runs, "hostile"), strict=True)
    rate, worst = min((race.hostile_bytes[name] / seconds / 1e6, name) for name, seconds in hostile)
    sample = work.hostile[worst][:SAMPLE]
    return replace(speed, worst_megabytes_per_second=rate, worst_text=worst, worst_sample=sample)
