"""How tokens stand for spaces and for bytes, in all formats."""

MARK = "▁"
"""SentencePiece, and those that follow it, write this in place of a space."""


def as_bytes(text: str) -> str:
    """Its UTF-8, with a code point below 256 for each byte."""
    return text.encode().decode("latin-1")
