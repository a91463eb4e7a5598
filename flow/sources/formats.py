"""Tells a file's format, and gives it to its reader."""

import re
from pathlib import Path

from ..golden.errors import TokrtlError
from ..golden.files import parse_json
from ..golden.readers.ag_bpe import is_ag_bpe, read_ag_bpe
from ..golden.readers.llama2_bin import is_llama2_bin, read_llama2_bin
from ..golden.readers.presets import BEFORE_FORMAT_5
from ..golden.readers.python_classes import is_python_class
from ..golden.readers.rank_file import RANKS, RULES, is_rank_file, read_rank_file
from ..golden.readers.rwkv import is_rwkv, read_rwkv
from ..golden.readers.sentencepiece_model import is_sentencepiece, read_sentencepiece
from ..golden.readers.tekken import is_tekken, read_tekken
from ..golden.readers.tokenizer_json import read_tokenizer_json
from ..golden.readers.version_2 import is_version_2, read_version_2
from ..golden.readers.vocab_merges import read_vocab_merges
from ..golden.readers.vocab_txt import CONFIG, read_vocab_txt
from ..golden.readers.vocabulary import SpecialTokens
from ..golden.reference import Reference
from ..golden.settings import Settings
from ..golden.spec import Spec
from ..paths import explained, in_any_case, read_file
from .about import About
from .foreign import refuse_foreign, refuse_foreign_json

JSON, VOCAB, MERGES = "tokenizer.json", "vocab.json", "merges.txt"
WORDS, MODEL, BIN, AG_BPE = "vocab.txt", "tokenizer.model", "tokenizer.bin", "ag_bpe.json"
TEKKEN, GGUF, RWKV = "tekken.json", "tokenizer.gguf", "rwkv_vocab_v20230424.txt"
PYTHON_CLASS = "python_class.json"
"""What a generated folder keeps of a class that has no tokenizer.json."""
MARIAN_FILES, TARGET_VOCAB = ("source.spm", "target.spm", VOCAB), "target_vocab.json"
MODEL_NAMES = (MODEL, "spiece.model", "sentencepiece.bpe.model", "sentencepiece.model", "spm.model")
FORMATS = (
    (JSON,),
    (TEKKEN,),
    MARIAN_FILES,
    (VOCAB, MERGES),
    *((name,) for name in MODEL_NAMES),
    (WORDS,),
    (RWKV,),
    (VOCAB,),
)
"""The files of each format, in order of preference. The last is there to be refused by name."""
FILE_SUFFIXES = (".json", ".txt", ".model", ".spm", ".bin", ".tiktoken", ".gguf", ".gz")
EXPECTED = (
    "tokenizer.json, vocab.json with merges.txt, vocab.txt, SentencePiece model, rank file, "
    "tekken.json, GGUF file, tokenizer.bin, RWKV vocabulary or AG-BPE file"
)
SIGNATURE_BYTES = 256


def source_files_in(folder: Path) -> list[Path]:
    """The first is the one to read."""
    choices = (
        [in_any_case(folder / name) for name in names] for names in (*FORMATS, [PYTHON_CLASS])
    )
    known = [paths[0] for paths in choices if all(map(Path.exists, paths))]
    entries = sorted(folder.iterdir())
    others = [
        path
        for path in entries
        if path.suffix.lower() in (".model", ".tiktoken") or path.name.lower() in (BIN, AG_BPE)
    ]
    # Of a model in several parts the first has the vocabulary, and a projector has none.
    has_none = re.compile(r"-(?!00001)\d{5}-of-\d{5}\.|mmproj")
    ggufs = [p for p in entries if p.suffix.lower() == ".gguf" and not has_none.search(p.name)]
    return known or next((paths for paths in (others, ggufs) if len(paths) == 1), [])


