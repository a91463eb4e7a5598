"""Reads SentencePiece's compiled rules: a double-array trie of keys, then their replacements."""

from collections import defaultdict

import numpy as np

from ..errors import TokrtlError

MAX_KEY_BYTES = 128
MAX_NODES = 2_000_000


def read_charsmap(blob: bytes) -> dict[str, str]:
    try:
        return _rules(blob)
    except (ValueError, IndexError):
        raise TokrtlError("the normalizer's precompiled charsmap is damaged") from None


def _rules(blob: bytes) -> dict[str, str]:
    size = int.from_bytes(blob[:4], "little")
    units = np.frombuffer(blob, "<u4", count=size // 4, offset=4).tolist()
    texts = blob[4 + size :]
    # A unit with its top bit set holds a value. Any other is reached by the byte in its low bits.
    children = defaultdict(list)
    for at, unit in enumerate(units):
        if not unit >> 31 and unit & 0xFF:
            children[at ^ unit & 0xFF].append(at)

    rules: dict[str, str] = {}
    stack = [(0, b"")]
    for _ in range(MAX_NODES):
        if not stack:
            return rules
        at, key = stack.pop()
        if len(key) > MAX_KEY_BYTES:
            break
        unit = units[at]
        base = at ^ (unit >> 10) << (8 if unit & 0x200 else 0)
        if key and unit & 0x100:
            start = units[base] & 0x7FFFFFFF
            rules[key.decode()] = texts[start : texts.index(0, start)].decode()
        stack += [(child, key + bytes([child ^ base])) for child in children.get(base, ())]
    raise ValueError("the trie does not end")
