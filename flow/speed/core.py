"""The core's side of the race: simulated clocks, at a given frequency."""

from ..folder.manifest import Folder
from ..golden.document import Document
from ..golden.spec import Spec
from ..hdl.config import limits_of
from ..run.encode import encode
from ..sim.limits import TextLimits
from ..sim.packets import Packet
from ..sim.progress import log
from .scores import Race, Speed, Timing, scored
from .texts import size_of

FALSELY_FLAGGED = [-1]
"""Stands for the ids of a text that is flagged within the limits. No reference gives them."""
SHORT_WARM_UP = 200_000
"""Each prompt and each hostile text has a simulation of its own. The whole warm-up before each
would take too long, so they get only this many bytes from its end."""


def core_speed(
    folder: Folder, spec: Spec, race: Race, *, mhz: float, simulator: str | None = None
) -> Speed:
    """A core with a cache of words has met the same text as a peer, when its documents start."""
    work, limits = race.work, TextLimits(spec, limits_of(folder.options))

    def ids_of(text: str, packet: Packet) -> list[int] | None:
        if not packet.flagged:
            return packet.ids
        is_past_a_limit = limits.passed_by(Document(text.encode(), template=False))
        return None if is_past_a_limit else FALSELY_FLAGGED

    def simulated(texts: list[str], *, after: list[str]) -> list[Timing]:
        """Texts that run together share their time."""
        warm_up = after if folder.build.word_cache else []
        run = encode(folder.path, texts, template=False, simulator=simulator, warm_up=warm_up)
        seconds = run.clocks / mhz / 1e6 / len(texts)
        return [(seconds, ids_of(*one)) for one in zip(texts, run.documents, strict=True)]

    def each_alone(texts: list[str]) -> list[Timing]:
        recent = _end_of(work.warm_up, SHORT_WARM_UP)
        return [simulated([text], after=recent)[0] for text in texts]

    log.info("Simulating the core")
    before = [*work.warm_up, *work.prompts]
    new = seen = simulated(work.documents, after=before)
    if folder.build.word_cache:
        seen = simulated(work.documents, after=[*before, *work.documents])
    prompts, hostile = each_alone(work.prompts), each_alone(work.groups["hostile"])
    if folder.build.count_only:
        race = race._replace(expected={text: [len(ids)] for text, ids in race.expected.items()})
    run = {"prompts": prompts, "new": new, "seen": seen, "hostile": hostile}
    return scored(Speed(name=folder.name), race, [run])


def _end_of(texts: list[str], size: int) -> list[str]:
    """The last texts, as few as hold `size` bytes."""
    start = len(texts)
    while start > 0 and size_of(texts[start:]) < size:
        start -= 1
    return texts[start:]
