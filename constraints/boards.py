"""The boards that `build` knows."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from ..golden.errors import TokrtlError


@dataclass(frozen=True, kw_only=True)
class Board:
    target: str
    module: str
    platform_class: str
    held_high: tuple[tuple[str, str], ...] = ()
    """Pins that every design must drive high, each as its resource and its name in that."""

    def platform(self) -> Any:
        """Amaranth's, which has the board's pins and its clock. It is slow to import."""
        return getattr(import_module(self.module), self.platform_class)()


BOARDS = {
    "ulx3s": Board(
        target="ecp5-85f",
        module="amaranth_boards.ulx3s",
        platform_class="ULX3S_85F_Platform",
        # Or else the ESP32's stock firmware may load a bitstream of its own.
        held_high=(("esp32", "gpio0"),),
    ),
}


def find_board(name: str) -> Board:
    if name not in BOARDS:
        raise TokrtlError(f"there is no board {name!r}; the boards are: {', '.join(BOARDS)}")
    return BOARDS[name]
