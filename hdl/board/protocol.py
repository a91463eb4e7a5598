"""What goes over the serial line: 8N1 at `BAUD`. Boards in use speak this, so it may only grow.

To the board go bytes of text, and commands, each after an `ESCAPE`. Each of either is a *symbol*.
The board holds `WINDOW` symbols, and sends a credit for every `CREDIT` that it has used.

From the board come records of five bytes: flags, then a word, low byte first.
"""

from amaranth.lib import data

BAUD = 1_000_000
WINDOW, CREDIT = 2048, 256

ESCAPE = 0xFF
LITERAL = 0x00
"""A byte of text that equals `ESCAPE`."""
END = 0x01
"""Of a packet, or of an image."""
IMAGE = 0x02
"""The bytes up to `END` are an image."""
HELLO = 0x03
"""Resets the core and the line at once. The board answers with `GREETING`, then its core's id.
The `status` of that second record is 1 if the board has the decoder."""
IDS = 0x04
"""The bytes up to `END` are a packet for the decoder: four for each id, the low one first."""
OPTIONS = 0x08
"""With the option bits added, for the packets that follow."""
MESSAGE = 0x80
"""The same, with a message's role and flags: bits 3 to 6 of `s_axis_tuser`."""

FLAGS = data.StructLayout({"keep": 1, "last": 1, "status": 4, "credit": 1, "hello": 1})
RECORD = data.StructLayout({"flags": FLAGS, "word": 32})
"""A beat's word is as an id in band."""
FROM_DECODER = data.StructLayout({"byte": 8, "status": 8, "unused": 16})
"""The word of a decoder's beat. Its record has both `credit` and `hello`."""
GREETING = int.from_bytes(b"TOKR", "little")
