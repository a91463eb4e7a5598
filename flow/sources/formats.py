"""Finds the files that a SOURCE stands for, tells their format, and gives them to its reader."""

import os
import re
from pathlib import Path

from ..golden.errors import TokrtlError
from ..golden.files import parse_json
from ..golden.readers.ag_bpe import is_ag_bpe, read_ag_bpe
from ..golden.readers.llama2_bin import is_llama2_bin, read_llama2_bin
from ..golden.readers.rank_file import RANKS, RULES, files_of_encoding, is_rank_file, read_rank_file
from ..golden.readers.sentencepiece_model import is_sentencepiece, read_sentencepiece
from ..golden.readers.tokenizer_json import read_tokenizer_json
from ..golden.readers.vocab_merges import read_vocab_merges
from ..golden.readers.vocab_txt import CONFIG, read_vocab_txt
from ..golden.reference import Reference
from ..golden.settings import Settings
from ..golden.spec import Spec
from ..paths import PathLike, read_file

JSON, VOCAB, MERGES = "tokenizer.json", "vocab.json", "merges.txt"
WORDS, MODEL, BIN, AG_BPE = "vocab.txt", "tokenizer.model", "tokenizer.bin", "ag_bpe.json"
MODEL_NAMES = (MODEL, "spiece.model", "sentencepiece.bpe.model", "sentencepiece.model", "spm.model")
FORMATS = ((JSON,), (VOCAB, MERGES), *((name,) for name in MODEL_NAMES), (WORDS, CONFIG), (WORDS,))
"""The files of each format, in order of preference."""
FILE_SUFFIXES = (".json", ".txt", ".model", ".bin", ".tiktoken")
EXPECTED = (
    "tokenizer.json, vocab.json with merges.txt, vocab.txt, SentencePiece model, rank file, "
    "tokenizer.bin or AG-BPE file"
)


def find_files(path: Path, source: PathLike) -> tuple[dict[str, bytes], str]:
    """The files, and a name for messages."""
    if path.is_dir():
        if not (paths := source_files_in(path)):
            raise TokrtlError(f"{path} holds no {EXPECTED}")
        path = paths[0]
    elif not path.exists() and _may_be_hub_name(source):
        if files := files_of_encoding(os.fspath(source)):
            return files, os.fspath(source)
        from .hub import download  # slow to import, and seldom needed

        path = download(os.fspath(source), FORMATS)[0]
    return _files(path), str(path)


def _may_be_hub_name(source: PathLike) -> bool:
    return (
        isinstance(source, str)
        and source.count("/") <= 1
        and not source.startswith(("/", ".", "~"))
        and not source.lower().endswith(FILE_SUFFIXES)
    )


def source_files_in(folder: Path) -> list[Path]:
    known = [path for names in FORMATS if (path := _in_any_case(folder / names[0])).exists()]
    others = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in (".model", ".tiktoken") or path.name.lower() in (BIN, AG_BPE)
    ]
    return known or (others if len(others) == 1 else [])


def _in_any_case(path: Path) -> Path:
    """`path`, or if that does not exist a file beside it whose name differs only in case."""
    others = () if path.exists() else sorted(path.parent.glob("*"))
    return next((other for other in others if other.name.lower() == path.name), path)


def _files(path: Path) -> dict[str, bytes]:
    """The file and those that go with it. It is told by its content, since people rename them."""
    data, name, suffix = read_file(path), path.name.lower(), path.suffix.lower()

    def beside(other: str) -> Path:
        return _in_any_case(path.with_name(other))

    if name == MERGES or re.match(rb"(\xef\xbb\xbf)?#version", data):
        return {VOCAB: read_file(beside(VOCAB)), MERGES: data}
    if is_sentencepiece(data):
        return {MODEL: data}
    if is_llama2_bin(data):
        return {BIN: data}
    if is_rank_file(data) or (suffix == ".tiktoken" and data.strip()):
        rules = beside(RULES)
        return {RANKS: data} | ({RULES: read_file(rules)} if rules.exists() else {})
    if suffix in (".model", ".bin", ".tiktoken") and not data.lstrip().startswith(b"{"):
        raise TokrtlError(f"{path} is empty or damaged, or is no {EXPECTED}")
    if name == WORDS or re.search(rb"(?m)^(\xef\xbb\xbf)?\[(UNK|PAD|CLS)\]\r?$", data):
        config = beside(CONFIG)
        return {WORDS: data} | ({CONFIG: read_file(config)} if config.exists() else {})
    try:
        content = parse_json(data, str(path))
    except TokrtlError as error:
        raise TokrtlError(f"{error}; expected a {EXPECTED}") from None
    if isinstance(content, dict) and content and all(type(v) is int for v in content.values()):
        return {VOCAB: data, MERGES: read_file(beside(MERGES))}
    return {AG_BPE if is_ag_bpe(content) else JSON: data}


def read_files(files: dict[str, bytes], name: str, settings: Settings) -> tuple[Spec, Reference]:
    if JSON in files:
        return read_tokenizer_json(files[JSON], name)
    if MODEL in files:
        return read_sentencepiece(files[MODEL], name)
    if BIN in files:
        return read_llama2_bin(files[BIN], name)
    if AG_BPE in files:
        return read_ag_bpe(files[AG_BPE], name)
    if RANKS in files:
        pattern, special = settings.get("pattern"), settings.get("special", {})
        return read_rank_file(files[RANKS], name, files.get(RULES), pattern, special)
    if WORDS in files:
        return read_vocab_txt(files[WORDS], files.get(CONFIG), settings.get("lowercase"))
    return read_vocab_merges(files[VOCAB], files[MERGES])
