"""Character classes as the reference's regex engine sees them; `make unicode` records them."""

import json
import re
from functools import cache
from importlib.resources import files

from .errors import UnsupportedError

CODE_POINTS = 0x110000

# Escapes and brackets are matched in one pass, so that `\\s` and `\[` are not misread.
_PATTERN_PART = re.compile(r"\\[pP]\{[^}]*\}|\\.|\[|\]", re.DOTALL)


@cache
def recorded_classes() -> dict[str, list[list[int]]]:
    """The inclusive ranges of code points of each class, by its escape."""
    return dict(json.loads(files(__package__).joinpath("unicode.json").read_bytes()))


def spell_out_classes(pattern: str) -> str:
    """Rewrites `pattern` for Python's `re`, with every class as explicit ranges."""
    in_brackets = False

    def rewrite(match: re.Match[str]) -> str:
        nonlocal in_brackets
        part = match[0]
        if part in "[]":
            in_brackets = part == "["
        if len(part) == 1 or part[1] not in "pPsSdDwWbB":
            return part
        if part not in recorded_classes():
            raise UnsupportedError(f"the class {part} in a split pattern")
        ranges = "".join(f"\\U{low:08x}-\\U{high:08x}" for low, high in recorded_classes()[part])
        return ranges if in_brackets else f"[{ranges}]"

    return _PATTERN_PART.sub(rewrite, pattern)
