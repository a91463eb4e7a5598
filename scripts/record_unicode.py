"""Asks `tokenizers` which code points each regex class holds, and prints golden/unicode.json."""

import json

from tokenizers import Regex
from tokenizers.pre_tokenizers import Split

CLASSES = (r"\p{L}", r"\p{N}", r"\s", r"\S")


def ask(escape: str) -> list[list[int]]:
    text = "".join(chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000)
    runs = Split(Regex(f"{escape}+"), "removed", invert=True).pre_tokenize_str(text)
    return [[ord(run[0]), ord(run[-1])] for run, _ in runs]


if __name__ == "__main__":
    rows = (
        f"{json.dumps(name)}:{json.dumps(ask(name), separators=(',', ':'))}" for name in CLASSES
    )
    print("{\n" + ",\n".join(rows) + "\n}")
