"""Kinds of text that are slow for some tokenizer. Most occur in ordinary files."""

import base64
import random
import string
from collections.abc import Callable

HARD_BYTES = 16_000
CHINESE = [chr(code) for code in range(0x4E00, 0x9FA6)]
MARKS = [chr(code) for code in range(0x300, 0x330)]
EMOJI = [chr(code) for code in range(0x1F600, 0x1F650)]


def filled(part: Callable[[], str]) -> str:
    """Parts up to `HARD_BYTES`, without a character that is cut."""
    data = bytearray()
    while len(data) < HARD_BYTES:
        data += part().encode()
    return data[:HARD_BYTES].decode(errors="ignore")


def hard_texts(seed: int) -> dict[str, str]:
    rng = random.Random(seed)

    def some(letters: str | list[str], count: int) -> str:
        return "".join(rng.choices(letters, k=count))

    def word() -> str:
        return some(string.ascii_lowercase, rng.randint(2, 9))

    def grid_row() -> str:
        widths = [rng.randint(6, 40) for _ in range(4)]
        cells = "|".join(word().center(width) for width in widths)
        return f"+{'+'.join('-' * width for width in widths)}+\n|{cells}|\n"

    parts: dict[str, Callable[[], str]] = {
        "a run of spaces": lambda: " " * (HARD_BYTES - 1) + "x",
        "a run of dashes": lambda: "-" * 100,
        "a run of a": lambda: "a" * 100,
        "random letters": lambda: some(string.ascii_lowercase, 100),
        "random Chinese": lambda: some(CHINESE, 100),
        "padded Markdown tables": lambda: f"| {word():<{rng.randint(20, 110)}} | {word():<70} |\n",
        "CSV with empty fields": lambda: word() + "," * rng.randint(20, 120) + word() + "\n",
        "grid tables": grid_row,
        "DNA in lines of 80": lambda: some("ACGT", 80) + "\n",
        "rulers of 77 dashes": lambda: f"# {'-' * 77}\n# {word()} {word()}\n",
        "lines of 65 digits": lambda: some(string.digits, 65) + "\n",
        "Base64": lambda: base64.encodebytes(rng.randbytes(57)).decode(),
        "lines of 128 hex digits": lambda: rng.randbytes(64).hex() + "\n",
        "deep indents": lambda: " " * rng.randrange(60, 200) + word() + "\n",
        "random punctuation": lambda: some(string.punctuation, 100),
        "stacked accents": lambda: word() + some(MARKS, 20),
        "emoji": lambda: some(EMOJI, 100),
    }
    return {kind: filled(part) for kind, part in parts.items()}
