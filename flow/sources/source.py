"""A tokenizer as it was read, with the options that apply to it."""

import json
import os
import zlib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack, cast

from ..constraints.flash import with_flash_offset
from ..constraints.targets import find_target
from ..folder.manifest import MANIFEST, Folder
from ..golden.auto_reference import ModelReference
from ..golden.chat.sandbox import Program
from ..golden.decoding import Decoding
from ..golden.errors import TokrtlError
from ..golden.front_reference import FrontReference
from ..golden.options import Option, check_types, checked
from ..golden.readers.decoders import read_decoding
from ..golden.readers.rank_file import RANKS, RULES
from ..golden.readers.vocab_txt import CONFIG
from ..golden.reference import Reference
from ..golden.settings import (
    BIN_FILE,
    GGUF_FILE,
    MODEL_FILE,
    PLACES,
    RANK_FILE,
    RWKV_FILE,
    SETTINGS,
    TEKKEN_FILE,
    WORD_LIST,
    Settings,
)
from ..golden.spec import Spec
from ..golden.tokenizers_1 import Tokenizers1
from ..golden.tokenizers_reference import Tokenizers
from ..golden.with_settings import apply_settings
from ..hdl.config import (
    ALL_OPTIONS,
    Options,
    among,
    build_of,
    limits_of,
    settings_of,
)
from ..hdl.hardware import Hardware, Pipelines
from ..hdl.packing.store import Notes, Store
from ..hdl.refusals import refuse_for_source, refuse_for_tokenizer, refuse_hardware_options
from ..modules import modules_of
from ..paths import PathLike, explained
from ..sim.module import AnyModule
from ..sim.progress import log
from .about import ABOUT, About
from .auto import ARCHIVE
from .chat import chat_source, refuse_unread, with_template
from .finding import Found, find, stored_in
from .formats import BIN, GGUF, MODEL, RWKV, TEKKEN, WORDS, read_files, source_files_in
from .model import read_model
from .notices import notices
from .probes import check_decoding, check_reading

OWN_FILES = {
    WORD_LIST: WORDS,
    RANK_FILE: RANKS,
    GGUF_FILE: GGUF,
    MODEL_FILE: MODEL,
    BIN_FILE: BIN,
    TEKKEN_FILE: TEKKEN,
    RWKV_FILE: RWKV,
}
"""The file by which each kind of source that has options of its own is known."""
FOR_ONE_FORMAT = {name: option for name, option in SETTINGS.items() if option.only_for}


@dataclass(frozen=True, kw_only=True)
class Source:
    spec: Spec
    read: Spec
    """As the files have it, before any option."""
    reference: Reference
    files: dict[str, bytes]
    """What was read, under the format's own file names."""
    options: Options
    decoding: Decoding | None
    program: Program | None = None
    """With chat, the template."""

    @property
    def vocabulary_id(self) -> int:
        files = (data for name, data in self.files.items() if name not in (ABOUT, ARCHIVE))
        # An image holds these too.
        chat = ""
        if self.program:
            chat = json.dumps([self.program.source, dict(sorted(self.program.variables.items()))])
        return zlib.crc32(
            b"".join(files) + chat.encode() + b"".join(b" %d" % n for n in self.spec.stop_ids)
        )

    @property
    def modules(self) -> list[AnyModule]:
        return modules_of(build_of(self.options))

    def hardware(self, notes: Notes | None = None) -> Hardware:
        """With `notes`, a sketch."""
        target = self.options.get("target")
        blocks = find_target(target).family.blocks if target else None
        return Hardware(self.modules, self, limits_of(self.options), blocks, notes)

    def pipelines(self, store: Store) -> Pipelines:
        return Pipelines.of(self.modules, self, limits_of(self.options), store)


def load_spec(source: PathLike, **settings: Unpack[Settings]) -> Spec:
    """Reads a tokenizer from a file, a folder, a Hub name or a tiktoken encoding's name.

    `settings` are the options of `generate` that change ids. A spec holds nothing of the hardware,
    so the others are refused, and those of a generated folder are left out.
    """
    check_types(ALL_OPTIONS, _plain(cast(Options, settings)))
    refuse_hardware_options(settings, allowed=SETTINGS, taker="load_spec")
    # A folder may have these two, which some settings cannot go with.
    found = load_source(source, cast(Options, {**settings, "word_cache": 0, "count_only": False}))
    decoding = partial(_decoding_of, found.spec, found.reference, os.fspath(source), checks=True)
    return replace(found.spec, read_decoding=decoding)


def own_vocabulary(folder: Folder) -> Source:
    """The one that the core in `folder` was generated from."""
    with explained(f"read {folder.source}"):
        return _read(stored_in(folder), folder.options, checks=False)


