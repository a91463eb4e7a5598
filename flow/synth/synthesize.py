"""`synthesize`: Yosys, then nextpnr where the family has one."""

from dataclasses import replace

from ..constraints.families import RESOURCES
from ..constraints.flash import check_target, is_overlapped_on
from ..constraints.targets import Target, find_target
from ..folder.estimate import Estimator, fit_on
from ..folder.fitting import with_remedies
from ..folder.manifest import Folder
from ..golden.errors import TokrtlError
from ..paths import PathLike, read_file
from ..sources.source import own_vocabulary
from .counted import count_cells
from .result import Synthesis
from .routed import route_alone
from .tools import Tools

MOST_SEEDS = 100


def synthesize(
    directory: PathLike,
    target: str,
    *,
    seed: int = 1,
    decoder: bool = False,
    both: bool = False,
    seeds: int = 1,
) -> Synthesis:
    """Synthesizes, places and routes the core in `directory`. Logs stay in its NAME_synth.

    Xilinx and Intel targets are only synthesized. Where there are an encoder and a decoder,
    `decoder` picks the second, and `both` the module that has the two. With flash, which they
    share, that one is the default. It routes with so many `seeds`, from `seed` on.
    """
    if not 1 <= seeds <= MOST_SEEDS:
        raise TokrtlError(f"--seeds must be 1 to {MOST_SEEDS}, not {seeds}")
    device = find_target(target)
    folder = Folder.open(directory)
    check_flash(folder, device)
    top = folder.name + folder.module("decoder" if decoder else None).suffix
    if both and (decoder or not folder.has_module_for_both):
        raise TokrtlError(
            "--both is for a core with an encoder and a decoder, and cannot go with --decoder"
        )
    if not decoder and folder.has_module_for_both and (both or folder.build.uses_flash):
        top = f"{folder.name}_both"
    router = device.family.router
    tools = Tools(folder, folder.synthesis, router)
    if router is None:
        result = count_cells(tools, folder, device, top)
    else:
        result = route_alone(tools, device, router, top, range(seed, seed + seeds))
    return with_remedy(result, folder)


def check_flash(folder: Folder, device: Target) -> None:
    if is_overlapped_on(device, folder.build):
        check_target(device, folder.build.flash_offset, len(read_file(folder.image)))


def with_remedy(result: Synthesis, folder: Folder) -> Synthesis:
    """Where room is short, with options that would save as much as is lacking."""
    if not result.overflows:
        return result
    source, estimator = own_vocabulary(folder), Estimator()
    sketch = source.hardware(estimator.notes).elaborate("core")
    fit = fit_on(find_target(result.target), estimator.needs_of(sketch))
    room = {}
    for name in ("brams", "luts"):
        lacking, available = (
            result.overflows.get(RESOURCES[name]),
            getattr(fit, f"{name}_available"),
        )
        room[name] = min(available, getattr(fit, name) - lacking) if lacking else available
    if min(room.values()) < 0:  # the Verilog is not what the source gives
        return result
    tight = replace(fit, fits=False, brams_available=room["brams"], luts_available=room["luts"])
    [fit] = with_remedies(source, estimator, [tight])
    return replace(result, would_fit_with=fit.would_fit_with)
