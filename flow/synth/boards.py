"""`build_board`: a core behind a UART, as one file for a board's flash."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from ..constraints.boards import Board, find_board
from ..constraints.flash import check_overlap
from ..constraints.targets import Target, find_target
from ..folder.manifest import Folder
from ..golden.errors import TokrtlError
from ..hdl.board.bridge import Bridge, OnBoard
from ..hdl.board.pins import Pins
from ..hdl.board.protocol import BAUD
from ..hdl.packing.image import check_flash_room
from ..paths import PathLike, read_file, replace_file
from ..run.inputs import design_of
from ..sim.progress import log
from .result import Synthesis
from .routed import place_and_route, with_file
from .synthesize import check_flash, with_remedy
from .tools import Tools


@dataclass(frozen=True, kw_only=True)
class Bitstream:
    board: str
    path: str | None
    """The one file to program: the bitstream, and any image behind it. None if the core does not
    fit, or misses the board's clock."""
    baud: int
    synthesis: Synthesis
    command: str | None = None
    """What writes that file to the board's flash."""
    has_decoder: bool = False
    image_bytes: int = 0
    """With tables in flash."""
    flash_bytes: int = 0


def bridge_of(folder: Folder, divisor: int, *, with_decoder: bool = False) -> Bridge:
    build = folder.build
    obstacles = {
        f"{folder.path} holds only a decoder, and a board takes an encoder": not build.has_encoder,
        "the board has no AXI memory: generate the core with --tables rom, load or flash": (
            build.uses_axi
        ),
        "one lane is more than a UART can feed: generate the core without --lanes": build.lanes > 1,
        "a UART is too slow for a cache: generate the core without --word-cache": build.word_cache,
        "a UART moves one byte at a time: generate the core without --in-bytes and --out-ids": (
            build.in_bytes > 1 or build.out_ids > 1
        ),
        "a serial line carries offsets and windows only in band: add --in-band to the core": (
            (build.offsets or build.windows) and not build.in_band
        ),
    }
    for message in filter(obstacles.get, obstacles):
        raise TokrtlError(message)
    name = f"{folder.name}_both" if with_decoder else folder.name
    modules = folder.modules if with_decoder else folder.modules[:1]
    return Bridge(OnBoard(name, modules, design_of(folder).checksum()), divisor=divisor)


def build_board(directory: PathLike, board: str, *, seed: int = 1) -> Bitstream:
    """Writes one file for the board's flash in NAME_board, with the tools' logs beside it.

    A core's decoder goes on the board too, if there is room for it.
    """
    known, folder = find_board(board), Folder.open(directory)
    device = find_target(known.target)
    image = read_file(folder.image) if folder.build.uses_flash else b""
    if image:
        offset = folder.build.flash_offset
        check_flash_room(offset, len(image), known.flash_bytes, f"the {board} has")
    check_flash(folder, device)
    with_decoder = folder.has_module_for_both
    result, path = _build(folder, known, seed, with_decoder=with_decoder)
    if with_decoder and not result.fits:
        log.warning("The encoder and the decoder do not fit together: trying the encoder alone.")
        with_decoder = False
        result, path = _build(folder, known, seed, with_decoder=False)
    if path and (image or path.suffix == ".fs"):
        path = _for_flash(path, device, folder.build.flash_offset, image)
    return Bitstream(
        board=board,
        path=str(path) if path else None,
        baud=BAUD,
        synthesis=with_remedy(result, folder),
        command=f"{known.program} {shlex.quote(str(path))}" if path else None,
        has_decoder=with_decoder,
        image_bytes=len(image),
        flash_bytes=known.flash_bytes,
    )


def _build(
    folder: Folder, board: Board, seed: int, *, with_decoder: bool
) -> tuple[Synthesis, Path | None]:
    """With the bitstream's path, if the design fits and meets the board's clock."""
    platform, device = board.platform(), find_target(board.target)
    router, hertz = device.family.router, platform.default_clk_frequency
    assert router, "a board's part can be routed"
    bridge = bridge_of(folder, round(hertz / BAUD), with_decoder=with_decoder)
    top = f"{folder.name}_board"
    files = platform.prepare(Pins(bridge, board.held_high, board.flash_clock), name=top).files
    tools = Tools(folder, folder.board, router)
    out, pins = tools.out, f"pins.{router.constraints}"
    tools.write("top.il", files[f"{top}.il"])
    tools.write(pins, files[f"{top}.{router.constraints}"])
    synthesis = device.family.synthesis_of(top)
    tools.yosys(f"read_rtlil {out}/top.il; {synthesis} -json {out}/netlist.json")
    routed, name = f"{out}/routed.config", f"{folder.name}.{router.bitstream}"
    options = with_file(router.constraints_option, f"{out}/{pins}")
    options += [*with_file(router.routed_option, routed), "--freq", f"{hertz / 1e6:g}"]
    result = place_and_route(tools, device, router, seed, *options)
    if not result.fmax_mhz or result.fmax_mhz < (result.constraint_mhz or 0):
        return result, None
    packing = with_file(router.packer_options, routed, f"{out}/{name}")
    tools.must(router.packer, *device.packer_options, *packing)
    return result, folder.board / name


def _for_flash(bitstream: Path, device: Target, offset: int, image: bytes) -> Path:
    """The bytes that the flash is to hold. Gowin's bitstream comes as lines of binary digits."""
    data = read_file(bitstream)
    if bitstream.suffix == ".fs":
        rows = [row for row in data.split() if not row.startswith(b"//")]
        data = b"".join(int(row, 2).to_bytes(len(row) // 8, "big") for row in rows)
    if image:
        check_overlap(device, len(data), offset, len(image))
        data = data.ljust(offset, b"\xff") + image
    path = bitstream.with_name(f"{bitstream.stem}_flash.bin")
    replace_file(path, data)
    return path