def load_source(
    source: PathLike, options: Options, *, core_options: Options | None = None
) -> Source:
    """A generated folder brings its own options, which `options` override.

    A source for a core that exists takes that one's `core_options`, but for what it sets itself.
    """
    check_types(ALL_OPTIONS, options := _plain(options))
    if not os.fspath(source):
        raise TokrtlError("the source's name is empty")
    path, given, checks = Path(source), settings_of(options), True
    with explained(f"read {path}"):
        is_core = path.is_dir() and not source_files_in(path) and (path / MANIFEST).exists()
        if is_core and PLACES.isdisjoint(options):
            folder = Folder.open(path, whole=False)
            folder.check_source()
            stored = (
                folder.options
                if core_options is None
                else among({*FOR_ONE_FORMAT, "chat_var", "stop"}, folder.options)
            )
            # What was checked when it was stored must open, whatever a later library says.
            checks = bool(given or among({"decoder", "decoder_only"}, options))
            found, options = stored_in(folder), overridden(stored, options)
        else:
            found = find(source, settings_of(among({"chat"}, core_options or {})) | given)
    if core_options is not None:
        has_own_rules = not found.files.keys().isdisjoint((RULES, CONFIG, GGUF))
        unfit = {key for key in FOR_ONE_FORMAT if has_own_rules or not _takes(found, key)}
        options = among(core_options.keys() - unfit, core_options) | options
    checked(ALL_OPTIONS, options)
    if "chat_template" in options:
        found = with_template(found, options["chat_template"])
    read = _read(found, among(options.keys() - PLACES - {"chat_template"}, options), checks=checks)
    if read.program:
        refuse_unread(given.get("chat_var", {}), read.program)
    for notice in notices(found, read.spec, read.reference.inner):
        log.warning("%s", notice)
    return read


def _plain(options: Options) -> Options:
    """Python's users may give a path as any kind of path, and one stop id for a list."""
    plain: dict[str, Any] = dict(options)
    for name, value in plain.items():
        if name in ("chat_template", "subfolder") and isinstance(value, os.PathLike):
            plain[name] = os.fspath(value)
        elif name == "stop" and isinstance(value, int | tuple):
            plain[name] = [value] if isinstance(value, int) else list(value)
    return cast(Options, plain)


def _takes(found: Found, option: str) -> bool:
    return any(OWN_FILES[kind] in found.files for kind in FOR_ONE_FORMAT[option].only_for)


def _read(found: Found, options: Options, *, checks: bool) -> Source:
    """With `checks`, it refuses a source for which the reading is not the reference's."""
    checked(ALL_OPTIONS, options)
    if target := options.get("target"):
        find_target(target)
    options = with_flash_offset(options)
    settings, about = settings_of(options), About.among(found.files)
    refuse_for_source(options, [kind for kind, file in OWN_FILES.items() if file in found.files])
    read, reference = _read_vocabulary(found, about, settings)
    is_probed = checks and _is_probed(reference)
    if is_probed and {"bos", "eos"} & settings.keys():  # they hide the model's own template
        check_reading(read, reference, found.name)
    spec = apply_settings(read, reference, settings)
    if spec.stride is not None:
        options = options | {"stride": spec.stride}  # it shapes the core, wherever it came from
    refuse_for_tokenizer(options, spec)
    program = None
    if settings.get("chat"):
        spec, program = chat_source(spec, reference, about, settings, checks=checks)
    if spec.chat or spec.unescapes:
        reference = FrontReference(reference, spec, program)
    if is_probed:
        check_reading(spec, reference, found.name)
    decoding = None
    if build_of(options).has_decoder:
        decoding = _decoding_of(spec, reference, found.name, checks=checks)
    return Source(
        spec=spec,
        read=read,
        reference=reference,
        files=found.files,
        options=options,
        decoding=decoding,
        program=program,
    )


def _is_probed(reference: Reference) -> bool:
    """Those whose files we do not read as the library itself has loaded them."""
    return isinstance(reference, ModelReference | Tokenizers1) and not reference.why_absent


def _decoding_of(spec: Spec, reference: Reference, name: str, *, checks: bool) -> Decoding:
    decoding = read_decoding(reference, spec.stop_ids)
    if checks and _is_probed(reference.inner):
        check_decoding(decoding, spec, reference, name)
    return decoding


def _read_vocabulary(found: Found, about: About, settings: Settings) -> tuple[Spec, Reference]:
    reference: Reference
    if ARCHIVE in found.files:
        spec, reference = read_model(found, about)
    else:
        spec, reference = read_files(found.files, found.name, settings)
    if isinstance(reference, Tokenizers | ModelReference):
        reference.named = about.tokens
    return spec, reference


def overridden(stored: Options, given: Options) -> Options:
    """Turning an option off also drops the stored ones that refine it."""
    values: dict[str, Any] = {**stored, **given}

    def stays(option: Option) -> bool:
        return given.keys().isdisjoint(option.mains) or any(
            option.applies_with(ALL_OPTIONS[main], values.get(main)) for main in option.mains
        )

    return among({name for name in stored if stays(ALL_OPTIONS[name])}, stored) | given
