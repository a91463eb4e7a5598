"""`synthesize`: Yosys, then nextpnr where the family has one."""

from ..constraints.targets import find_target
from ..folder.manifest import Folder
from ..paths import PathLike
from .counted import count_cells
from .result import Synthesis
from .routed import route_alone
from .tools import Tools


def synthesize(
    directory: PathLike, target: str, *, seed: int = 1, decoder: bool = False
) -> Synthesis:
    """Synthesizes, places and routes the core in `directory`. Logs stay in its NAME_synth.

    Xilinx targets are only synthesized. `decoder` picks that module, where there are two.
    """
    device = find_target(target)
    folder = Folder.open(directory)
    if decoder:
        folder.require_decoder()
    top = f"{folder.name}_decoder" if decoder or not folder.build.has_encoder else folder.name
    router = device.family.router
    tools = Tools(folder, folder.synthesis, router)
    if router is None:
        return count_cells(tools, folder, device, top)
    return route_alone(tools, device, router, top, seed)
