"""What a run needs: a folder as a design, its image, a backend, and texts as documents."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..folder.manifest import Folder
from ..golden.chat.rules import ROLES, Message
from ..golden.chat.sandbox import Sandbox
from ..golden.chat.written import refuse_keys_that_count
from ..golden.document import Document
from ..golden.errors import TokrtlError
from ..golden.options import one_of
from ..hdl.config import limits_of
from ..hdl.hardware import Hardware
from ..hdl.packing.image import header_of
from ..hdl.stage import Row
from ..hdl.tops import TopModule
from ..paths import PathLike, read_file
from ..sim.backends.amaranth_sim import AmaranthSimulator
from ..sim.backends.backend import Backend
from ..sim.backends.choice import simulator_called
from ..sim.backends.serial_port import SerialBoard
from ..sim.backends.verilog import VerilogSimulator
from ..sim.design import STEADY, Design, Traffic
from ..sim.progress import log
from ..sources.source import Source, own_vocabulary
from .lazy import Lazy

Text = str | bytes
Messages = Sequence[Mapping[str, Any]]
Given = Text | tuple[Text, Text] | Messages | Mapping[str, Any]
"""A text; or two halves; or messages, each with a `role` and a `content`; or a mapping that has
those as `messages`, and perhaps `continues`."""
Texts = Iterable[Given]

UNSUPPORTED_KEYS = (
    *("tools", "continue_final_message", "chat_template", "chat_template_kwargs"),
    *("padding", "truncation", "max_length", "tokenizer_kwargs", "sanitize_control_tokens"),
)
"""In a conversation, these would change the ids by other means than a template's variables."""


def documents_of(
    folder: Folder,
    texts: Texts,
    plain_text: bool,
    template: bool,
    vocabulary: Callable[[], Source | None] | None = None,
) -> Collection[Document]:
    """`vocabulary` gives the one that is loaded, if that is known. By default it is the core's."""
    if isinstance(texts, str | bytes | Mapping):
        raise TypeError("documents must be a list of texts or conversations, not one")
    kept = texts if isinstance(texts, Collection) else list(texts)

    def need(option: str, what: str) -> None:
        if not folder.options.get(option):
            raise TokrtlError(
                f"the core in {folder.path} takes no {what}: generate it with --{option}"
            )

    def document(given: Any) -> Document:
        if isinstance(given, str | bytes):
            return Document(_data(given), plain_text, template)
        if isinstance(given, Mapping) or all(isinstance(part, Mapping) for part in given):
            need("chat", "messages")
            return conversation_of(given if isinstance(given, Mapping) else {"messages": given})
        need("pairs", "pairs")
        first, second = map(_data, given)
        return Document(first, plain_text, template, second)

    documents = Lazy(lambda: map(document, kept))
    if folder.options.get("chat"):
        _check_keys(documents, vocabulary or partial(own_vocabulary, folder))
    return documents


def _check_keys(documents: Iterable[Document], vocabulary: Callable[[], Source | None]) -> None:
    sandbox = None
    for number, document in enumerate(documents, 1):
        if document.written is None:
            continue
        if sandbox is None:
            if (source := vocabulary()) is None or source.program is None:
                raise TokrtlError(
                    f"conversation {number} has other keys than roles and contents, and the "
                    "template in an image cannot be asked whether they count"
                )
            sandbox = Sandbox(source.program)
        refuse_keys_that_count(sandbox, document, f"conversation {number}")


def _data(text: Text) -> bytes:
    return text.encode(errors="surrogatepass") if isinstance(text, str) else text


