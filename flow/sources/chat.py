"""Gathers what `--chat` needs from a source: the template, its variables and the stop ids."""

import json
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from datetime import date, datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..golden.auto_reference import ModelReference
from ..golden.chat.applying import with_chat
from ..golden.chat.sandbox import Program, Sandbox
from ..golden.errors import TokrtlError, UnsupportedError
from ..golden.readers.sentencepiece_model import with_one_space_in_chat
from ..golden.reference import Reference, SentencePiece
from ..golden.settings import MAX_STOP_IDS, Settings
from ..golden.spec import Spec
from ..sim.progress import log
from .about import About
from .configs import read_template
from .finding import Found

NOW = "now"
"""The variable that says what time it is, for a template that asks."""
OUR_OWN = ("messages", "add_generation_prompt")


def with_template(found: Found, path: str) -> Found:
    """The template is kept with the vocabulary, so the core does not need its file again."""
    template = read_template(Path(path))
    about = replace(About.among(found.files), chat_template=template, has_other_template=True)
    if about.chat_template.replace("\r\n", "\n").endswith("\n\n"):
        log.warning(
            "%s ends in a blank line. As in transformers, that may be in each prompt.", path
        )
    return found._replace(files=found.files | about.as_files())


def chat_source(
    spec: Spec, reference: Reference, about: About, settings: Settings, *, checks: bool
) -> tuple[Spec, Program]:
    """With `checks`, the template is also tried on long conversations."""
    source = about.chat_template or reference.chat_template
    if not source:
        raise TokrtlError("this source has no chat template: give one with --chat-template FILE")
    given = _checked(settings.get("chat_var", {}))
    texts = {token.id: token.text for token in spec.added_tokens}
    ids = {role: reference.id_of(role) for role in ("bos", "eos", "pad")}
    tokens = {f"{role}_token": texts[id_] for role, id_ in ids.items() if id_ in texts}
    tokens = about.tokens if about.tokens or isinstance(reference, ModelReference) else tokens
    program = Program(source, tokens | given, given.get(NOW, date.today().isoformat()))
    if isinstance(reference, SentencePiece) and not about.is_before_format_5:
        spec = with_one_space_in_chat(spec)

    ends = (id_ for id_, text in texts.items() if text == tokens.get("eos_token"))
    own = {*about.stop_ids, *reference.stop_ids, *ends}
    highest = reference.highest_id()
    stop_ids = spec.stop_ids or sorted(id_ for id_ in own if 0 <= id_ <= highest)
    if len(stop_ids) >= MAX_STOP_IDS and not spec.stop_ids:
        raise UnsupportedError(f"without --stop, a model with {MAX_STOP_IDS} stop ids or more")
    spec, is_dated = with_chat(spec, program, stop_ids, adds_stop=not spec.stop_ids, checks=checks)
    if is_dated and NOW not in given:
        raise TokrtlError(
            "the chat template reads the clock, and a core has none. Give the day that it is to "
            f"write for ever, as in --chat-var {NOW}={program.now}"
        )
    return spec, program


def refuse_unread(variables: Iterable[str], program: Program) -> None:
    """A variable that the template never reads is most likely misspelt."""
    if not (names := list(variables)):
        return
    with closing(Sandbox(program)) as sandbox:
        known = [NOW if name == "strftime_now" else name for name in sandbox.names]
    for name in names:
        if name not in known:
            similar = get_close_matches(name, known, n=1)
            hint = f": did you mean {similar[0]}?" if similar else ""
            raise TokrtlError(f"--chat-var {name!s:.60} is no variable of this chat template{hint}")


def _checked(variables: dict[str, Any]) -> dict[str, Any]:
    try:
        plain = dict(json.loads(json.dumps(variables)))
    except (TypeError, ValueError):
        raise TokrtlError("the values of chat_var must be such as JSON can hold") from None
    for name in OUR_OWN:
        if name in plain:
            raise TokrtlError(f"--chat-var cannot set {name}: the core does")
    try:
        datetime.fromisoformat(plain.get(NOW, "2000-01-01"))
    except (TypeError, ValueError):
        raise TokrtlError(f"--chat-var {NOW} takes a date or a time such as 2026-07-26") from None
    return plain