def files_of(path: Path) -> dict[str, bytes]:
    """The file and those that go with it. It is told by its content, since people rename them."""
    if path.is_file():  # it may be too large to read, and a pipe can be read only once
        with explained(f"read {path}"), path.open("rb") as file:
            start = file.read(SIGNATURE_BYTES)
        if start.startswith(b"GGUF"):
            from ..golden.readers.gguf.header import vocabulary_of  # slow to import

            return {GGUF: vocabulary_of(path)}
        refuse_foreign(start, str(path))
    data, name, suffix = read_file(path), path.name.lower(), path.suffix.lower()

    def beside(other: str) -> Path:
        return in_any_case(path.with_name(other))

    if name == MERGES or re.match(rb"(\xef\xbb\xbf)?#version", data):
        return {VOCAB: read_file(beside(VOCAB)), MERGES: data}
    if is_sentencepiece(data):
        return {MODEL: data}
    if is_llama2_bin(data):
        return {BIN: data}
    if is_rwkv(data):
        return {RWKV: data}
    if is_rank_file(data) or (suffix == ".tiktoken" and data.strip()):
        rules = beside(RULES)
        return {RANKS: data} | ({RULES: read_file(rules)} if rules.exists() else {})
    if suffix in (".model", ".bin", ".tiktoken", ".gguf") and not data.lstrip().startswith(b"{"):
        raise TokrtlError(f"{path} is empty or damaged, or is no {EXPECTED}")
    if name == WORDS or re.search(rb"(?m)\n(\xef\xbb\xbf)?\[(UNK|PAD|CLS)\]\r?$", b"\n" + data):
        config = beside(CONFIG)
        return {WORDS: data} | ({CONFIG: read_file(config)} if config.exists() else {})
    try:
        content = parse_json(data, str(path))
    except TokrtlError as error:
        raise TokrtlError(f"{error}; expected a {EXPECTED}") from None
    is_table = (
        isinstance(content, dict) and content and all(type(v) is int for v in content.values())
    )
    if is_table and beside(MERGES).exists():
        return {VOCAB: data, MERGES: read_file(beside(MERGES))}
    if is_python_class(content):
        return {PYTHON_CLASS: data}
    if is_tekken(content):
        return {TEKKEN: data}
    if is_ag_bpe(content):
        return {AG_BPE: data}
    refuse_foreign_json(content, str(path))
    return {JSON: data}


def is_for_tokenizers_1(files: dict[str, bytes]) -> bool:
    """Whether they are a tokenizer.json of version 2.0. Few others are worth parsing for that."""
    may_be = re.search(rb'"version"\s*:\s*"2\.0"', files.get(JSON, b""))
    return bool(may_be) and is_version_2(parse_json(files[JSON], JSON))


def read_files(files: dict[str, bytes], name: str, settings: Settings) -> tuple[Spec, Reference]:
    is_before_format_5 = About.among(files).is_before_format_5
    with_control = settings.get("control_tokens", False) or settings.get("chat", False)
    special = SpecialTokens(settings.get("special", {}), with_control)
    if is_for_tokenizers_1(files):
        return read_version_2(files[JSON], name)
    if JSON in files:
        return read_tokenizer_json(files[JSON], name)
    if PYTHON_CLASS in files:
        raise TokrtlError(f"{name} is only a part of a generated folder: name that folder")
    if MODEL in files:
        return read_sentencepiece(files[MODEL], name, special)
    if BIN in files:
        return read_llama2_bin(files[BIN], name, special)
    if AG_BPE in files:
        return read_ag_bpe(files[AG_BPE], name)
    if RWKV in files:
        return read_rwkv(files[RWKV], name, special.given)
    if TEKKEN in files:
        return read_tekken(files[TEKKEN], name, with_control=special.with_control)
    if GGUF in files:
        from ..golden.readers.gguf.vocabulary import read_gguf  # slow to import

        return read_gguf(files[GGUF], name, settings, is_before_format_5=is_before_format_5)
    if RANKS in files:
        pattern = settings.get("pattern")
        if is_before_format_5 and pattern:
            pattern = BEFORE_FORMAT_5.get(pattern, pattern)
        return read_rank_file(files[RANKS], name, files.get(RULES), pattern, special.given)
    if WORDS in files:
        return read_vocab_txt(files[WORDS], files.get(CONFIG), settings.get("lowercase"))
    return read_vocab_merges(files[VOCAB], files[MERGES])
