"""Runs beats through a core on a board."""

from collections.abc import Iterable

import numpy as np
import serial
from numpy.typing import NDArray

from ...golden.errors import TokrtlError
from ...golden.finish import MORE_WINDOWS
from ...hdl.board import protocol
from ...hdl.board.protocol import CREDIT, ESCAPE, FLAGS, RECORD, WINDOW
from ...hdl.lib.structs import field_of, pack
from ..beats import Beats, new_beats
from ..design import Design
from ..framing import out_of_band
from ..progress import bar
from .backend import Backend, Run

PATIENCE_SECONDS = 10
RECORD_BYTES = RECORD.size // 8
COMMAND = 1 << 8


Symbols = NDArray[np.int64]


class SerialBoard(Backend):
    """The encoder on a board, behind the serial port `port`. It counts no clocks."""

    name = "board"

    def __init__(self, port: str) -> None:
        self._port = port

    def run_beats(
        self, design: Design, beats: Iterable[Beats], packets: int, *, trace: bool = False
    ) -> Run:
        symbols = _symbols(np.concatenate(list(beats)))
        if design.image is not None:
            image = np.frombuffer(design.image, dtype=np.uint8)
            symbols = np.concatenate(
                [[COMMAND | protocol.IMAGE], image, [COMMAND | protocol.END], symbols]
            )
        port = self._port
        try:
            with serial.Serial(
                port, protocol.BAUD, timeout=PATIENCE_SECONDS, exclusive=True
            ) as line:
                _greet(line, design)
                records = _exchange(line, symbols, packets, has_windows=design.build.windows)
        except serial.SerialException as error:
            raise TokrtlError(f"cannot use the port {port}: {error.strerror or error}") from None
        flags, words = (field_of(RECORD, name, records) for name in ("flags", "word"))
        columns = {name: field_of(FLAGS, name, flags) for name in ("keep", "last", "status")}
        sent = new_beats(self.framing(design).layout_out, len(records), data=words, **columns)
        return Run([sent if design.build.in_band else out_of_band(sent)])


def _symbols(beats: Beats) -> Symbols:
    """For each packet its options, its bytes and its end."""
    text, user = (beats[name].astype(np.int64) for name in ("data", "user"))
    options = user | np.where(user < protocol.OPTIONS, protocol.OPTIONS, protocol.MESSAGE)
    columns = [COMMAND | options, text, np.full_like(text, COMMAND | protocol.END)]
    wanted = np.stack([np.roll(beats["last"], 1), beats["keep"], beats["last"]], axis=1) == 1
    return np.asarray(np.stack(columns, axis=1)[wanted])


def _spelled(symbols: Symbols) -> bytes:
    symbols = np.where(symbols == ESCAPE, COMMAND | protocol.LITERAL, symbols)
    return np.insert(symbols, np.flatnonzero(symbols & COMMAND), ESCAPE).astype(np.uint8).tobytes()


def _greet(line: serial.Serial, design: Design) -> None:
    """Whatever an earlier run has left on the line comes before the greeting."""
    greeting = pack(RECORD, flags=pack(FLAGS, hello=1), word=protocol.GREETING)
    expected = greeting.to_bytes(RECORD_BYTES, "little")
    line.reset_input_buffer()
    line.write(bytes([ESCAPE, protocol.HELLO]))
    if not line.read_until(expected).endswith(expected):
        raise TokrtlError(f"no tokrtl core answers on {line.port}: is the board programmed?")
    if int.from_bytes(line.read(RECORD_BYTES)[1:], "little") != design.checksum():
        raise TokrtlError(
            f"the board on {line.port} has another core than {design.folder}: "
            "build it, and program the board, again"
        )


def _exchange(line: serial.Serial, symbols: Symbols, packets: int, *, has_windows: bool) -> Symbols:
    """The records of beats. No more is sent than the board has room for. Windows are in band."""
    records = []
    pending = b""
    sent, allowed = 0, WINDOW
    with bar("on the board", len(symbols)) as progress:
        while packets > 0:
            if len(chunk := symbols[sent:allowed]):
                line.write(_spelled(chunk))
                sent += len(chunk)
                progress.update(len(chunk))
            if not (arrived := line.read(max(1, line.in_waiting))):
                raise TokrtlError(f"the board on {line.port} has stopped answering")
            pending += arrived
            whole = len(pending) - len(pending) % RECORD_BYTES
            for start in range(0, whole, RECORD_BYTES):
                record = int.from_bytes(pending[start : start + RECORD_BYTES], "little")
                flags = field_of(RECORD, "flags", record)
                if field_of(FLAGS, "credit", flags):
                    allowed += CREDIT
                else:
                    records.append(record)
                    if not (has_windows and field_of(RECORD, "word", record) & MORE_WINDOWS):
                        packets -= field_of(FLAGS, "last", flags)
            pending = pending[whole:]
    return np.array(records, dtype=np.int64)
