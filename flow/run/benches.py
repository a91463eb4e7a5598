"""`simulate`: the cocotb benches, on a generated core."""

from ..folder.manifest import Folder
from ..folder.writing import make_afresh
from ..paths import PathLike, explained
from ..sim.benches.runner import BenchTest, run_benches
from ..sources.source import own_vocabulary
from .inputs import design_of


def simulate(directory: PathLike, *, waves: bool = False, seed: int = 1) -> list[BenchTest]:
    """Runs the cocotb benches on the core in `directory`. `waves` keeps waveforms in NAME_waves."""
    folder = Folder.open(directory)
    source = own_vocabulary(folder)
    if waves:
        make_afresh(folder.waves)
    with explained("run the benches"):
        return run_benches(
            design_of(folder),
            source,
            ids=(folder.core_id, source.vocabulary_id),
            seed=seed,
            waves=folder.waves if waves else None,
        )
