"""`build_board`: a bitstream of a core behind a UART."""

from dataclasses import dataclass
from typing import Any

from amaranth import Elaboratable, Module
from amaranth.lib import io

from ..constraints.boards import Board, find_board
from ..constraints.targets import find_target
from ..folder.manifest import Folder
from ..golden.errors import TokrtlError
from ..hdl.board.bridge import Bridge
from ..hdl.board.protocol import BAUD
from ..paths import PathLike
from ..run.inputs import design_of
from .result import Synthesis
from .routed import place_and_route
from .synthesize import with_remedy
from .tools import Tools


@dataclass(frozen=True, kw_only=True)
class Bitstream:
    board: str
    path: str | None
    """None if the core does not fit, or misses the board's clock."""
    baud: int
    synthesis: Synthesis


def bridge_of(folder: Folder, divisor: int) -> Bridge:
    if not folder.build.has_encoder:
        raise TokrtlError(f"{folder.path} holds only a decoder, and a board takes an encoder")
    if folder.build.uses_axi:
        raise TokrtlError(
            "the board has no AXI memory: generate the core with --tables rom or load"
        )
    if folder.build.lanes > 1:
        raise TokrtlError(
            "one lane is more than a UART can feed: generate the core without --lanes"
        )
    if (folder.build.offsets or folder.build.windows) and not folder.build.in_band:
        raise TokrtlError(
            "a serial line carries offsets and windows only in band: add --in-band to the core"
        )
    return Bridge(folder.name, folder.build, design_of(folder).checksum(), divisor=divisor)


class _OnBoard(Elaboratable):
    def __init__(self, bridge: Bridge, board: Board) -> None:
        self._bridge, self._board = bridge, board

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.bridge = bridge = self._bridge
        uart = platform.request("uart", dir="-")
        m.submodules.rx = rx = io.Buffer("i", uart.rx)
        m.submodules.tx = tx = io.Buffer("o", uart.tx)
        m.d.comb += [bridge.rx.eq(rx.i), tx.o.eq(bridge.tx)]
        for resource, name in self._board.held_high:
            pin = getattr(platform.request(resource, dir="-"), name)
            m.submodules[f"{resource}_{name}"] = buffer = io.Buffer("o", pin)
            m.d.comb += buffer.o.eq(1)
        return m


def build_board(directory: PathLike, board: str, *, seed: int = 1) -> Bitstream:
    """Writes NAME_board/NAME.bit in `directory`, with the tools' logs beside it."""
    known = find_board(board)
    platform, device = known.platform(), find_target(known.target)
    router = device.family.router
    assert router, "a board's part can be routed"
    folder = Folder.open(directory)
    bridge = bridge_of(folder, round(platform.default_clk_frequency / BAUD))
    top = f"{folder.name}_board"
    files = platform.prepare(_OnBoard(bridge, known), name=top).files
    tools = Tools(folder, folder.board, router)
    out, pins = tools.out, f"pins.{router.constraints}"
    tools.write("top.il", files[f"{top}.il"])
    tools.write(pins, files[f"{top}.{router.constraints}"])
    tools.yosys(
        f"read_rtlil {out}/top.il; {device.family.synthesis} -top {top} -json {out}/netlist.json"
    )
    routed = f"{out}/routed.config"
    options = (f"--{router.constraints}", f"{out}/{pins}", router.routed_option, routed)
    result = place_and_route(tools, device, router, seed, *options)
    path = None
    if result.fmax_mhz and result.fmax_mhz >= (result.constraint_mhz or 0):
        tools.must(router.packer, *router.packer_options, routed, f"{out}/{folder.name}.bit")
        path = str(folder.board / f"{folder.name}.bit")
    return Bitstream(board=board, path=path, baud=BAUD, synthesis=with_remedy(result, folder))
