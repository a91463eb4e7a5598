"""Runs beats through a core on a board."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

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
    """The core on a board, behind the serial port `port`. It counts no clocks."""

    name = "board"

    def __init__(self, port: str) -> None:
        self._port = port

    @contextmanager
    def _greeted(self, design: Design) -> Iterator[tuple[serial.Serial, bool]]:
        """The line, and whether the board has the decoder."""
        port = self._port
        try:
            with serial.Serial(
                port, protocol.BAUD, timeout=PATIENCE_SECONDS, exclusive=True
            ) as line:
                yield line, _greet(line, design)
        except serial.SerialException as error:
            raise TokrtlError(f"cannot use the port {port}: {error.strerror or error}") from None

    def has_decoder(self, design: Design) -> bool:
        with self._greeted(design) as (_, has_decoder):
            return has_decoder

    def run_beats(
        self, design: Design, beats: Iterable[Beats], packets: int, *, trace: bool = False
    ) -> Run:
        i, o = design.module.i, design.module.o
        symbols = _symbols(np.concatenate(list(beats)), are_ids=i.unit == "ids")
        if design.image is not None and design.build.loads:
            image = np.frombuffer(design.image, dtype=np.uint8)
            symbols = np.concatenate(
                [[COMMAND | protocol.IMAGE], image, [COMMAND | protocol.END], symbols]
            )
        with self._greeted(design) as (line, has_decoder):
            if design.module.name == "decoder" and not has_decoder:
                raise TokrtlError(f"the board on {self._port} has no decoder")
            records = _exchange(line, symbols, packets, has_windows=o.has_windows)
        flags, words = (field_of(RECORD, name, records) for name in ("flags", "word"))
        columns = {name: field_of(FLAGS, name, flags) for name in ("keep", "last", "status")}
        if o.unit == "bytes":
            columns["status"] = field_of(protocol.FROM_DECODER, "status", words)
            words = field_of(protocol.FROM_DECODER, "byte", words)
        sent = new_beats(self.framing(design).layout_out, len(records), data=words, **columns)
        return Run([sent if design.build.in_band or o.unit == "bytes" else out_of_band(sent)])


def _symbols(beats: Beats, *, are_ids: bool) -> Symbols:
    """For each packet its options, its bytes and its end."""
    words, user = (beats[name].astype(np.int64) for name in ("data", "user"))
    options = user | np.where(user < protocol.OPTIONS, protocol.OPTIONS, protocol.MESSAGE)
    is_first = np.roll(beats["last"], 1)
    columns = [
        (COMMAND | options, is_first),
        (np.full_like(words, COMMAND | protocol.IDS), is_first * are_ids),
        *((words >> 8 * n & 0xFF, beats["keep"]) for n in range(4 if are_ids else 1)),
        (np.full_like(words, COMMAND | protocol.END), beats["last"]),
    ]
    symbols, wanted = (np.stack(parts, axis=1) for parts in zip(*columns, strict=True))
    return np.asarray(symbols[wanted == 1])


def _spelled(symbols: Symbols) -> bytes:
    symbols = np.where(symbols == ESCAPE, COMMAND | protocol.LITERAL, symbols)
    return np.insert(symbols, np.flatnonzero(symbols & COMMAND), ESCAPE).astype(np.uint8).tobytes()


def _greet(line: serial.Serial, design: Design) -> bool:
    """Gives whether the board has the decoder. What an earlier run has left comes before this."""
    greeting = pack(RECORD, flags=pack(FLAGS, hello=1), word=protocol.GREETING)
    expected = greeting.to_bytes(RECORD_BYTES, "little")
    line.reset_input_buffer()
    line.write(bytes([ESCAPE, protocol.HELLO]))
    if not line.read_until(expected).endswith(expected):
        raise TokrtlError(f"no tokrtl core answers on {line.port}: is the board programmed?")
    record = int.from_bytes(line.read(RECORD_BYTES), "little")
    if field_of(RECORD, "word", record) != design.checksum():
        raise TokrtlError(
            f"the board on {line.port} has another core than {design.folder}: "
            "build it, and program the board, again"
        )
    return bool(field_of(FLAGS, "status", record))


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
                if field_of(FLAGS, "credit", flags) and not field_of(FLAGS, "hello", flags):
                    allowed += CREDIT
                else:
                    records.append(record)
                    if not (has_windows and field_of(RECORD, "word", record) & MORE_WINDOWS):
                        packets -= field_of(FLAGS, "last", flags)
            pending = pending[whole:]
    return np.array(records, dtype=np.int64)
