"""Cuts a file into overlapping windows through the Verilog, and prints each window's text.

python examples/windows.py examples/sample.txt --max-length 32 --stride 8
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import typer

import tokrtl


def main(
    file: Path,
    model: str = "sentence-transformers/all-MiniLM-L6-v2",
    max_length: int = 256,
    stride: int = 32,
) -> None:
    text = file.read_bytes()
    with TemporaryDirectory() as core:
        tokrtl.generate(model, core, max_length=max_length, stride=stride, offsets=True)
        [document] = tokrtl.encode(core, [text]).documents
    for number, window in enumerate(document.windows or [], 1):
        # The template's ids and the padding stand for no bytes.
        offsets = [(start, end) for start, end in window.offsets or [] if end]
        start, end = (offsets[0][0], offsets[-1][1]) if offsets else (0, 0)
        print(f"-- window {number}: {len(offsets)} tokens, bytes {start} to {end}")
        print(text[start:end].decode(errors="replace"))


if __name__ == "__main__":
    typer.run(main)
