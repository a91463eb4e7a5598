"""Prints golden/llama_unicode.json, from the Unicode tables in llama.cpp's src/unicode-data.cpp."""

import json
import re
import sys
from itertools import pairwise
from pathlib import Path
from typing import Any

FLAGS = {"N": 0x02, "L": 0x04, "M": 0x10, "P": 0x20, "S": 0x40, "C": 0x80}


def rows_of(source: str, table: str) -> list[list[int]]:
    body = source.partition(f" {table} = {{")[2].partition("\n};")[0]
    rows = (re.findall(r"0x\w+", line) for line in body.splitlines())
    return [[int(number, 16) for number in row] for row in rows if row]


def joined(ranges: list[list[int]]) -> list[list[int]]:
    runs: list[list[int]] = []
    for low, high in ranges:
        if runs and runs[-1][1] + 1 == low:
            low = runs.pop()[0]
        runs.append([low, high])
    return runs


def record(source: str) -> dict[str, Any]:
    stretches = list(pairwise(rows_of(source, "unicode_ranges_flags")))
    tables: dict[str, Any] = {
        f"\\p{{:llama_{name}}}": joined(
            [[start, end - 1] for (start, flags), (end, _) in stretches if flags & flag]
        )
        for name, flag in FLAGS.items()
    }
    tables["\\p{:llama_blank}"] = [[9, 13], [32, 32]]  # what C's isspace holds
    tables["llama_lowercase"] = {
        chr(old): chr(new) for old, new in rows_of(source, "unicode_map_lowercase")
    }
    # Of a character's decomposition, llama.cpp keeps only the first code point.
    tables["llama_bases"] = rows_of(source, "unicode_ranges_nfd")
    return tables


if __name__ == "__main__":
    tables = record(Path(sys.argv[1]).read_text(encoding="utf-8"))
    rows = (json.dumps({key: tables[key]}, separators=(",", ":"))[1:-1] for key in tables)
    print("{\n" + ",\n".join(rows) + "\n}")
