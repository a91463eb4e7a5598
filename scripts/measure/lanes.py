"""Cores with lanes, on documents of 100 B to 64 kB."""

import random
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import tokrtl
from tokrtl.folder.manifest import Folder
from tokrtl.golden.spec import Bpe
from tokrtl.hdl.config import Options
from tokrtl.hdl.lib.structs import pack
from tokrtl.hdl.packing.banks import bank_of
from tokrtl.hdl.packing.merges import number_merges
from tokrtl.hdl.packing.store import ROM
from tokrtl.speed.hard_texts import hard_texts
from tokrtl.speed.texts import documents_of_every_size

from . import sources
from .exactness import FILES, check, generate

FOUR_LANES: Options = {
    "lanes": 4,
    "out_ids": 2,
    "in_bytes": 7,
    "fragment_length": 48,
    "target": "ecp5-85f",
}
"""The most of GPT-2 that an ECP5-85F takes."""
WIDE: dict[str, Any] = {"tables": "load", "out_ids": 8}


def _on_each_file(core: Path, corpus: Path) -> None:
    texts = [(corpus / f"{name}.txt").read_bytes() for name in FILES]
    for name, text in zip(FILES, texts, strict=True):
        check(core, f"{name}, mixed sizes", documents_of_every_size(text, seed=1))
    if Folder.open(core).build.lanes <= 4:  # each run of a larger core loads its image for minutes
        lines = b"".join(texts).split(b"\n")[::7]
        lines.insert(len(lines) // 2, b"-" * 3_000)
        check(core, "every 7th line, gaps and stalls", lines, gaps=0.2, stalls=0.6)


def check_two_lanes(corpus: Path) -> None:
    english = (corpus / "english.txt").read_bytes()
    for model in (sources.GPT2, sources.WORDPIECE[0]):
        _on_each_file(generate(f"{Path(model).name}.lanes", model, lanes=2, out_ids=2), corpus)
    for name, source in (("t5-small", sources.T5), ("mistral", sources.from_wheel("mistral"))):
        _on_each_file(core := generate(f"{name}.lanes", source, lanes=2), corpus)
        check(core, "english, whole", [english])


def check_four_lanes(corpus: Path) -> None:
    _on_each_file(core := generate("gpt2.4-lanes", sources.GPT2, **FOUR_LANES), corpus)
    check_one_bank(core)
    llama = sources.from_wheel("llama-3")
    options: dict[str, Any] = {"tables": "load", "lanes": 4, "out_ids": 2, "lane_buffer": 4096}
    _on_each_file(generate("llama-3.4-lanes", llama, pattern="llama3", **options), corpus)


def check_sixteen_lanes(corpus: Path) -> None:
    _on_each_file(core := generate("o200k_base.16-lanes", "o200k_base", lanes=16, **WIDE), corpus)
    # Its long fragments are near its end, where no other text is left to fill the other lanes.
    code = documents_of_every_size((corpus / "code.txt").read_bytes(), seed=1)
    check(core, "code, last document first", code[::-1])
    banner = check(core, "a banner", ["#" * 80])
    print(f"A banner of 80 characters, alone: {banner.clocks:,} clocks")
    check_one_bank(core)


def check_steady_lanes(corpus: Path) -> None:
    core = generate("o200k_base.steady.8-lanes", "o200k_base", profile="steady", lanes=8, **WIDE)
    _on_each_file(core, corpus)
    texts = {kind: text.encode() for kind, text in hard_texts(seed=1).items()}
    documents = [one for text in texts.values() for one in documents_of_every_size(text * 24, 1)]
    check(core, "hard texts, mixed sizes", documents)
    # Of the kinds that have no cuts, this one has the most ids to keep.
    check(core, "stacked accents", documents_of_every_size(texts["stacked accents"] * 256, 1))


def _words_of_one_bank(model: Bpe, bank_bits: int) -> Iterator[tuple[float, str]]:
    """Tokens, with the share of their bytes that the busiest bank is asked for as they merge."""
    merges = number_merges(ROM, "merges", model)
    codes, pair = {text: code for code, text in enumerate(merges.texts)}, merges.sizes.pair
    words = [
        text for text in codes if text[:1] == " " and text[1:].isascii() and text[1:].isalpha()
    ]
    for word in random.Random(1).sample(words, min(len(words), 20_000)):
        parts, asked = list(word), []
        while len(parts) > 1:
            keys = ((codes[a], codes[b]) for a, b in pairwise(parts))
            ranks = [merges.pairs.get(key, merges.sizes.no_merge) for key in keys]
            if min(ranks) == merges.sizes.no_merge:
                break
            at = ranks.index(min(ranks))
            parts[at : at + 2] = [parts[at] + parts[at + 1]]
            for left, right in pairwise(parts[max(0, at - 1) : at + 2]):
                key = pack(pair, left=codes[left], right=codes[right])
                asked.append(bank_of(key, pair.size, bank_bits))
        yield max(map(asked.count, asked), default=0) / len(word), word


def check_one_bank(core: Path) -> None:
    """Of 20,000 words, the one that loads one bank the most, repeated."""
    model, lanes = tokrtl.load_spec(core).model, Folder.open(core).build.lanes
    assert isinstance(model, Bpe)
    share, word = max(_words_of_one_bank(model, (lanes - 1).bit_length()))
    check(core, f"{word!r}, {share:.2f} a byte to one bank", [word * (200_000 // len(word))])