def conversation_of(given: Mapping[str, Any], label: str = "a conversation") -> Document:
    messages, continues = given.get("messages"), given.get("continues", False)
    if not isinstance(messages, list | tuple) or not messages:
        raise TokrtlError(f'{label} has no list of "messages", or an empty one')
    if not isinstance(continues, bool):
        raise TokrtlError(f'{label} has neither true nor false in "continues"')
    for key in filter(given.get, UNSUPPORTED_KEYS):
        raise TokrtlError(f"{label} has {key}, which a core does not support")
    each = tuple(_message(one, f"message {n} of {label}") for n, one in enumerate(messages, 1))
    return Document(b"", messages=each, continues=continues, written=_other_keys(given, label))


def _other_keys(given: Mapping[str, Any], label: str) -> dict[str, Any] | None:
    """The conversation without what its packets carry, if anything is left of it."""

    def without(entries: Mapping[str, Any], *keys: str) -> dict[str, Any]:
        return {key: value for key, value in entries.items() if key not in keys}

    line = without(given, "messages", "continues", *UNSUPPORTED_KEYS)
    messages = [without(message, "role", "content") for message in given["messages"]]
    if not (line or any(messages)):
        return None
    try:
        return dict(json.loads(json.dumps(line | {"messages": messages})))
    except (TypeError, ValueError):
        raise TokrtlError(f"{label} has a value that JSON cannot hold") from None


def _message(given: Any, label: str) -> Message:
    match given:
        case {"role": "tool"} | {"tool_calls": [_, *_]}:
            raise TokrtlError(f"{label} is about a tool call, which a core does not support")
        case {"role": str(role), "content": str(content) | bytes(content)} if role in ROLES:
            return Message(ROLES[role], _data(content))
    raise TokrtlError(f'{label} needs a "role", {one_of(list(ROLES))}, and a string as "content"')


def read_image(folder: Folder, path: PathLike | None) -> bytes | None:
    """A bad image is for the core to refuse, so here it only gets a warning."""
    if path is None:
        return None
    if not folder.build.uses_flash:
        folder.require_loading()
    header = header_of(image := read_file(Path(path)))
    if header is None:
        log.warning("%s is not a whole, undamaged image: the core will refuse it.", path)
    elif header.core_id != folder.core_id:
        log.warning("%s was made for another core: this one will refuse it.", path)
    return image


def backend_for(
    simulator: str | None, port: str | None, traffic: Traffic = STEADY, image: bytes | None = None
) -> Backend:
    """What is to run a core, which may have to load another `image` than its own."""
    if port is not None:
        if simulator:
            raise TokrtlError("give either --port or --simulator")
        return SerialBoard(port)
    backend = simulator_called(simulator, traffic)
    if isinstance(backend, AmaranthSimulator) and image is not None:
        raise TokrtlError("Amaranth's simulator cannot load an image: use Verilator or Icarus")
    return backend


def design_of(folder: Folder, image: bytes | None = None) -> Design:
    """Its first top module: the encoder, if it has one. With `image`, or else its own."""
    if image is None and folder.build.has_image:
        image = read_file(folder.image)

    def rebuild(module: TopModule) -> Row:
        return Hardware([module], own_vocabulary(folder), limits).cores[module.name]

    modules, limits = folder.modules, limits_of(folder.options)
    return Design(
        folder=folder.path,
        core=folder.name,
        module=modules[0],
        modules=modules,
        verilog=folder.verilog,
        tables=folder.files_ending(".mem"),
        stages=folder.stages[:-1],
        limits=limits,
        rebuild=rebuild,
        image=image,
        lane_stages=folder.lane_stages,
        image_bytes=folder.image.stat().st_size if folder.build.has_image else 0,
    )


def warmed(design: Design, backend: Backend, documents: Collection[Document]) -> Design:
    """`design`, whose cache will first have seen `documents`."""
    if len(documents) and not design.build.word_cache:
        raise TokrtlError(f"--warm-up is for a cache, and {design.folder} has no --word-cache")
    if len(documents) and not isinstance(backend, VerilogSimulator):
        raise TokrtlError("a cache of words can be warmed up only in Verilator or Icarus")
    return replace(design, warm_up=documents)
