"""The slowest text for a core, by simulating it."""

from ..folder.manifest import Folder
from ..golden.document import Document
from ..golden.spec import Spec
from ..run.inputs import design_of
from ..sim.backends.backend import Backend
from .search import slowest_text


def slowest_for_core(folder: Folder, spec: Spec, backend: Backend, *, seed: int, tries: int) -> str:
    """Each text runs alone, so its latency counts. One that passes a limit is left out."""
    design = design_of(folder)

    def clocks(text: str) -> float:
        packets, run = backend.run(design, [Document(text.encode(), template=False)])
        return 0 if any(packet.flagged for packet in packets) else run.clocks

    return slowest_text(spec, clocks, seed=seed, tries=tries)
