"""Loads a model's `AutoTokenizer` from copies of its files, among which there is no code to run."""

import io
import json
import warnings
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..golden.errors import TokrtlError, UnsupportedError
from ..golden.files import parse_text
from ..golden.readers.vocab_txt import CONFIG
from ..paths import in_any_case, read_file
from .configs import MODEL_CONFIG, TEMPLATE, Configs
from .formats import WORDS

ARCHIVE = "model.zip"
"""In a generated folder it keeps these copies, so that `compare` needs no network."""

OTHER_SOURCES = ("fast_tokenizer_files", "gguf_file", "init_inputs", "vocab", "merges")
"""With one of these keys, the tokenizer would not be the one in the folder's usual files."""


def copies_of(vocabulary: Mapping[str, bytes], configs: Configs) -> dict[str, bytes]:
    """The files as their user has them, but for paths, which could lead anywhere."""
    for key in OTHER_SOURCES:
        if configs.tokenizer.get(key, []) != []:
            raise UnsupportedError(f"{key} in {configs.folder / CONFIG}")
    files = {name: _without_paths(content) for name, content in configs.files.items()}
    if WORDS in vocabulary and configs.kind is None:
        files[CONFIG] = files.get(CONFIG, {}) | {"tokenizer_class": "BertTokenizer"}
    copies = {name: json.dumps(content).encode() for name, content in files.items()}
    if (template := in_any_case(configs.folder / TEMPLATE)).exists():
        copies[TEMPLATE] = parse_text(read_file(template), str(template)).encode()
    return {name: _clean(name, data) for name, data in vocabulary.items()} | copies


def _without_paths(config: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in config.items()
        if not key.endswith(("_file", "_files", "_path", "_spm")) and key != "auto_map"
    }


def _clean(name: str, data: bytes) -> bytes:
    """Text without a byte-order mark, CRLF or blank last lines, which the library would keep."""
    if name.endswith((".model", ".spm")):
        return data
    return parse_text(data, name).replace("\r\n", "\n").rstrip("\n").encode() + b"\n"


def packed(copies: Mapping[str, bytes]) -> bytes:
    """With no dates and no compression, so that the same files always give the same bytes."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in copies.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return data.getvalue()


def unpacked(data: bytes) -> dict[str, bytes]:
    """A generated folder is anyone's to edit, so its configs are cleaned again."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            stored = [one for one in archive.infolist() if one.compress_type == zipfile.ZIP_STORED]
            copies = {Path(one.filename).name: archive.read(one) for one in stored}
        for name in copies.keys() & {CONFIG, MODEL_CONFIG}:
            copies[name] = json.dumps(_without_paths(json.loads(copies[name]))).encode()
    except (zipfile.BadZipFile, ValueError, AttributeError):
        raise TokrtlError(f"{ARCHIVE} is damaged") from None
    return copies


def auto_tokenizer() -> Any:
    """The class, which is slow to import."""
    from transformers import AutoTokenizer

    return AutoTokenizer


def load_auto(copies: Mapping[str, bytes], hub_name: str, label: str) -> Any:
    """`label` is for messages, and says what the model is."""
    loader = auto_tokenizer()
    with TemporaryDirectory(prefix="tokrtl-") as scratch, warnings.catch_warnings():
        # Marian's class asks for this package, and then encodes without it.
        warnings.filterwarnings("ignore", ".*sacremoses")
        for name, data in copies.items():
            Path(scratch, name).write_bytes(data)
        try:
            return loader.from_pretrained(
                scratch,
                config=_model_config(scratch, hub_name),
                trust_remote_code=False,
                local_files_only=True,
                mistral_format=False,
            )
        except (KeyboardInterrupt, SystemExit, MemoryError):
            raise
        except BaseException as error:  # each class fails in its own way, and some panic
            cause = " ".join(str(error).replace(scratch, "the folder").split())
            raise TokrtlError(f"{label} that transformers cannot load: {cause:.200}") from None


def _model_config(folder: str, hub_name: str) -> Any:
    """What `AutoTokenizer` would read by itself, if it had been given the name."""
    from transformers import AutoConfig, PreTrainedConfig

    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except (ValueError, OSError):
        config = PreTrainedConfig.from_pretrained(folder)
    config.name_or_path = hub_name
    return config


def put_back(auto: Any, own: Any, steps: Sequence[str]) -> None:
    """Gives `auto` those `steps` of `own`: its tokenizer.json, as `tokenizers` has loaded it."""
    for step in steps:
        setattr(auto.backend_tokenizer, step, getattr(own, step))
