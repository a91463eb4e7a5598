"""Holds what leaves the normalizer's Verilog against the reference, on all of Unicode."""

import dataclasses
import itertools
import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Regex, Tokenizer, models
from tokenizers import normalizers as n

from tokrtl.folder.manifest import Folder
from tokrtl.golden.document import Document
from tokrtl.golden.spec import Charsmap
from tokrtl.golden.unicode import codes_in, compositions, mark_order, named_class
from tokrtl.run.inputs import design_of
from tokrtl.sim.backends.verilator import Verilator
from tokrtl.sources.source import load_source

from .exactness import CHARACTERS, failures, generate_from
from .sources import T5

SEPARATOR = 0xD800
GRAPHEME_CLASSES = (
    *("control", "prepend", "extender", "picture", "consonant", "linker"),
    *("lead", "vowel", "tail", "open_syllable", "closed_syllable"),
)


def _sources() -> Iterator[tuple[str, Path]]:
    normalizers = {
        "bert-uncased": n.BertNormalizer(),
        "bert-cased": n.BertNormalizer(lowercase=False),
        "bert-keeps-accents": n.BertNormalizer(False, False, strip_accents=False),
        "bert-cased-strips-accents": n.BertNormalizer(False, True, True, lowercase=False),
        **{kind.__name__: kind() for kind in (n.Lowercase, n.StripAccents, n.Strip)},
        **{kind.__name__: kind() for kind in (n.NFC, n.NFD, n.NFKC, n.NFKD)},
        "sequence": n.Sequence(
            [n.NFKD(), n.StripAccents(), n.Replace(Regex(r"\s+"), " "), n.Prepend("▁")]
        ),
        "Precompiled": Tokenizer.from_file(hf_hub_download(T5, "tokenizer.json")).normalizer,
    }
    for name, normalizer in normalizers.items():
        tokenizer = Tokenizer(models.WordPiece({"[UNK]": 0}))
        tokenizer.normalizer = normalizer
        path = Path("build/sources", f"{name}.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        tokenizer.save(str(path))
        yield name, path
    yield "sentencepiece", Path(hf_hub_download(T5, "spiece.model"))


def _random_runs(keys: list[str]) -> list[str]:
    rng = random.Random(1)
    marks, pairs = list(mark_order()), list(compositions())[:2000]
    kinds = [list(map(chr, codes_in(named_class(name)))) for name in GRAPHEME_CLASSES]
    kinds += [marks, marks[:112], pairs, keys or pairs, [*"ae \r\n\u200d©™\u034f\u0958"]]
    texts = [
        rng.choice(rng.choice(kinds)) + "".join(rng.choices(marks, k=rng.randint(1, 24)))
        for _ in range(20_000)
    ]
    for _ in range(200_000):
        few = rng.sample(kinds, 4)
        texts.append("".join(rng.choice(rng.choice(few)) for _ in range(rng.randint(2, 6))))
    return texts


def check_normalizers() -> None:
    for name, path in _sources():
        core = generate_from(f"normalizer-{name}", path)
        source = load_source(core, {})
        rules = (step.rules for step in source.spec.normalizer if isinstance(step, Charsmap))
        keys = [key for key in itertools.chain(*rules) if len(key) > 1]
        texts = [*CHARACTERS, *(f"a{c}b" for c in CHARACTERS), *keys, *_random_runs(keys[::50])]
        design = dataclasses.replace(design_of(Folder.open(core)), stages=["normalizer"])
        documents = [Document(text.encode()) for text in texts]
        _, run = Verilator().run(design, documents, trace=True)

        items = np.array(run.items["normalizer"])
        values, ends = items & 0x1FFFFF, items >> 21 & 3 != 0
        codes = np.where(ends, SEPARATOR, values).astype("<u4").tobytes()
        got = codes.decode("utf-32-le", "surrogatepass").split(chr(SEPARATOR))[:-1]
        pairs = zip(texts, got, strict=True)
        wrong = [text for text, new in pairs if new != source.reference.normalize(text)]
        flagged = np.count_nonzero(values[ends])
        print(
            f"{name:<28} {len(texts):,} texts, {len(wrong)} differ, {flagged} flagged", flush=True
        )
        if wrong or flagged:
            failures.append(f"{name}: {wrong[:5]!a}")
