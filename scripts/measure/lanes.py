"""Cores with lanes, on documents of 100 B to 64 kB."""

import random
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import tokrtl
from tokrtl.folder.manifest import Folder
from tokrtl.golden.spec import Bpe
from tokrtl.hdl.lib.structs import pack
from tokrtl.hdl.packing.banks import bank_of
from tokrtl.hdl.packing.merges import number_merges
from tokrtl.hdl.packing.store import ROM
from tokrtl.speed.hard_texts import hard_texts
from tokrtl.speed.texts import documents_of_every_size

from .exactness import FILES, check, generate, rate, record


def _on_each_file(name: str, corpus: Path) -> Path:
    core = generate(name)
    texts = {file: (corpus / f"{file}.txt").read_bytes() for file in FILES}
    rates = {
        file: rate(core, f"{file}, mixed sizes", documents_of_every_size(text, seed=1))
        for file, text in texts.items()
    }
    if Folder.open(core).build.lanes <= 4:  # each run of a larger core loads its image for minutes
        lines = b"".join(texts.values()).split(b"\n")[::7]
        lines.insert(len(lines) // 2, b"-" * 3_000)
        check(core, "every 7th line, gaps and stalls", lines, gaps=0.2, stalls=0.6)
    record("lanes", core, rates)
    return core


def _on_other_texts(core: Path, texts: dict[str, list[str]]) -> None:
    record("lanes-other", core, {label: rate(core, label, one) for label, one in texts.items()})


def check_two_lanes(corpus: Path) -> None:
    english = (corpus / "english.txt").read_bytes().decode()
    for name in ("gpt2.lanes", "bert-base-uncased.lanes"):
        _on_each_file(name, corpus)
    for name in ("t5-small.lanes", "mistral.lanes"):
        _on_other_texts(_on_each_file(name, corpus), {"english, as one document": [english]})


def check_four_lanes(corpus: Path) -> None:
    core = _on_each_file("gpt2.4-lanes", corpus)
    _on_other_texts(core, {"one word, for one bank": [_text_for_one_bank(core)]})
    _on_each_file("llama-3.4-lanes", corpus)


def check_sixteen_lanes(corpus: Path) -> None:
    core = _on_each_file("o200k_base.16-lanes", corpus)
    # Its long fragments are near its end, where no other text is left to fill the other lanes.
    code = documents_of_every_size((corpus / "code.txt").read_bytes(), seed=1)
    texts = {
        "code, last document first": code[::-1],
        "80 times `#`, alone": ["#" * 80],
        "one word, for one bank": [_text_for_one_bank(core)],
    }
    _on_other_texts(core, texts)


def check_steady_lanes(corpus: Path) -> None:
    core = _on_each_file("o200k_base.steady.8-lanes", corpus)
    hard = {kind: text.encode() for kind, text in hard_texts(seed=1).items()}
    mixed = [one for text in hard.values() for one in documents_of_every_size(text * 24, 1)]
    # Of the kinds that have no cuts, this one has the most ids to keep.
    accents = documents_of_every_size(hard["stacked accents"] * 256, 1)
    _on_other_texts(core, {"all hard texts": mixed, "stacked accents": accents})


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


def _text_for_one_bank(core: Path) -> str:
    """Of 20,000 words, the one that loads one bank the most, repeated."""
    model, lanes = tokrtl.load_spec(core).model, Folder.open(core).build.lanes
    assert isinstance(model, Bpe)
    _, word = max(_words_of_one_bank(model, (lanes - 1).bit_length()))
    return word * (200_000 // len(word))
