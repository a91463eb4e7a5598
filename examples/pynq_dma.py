"""Tokenizes texts on a PYNQ board, through an AXI DMA engine.

    tokrtl generate MODEL -o core --in-band --in-bytes 4

In Vivado, add `core` as an IP repository. Put the core between the two streams of an AXI DMA
called `dma`, with no scatter-gather and the widest length register. On the board, beside a copy of
core/tokenizer_host.py:

    python pynq_dma.py design.bit "Hello, world"
"""

import sys

import pynq
import tokenizer_host as host


def tokenize(dma, text):
    packed = host.pack(text)
    request = pynq.allocate(len(packed), "u1")
    answer = pynq.allocate(host.answer_size(len(text.encode())), "u1")
    request[:] = list(packed)
    dma.recvchannel.transfer(answer)  # first, so that the core never waits for room
    dma.sendchannel.transfer(request)
    dma.sendchannel.wait()
    dma.recvchannel.wait()
    return host.unpack(answer[: dma.recvchannel.transferred])


if __name__ == "__main__":
    overlay = pynq.Overlay(sys.argv[1])
    for text in sys.argv[2:]:
        result = tokenize(overlay.dma, text)
        print(*result.ids, f"(status {result.status})")
