"""Runs beats through a core on a board."""

import numpy as np
import serial

from ..golden.errors import TokrtlError
from ..hdl.board import protocol
from ..hdl.board.protocol import CREDIT, ESCAPE, FLAGS, RECORD, WINDOW
from ..hdl.items import BYTE_BEAT, ID_BEAT
from .beats import Payloads, field_of, pack
from .design import Design, Run
from .framing import beats_of_ids
from .progress import bar

PATIENCE_SECONDS = 10
RECORD_BYTES = RECORD.size // 8
COMMAND = 1 << 8


def run_on_board(design: Design, port: str, beats: Payloads, packets: int) -> Run:
    symbols = _symbols(beats)
    if design.image is not None:
        image = np.frombuffer(design.image, dtype=np.uint8)
        symbols = np.concatenate(
            [[COMMAND | protocol.IMAGE], image, [COMMAND | protocol.END], symbols]
        )
    try:
        with serial.Serial(port, protocol.BAUD, timeout=PATIENCE_SECONDS, exclusive=True) as line:
            _greet(line, design)
            records = _exchange(line, symbols, packets)
    except serial.SerialException as error:
        raise TokrtlError(f"cannot use the port {port}: {error.strerror or error}") from None
    flags, words = records & 0xFF, records >> 8
    control = {name: field_of(FLAGS, name, flags) for name in ("keep", "last")}
    sent = pack(ID_BEAT, user=field_of(FLAGS, "status", flags), **control)
    return Run(
        sent | (pack(ID_BEAT, data=words) if design.build.in_band else beats_of_ids(words)), 0
    )


def _symbols(beats: Payloads) -> Payloads:
    """For each packet its options, its bytes and its end."""
    data, keep, last, user = (field_of(BYTE_BEAT, name, beats) for name, _ in BYTE_BEAT)
    columns = [COMMAND | protocol.OPTIONS | user, data, np.full_like(data, COMMAND | protocol.END)]
    wanted = np.stack([np.roll(last, 1), keep, last], axis=1) == 1
    return np.asarray(np.stack(columns, axis=1)[wanted])


def _spelled(symbols: Payloads) -> bytes:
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


def _exchange(line: serial.Serial, symbols: Payloads, packets: int) -> Payloads:
    """The records of beats. No more is sent than the board has room for."""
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
                if field_of(FLAGS, "credit", record):
                    allowed += CREDIT
                else:
                    records.append(record)
                    packets -= field_of(FLAGS, "last", record)
            pending = pending[whole:]
    return np.array(records, dtype=np.int64)
