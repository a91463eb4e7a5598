"""Finds the files of a SOURCE. A folder stands for its model, and a file for itself."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..folder.manifest import Folder
from ..golden.errors import TokrtlError
from ..golden.readers.python_classes import BYT5, MARIAN
from ..golden.readers.rank_file import files_of_encoding
from ..golden.readers.vocab_txt import CONFIG
from ..golden.settings import Settings
from ..paths import PathLike, in_any_case, read_file
from .about import ABOUT, About
from .auto import ARCHIVE, auto_tokenizer
from .configs import ALL_CONFIG_FILES, Configs
from .convert import converted
from .formats import (
    EXPECTED,
    FILE_SUFFIXES,
    FORMATS,
    GGUF,
    JSON,
    MARIAN_FILES,
    MODEL,
    RWKV,
    TARGET_VOCAB,
    TEKKEN,
    VOCAB,
    WORDS,
    files_of,
    is_for_tokenizers_1,
    source_files_in,
)

MARIAN_KINDS = (MARIAN, "marian")
"""That class reads its own files, even where a tokenizer.json lies beside them."""
FOR_BARE_FILES = {"lowercase", "special", "pattern"}
"""These options stand in for a config, so with them a folder is read as its bare file."""


class Found(NamedTuple):
    files: dict[str, bytes]
    """Under the format's own file names. The vocabulary comes first."""
    name: str
    """For messages."""
    configs: Configs | None = None
    is_bare: bool = False
    """The configs were not applied."""
    auto: Any = None
    """The model's `AutoTokenizer`, if it has been loaded."""


def find(source: PathLike, settings: Settings) -> Found:
    name, subfolder = os.fspath(source), settings.get("subfolder", "")
    path = Path(source)
    is_name = not path.exists() and _may_be_hub_name(source)
    encoding = files_of_encoding(name) if is_name else None
    if settings.get("revision") and (encoding or not is_name):
        raise TokrtlError(f"--revision is for a name on the Hub, and {name} is none")
    if subfolder and (encoding or path.is_file()):
        raise TokrtlError(
            f"--subfolder is for a folder or a name on the Hub, and {name} is neither"
        )
    if encoding:
        return Found(encoding, name)
    if is_name:
        from .hub import Repository  # slow to import, and seldom needed

        repository = Repository(name, settings.get("revision") or None, subfolder)
        path = repository.download((*FORMATS, (CONFIG,)), ALL_CONFIG_FILES, auto_tokenizer)
        if Configs(path.parent).kind in MARIAN_KINDS:
            path = repository.download([MARIAN_FILES], [TARGET_VOCAB])
        if path.name == CONFIG and not _needs_no_vocabulary(path.parent):
            raise repository.lacks(FORMATS)
        return _model_of(path, settings, name)
    if (path := path / subfolder).is_dir():
        return _model_of(_vocabulary_in(path), settings)
    files, configs = files_of(path), None
    with suppress(TokrtlError):
        configs = Configs(path.parent)
    # Whoever asks for chat wants the template, even with the bare file.
    if configs and settings.get("chat") and GGUF not in files:
        files |= _about(configs, settings).as_files()
    return Found(files, str(path), configs, is_bare=True)


def stored_in(folder: Folder) -> Found:
    """A generated folder's copy of its source."""
    found = _stored(_vocabulary_in(folder.source))
    if folder.format_version >= 5:
        return found
    about = replace(About.among(found.files), is_before_format_5=True)
    return found._replace(files=found.files | about.as_files())


def _stored(vocabulary: Path) -> Found:
    others = (vocabulary.with_name(name) for name in (ARCHIVE, ABOUT))
    kept = {path.name: read_file(path) for path in others if path.exists()}
    return Found(files_of(vocabulary) | kept, str(vocabulary))


def _may_be_hub_name(source: PathLike) -> bool:
    return (
        isinstance(source, str)
        and source.count("/") <= 1
        and not source.startswith(("/", ".", "~"))
        and not source.lower().endswith(FILE_SUFFIXES)
    )


def _needs_no_vocabulary(folder: Path) -> bool:
    return Configs(folder).kind == BYT5


def _vocabulary_in(folder: Path) -> Path:
    if paths := source_files_in(folder):
        return paths[0]
    if _needs_no_vocabulary(folder):
        return folder / CONFIG
    if several := sorted(
        p.name for p in folder.iterdir() if p.suffix.lower() in (".gguf", ".model")
    ):
        raise TokrtlError(f"{folder} holds several vocabularies: name one, such as {several[0]}")
    hint = (
        ". Its tokenizer may be in --subfolder tokenizer" if (folder / "tokenizer").is_dir() else ""
    )
    raise TokrtlError(f"{folder} holds no {EXPECTED}{hint}")


def _model_of(path: Path, settings: Settings, hub_name: str = "") -> Found:
    """The vocabulary at `path`, with all that the files beside it add."""
    if path.with_name(ABOUT).exists():
        return _stored(path)
    configs = Configs(path.parent)
    about = _about(configs, settings)

    def through_transformers(vocabulary: dict[str, bytes]) -> Found:
        files, whole, auto = converted(vocabulary, configs, replace(about, hub_name=hub_name))
        return Found(files | whole.as_files(), hub_name or str(path.parent), configs, auto=auto)

    if path.name == CONFIG:
        return through_transformers({})
    if configs.kind in MARIAN_KINDS or path.name.lower() == MARIAN_FILES[0]:
        paths = {n: in_any_case(path.with_name(n)) for n in (*MARIAN_FILES, TARGET_VOCAB)}
        return through_transformers({n: read_file(p) for n, p in paths.items() if p.exists()})
    files = files_of(path)
    if is_for_transformers(files, configs) and (
        JSON in files or FOR_BARE_FILES.isdisjoint(settings)
    ):
        own_names = {MODEL: path.name.lower()}
        return through_transformers({own_names.get(n, n): files[n] for n in files if n != CONFIG})
    is_wanted = about.chat_template and GGUF not in files
    return Found(files | (about.as_files() if is_wanted else {}), str(path), configs, is_bare=True)


def _about(configs: Configs, settings: Settings) -> About:
    """The template is kept in any case, so that a core can be generated again with chat."""
    own = configs.chat_template()
    template = own or configs.processors_template()
    return About(
        tokens=configs.named_tokens(),
        chat_template=template,
        has_other_template=template != own,
        stop_ids=configs.stop_ids() if template or settings.get("chat") else [],
    )


def is_for_transformers(files: dict[str, bytes], configs: Configs) -> bool:
    """Whether there is a config, and `AutoTokenizer` reads this format.

    A vocab.txt whose config names no class is BERT's, if that says at least how it is cased.
    """
    if WORDS in files and configs.kind is None:
        return "do_lower_case" in configs.tokenizer
    if is_for_tokenizers_1(files):
        return False
    if RWKV in files:  # only a model's own code reads it, and that may add tokens
        return "auto_map" in configs.tokenizer
    return bool(configs.files) and not files.keys().isdisjoint((JSON, VOCAB, MODEL, WORDS, TEKKEN))
