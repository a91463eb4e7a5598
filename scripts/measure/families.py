"""Gemma 2, files of version 2.0, RWKV, Marian, ByT5 and Tiny Aya's pattern, on the corpus."""

import io
import json
import os
import random
import runpy
from pathlib import Path
from typing import Any

import sentencepiece
from huggingface_hub import hf_hub_download
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

import tokrtl
from tokrtl.golden.readers.presets import PATTERNS
from tokrtl.golden.tokenizers_1 import VARIABLE
from tokrtl.speed.hard_texts import hard_texts

from ..figures.cores import LARGE
from . import sources
from .boards import record_times
from .exactness import (
    FILES,
    check,
    check_corpus,
    failures,
    generate,
    generate_from,
    record,
    report,
    table_bits,
)
from .steady import check_worst_case

RESAVED = (sources.GPT2, sources.WORDPIECE[0], sources.T5, sources.BYTE_LEVEL[2])
SIGLIP_2, WORLD = sources.SIGLIP_2, sources.RWKV_WORLD
FROM_THE_RIGHT = r"\d{1,3}(?=(?:\d{3})*\b)"


def _lines(corpus: Path) -> list[bytes]:
    return b"".join((corpus / f"{name}.txt").read_bytes() for name in FILES).split(b"\n")


def _expect(core: Path, text: str, ids: list[int]) -> None:
    [packet] = tokrtl.encode(core, [text]).documents
    print(f"{core.name}: {text!r} gives {packet.ids}")
    if (packet.ids, packet.flagged) != (ids, False):
        failures.append(f"{core.name}: {text!r} does not give {ids}")


def _check_own_texts(core: Path) -> None:
    print(report(core, "with no documents", tokrtl.compare(core)).reference)


def check_siglip_2(corpus: Path) -> None:
    core = generate("siglip2")
    _expect(core, "a red\tboat", [235250, 3118, 226, 29045, 1])
    record("corpus", core, check_corpus(core, corpus, None))


def check_version_2(corpus: Path) -> None:
    os.environ[VARIABLE] = python = str(sources.python_with_tokenizers_1())
    known = {sources.GPT2: [15496, 11, 995], sources.T5: [8774, 6, 296, 1]}
    for model in RESAVED:
        original = Path(hf_hub_download(model, "tokenizer.json")).read_bytes()
        path = sources.DOWNLOADS / f"{Path(model).name}.v2.json"
        path.write_bytes(sources.saved_by_tokenizers_1(original, python) or b"")
        core = generate_from(path.stem, path, decoder=True, target=LARGE)
        if model in known:
            _expect(core, "Hello, world", known[model])
        check(core, "by line", _lines(corpus))
        _check_own_texts(core)


def world_encoder(package: Path) -> Any:
    """RWKV's own, on its own file."""
    module = runpy.run_path(str(package / "rwkv_tokenizer.py"))
    return module["TRIE_TOKENIZER"](str(package / WORLD))


def check_rwkv(corpus: Path) -> None:
    package = sources.from_wheel("rwkv")
    theirs, lines = world_encoder(package), _lines(corpus)

    def against_its_own(core: Path, label: str, texts: list[bytes]) -> float:
        run = tokrtl.encode(core, texts)
        pairs = zip(run.documents, texts, strict=True)
        wrong = sum(one.flagged or one.ids != theirs.encodeBytes(text) for one, text in pairs)
        rate = run.bytes / run.clocks
        print(f"{core.name}, {label}: {rate:.4f} bytes a clock, {wrong} unlike RWKV's encoder")
        if wrong:
            failures.append(f"{core.name}, {label}: {wrong} documents")
        return rate

    core = generate("rwkv")
    texts = {name: (corpus / f"{name}.txt").read_bytes() for name in FILES}
    rates = {name: against_its_own(core, name, [text]) for name, text in texts.items()}
    rates["by_line"] = against_its_own(core, "by line", lines)
    against_its_own(core, "the hard texts", [text.encode() for text in hard_texts(1).values()])
    check(core, "by line", lines)
    _check_own_texts(core)
    record("corpus", core, {"table_bits": table_bits(core), **rates})
    check_worst_case(generate("rwkv.steady"), corpus)

    against_its_own(core := generate("rwkv.flash"), "every 10th line", lines[::10])
    record_times(core, list(texts.values()))


def marian_folder(source_text: Path, target_text: Path, folder: Path, pieces: int) -> Path:
    """Like an OPUS-MT model: one vocab.json for both languages, which lacks a few pieces."""
    folder.mkdir(parents=True, exist_ok=True)
    tokens = ["</s>", "<unk>", ">>fra<<", ">>deu<<"]
    for side, text in (("source", source_text), ("target", target_text)):
        sentencepiece.SentencePieceTrainer.train(
            input=str(text),
            model_writer=(model := io.BytesIO()),
            vocab_size=pieces,
            hard_vocab_limit=False,
            num_threads=1,
            minloglevel=2,
        )
        (folder / f"{side}.spm").write_bytes(model.getvalue())
        processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
        own = list(map(processor.id_to_piece, range(3, len(processor))))
        tokens += random.Random(1).sample(own, len(own) * 99 // 100)
    vocab = {token: id_ for id_, token in enumerate(dict.fromkeys([*tokens, "<pad>"]))}
    (folder / "vocab.json").write_text(json.dumps(vocab))
    (folder / "config.json").write_text(json.dumps({"model_type": "marian"}))
    return folder


def byt5_folder(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "ByT5Tokenizer"}))
    return folder


def check_python_classes(corpus: Path) -> None:
    texts = (corpus / "english.txt", corpus / "multilingual.txt")
    marian = marian_folder(*texts, sources.DOWNLOADS / "marian", pieces=8000)
    for folder in (marian, byt5_folder(sources.DOWNLOADS / "byt5")):
        _check_own_texts(core := generate(folder.name))
        record("corpus", core, check_corpus(core, corpus, None))


def grouping_bpe(texts: list[Path], tokens: int) -> Tokenizer:
    """With Tiny Aya's two patterns."""
    patterns = (FROM_THE_RIGHT, PATTERNS["o200k"])
    splits = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in patterns]
    spell = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*splits, spell])
    tokenizer.decoder = decoders.ByteLevel()
    letters = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=tokens, initial_alphabet=letters, show_progress=False)
    numbers = (f"{number} {number:03}" for number in range(1000) for _ in range(50))
    tokenizer.train_from_iterator([*(path.read_text("utf-8") for path in texts), *numbers], trainer)
    return tokenizer


def check_digit_groups(corpus: Path) -> None:
    tokenizer = grouping_bpe([corpus / f"{name}.txt" for name in FILES], 16_000)
    sources.DOWNLOADS.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(path := sources.DOWNLOADS / "digit-groups.json"))
    core = generate(path.stem)
    groups = [tokenizer.get_vocab()[piece] for piece in ("48", "210")]
    _expect(core, "fare 48210", tokenizer.encode("fare ").ids + groups)
    runs = "1234567" * 572
    check(core, "runs of digits", [runs[:n] + end for n in (*range(40), 4000) for end in " a"])
    record("corpus", core, check_corpus(core, corpus, None))
