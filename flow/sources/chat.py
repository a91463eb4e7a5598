"""Gathers what `--chat` needs from a source: the template, its variables and the stop ids."""

import json
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import Any, NamedTuple

from ..golden.chat.applying import with_chat
from ..golden.chat.sandbox import Program
from ..golden.errors import TokrtlError, UnsupportedError
from ..golden.reference import Reference
from ..golden.settings import MAX_STOP_IDS, Settings
from ..golden.spec import Spec
from ..sim.progress import log
from .about import About
from .configs import read_template
from .finding import Found

NOW = "now"
"""The variable that says what time it is, for a template that asks."""
OUR_OWN = ("messages", "add_generation_prompt")


class ChatSource(NamedTuple):
    spec: Spec
    program: Program
    variables: dict[str, Any]
    """The user's, and the date if it matters. With these, a later run gives the same."""


def with_template(found: Found, path: str) -> Found:
    """The template is kept with the vocabulary, so the core does not need its file again."""
    about = replace(About.among(found.files), chat_template=read_template(Path(path)))
    if about.chat_template.replace("\r\n", "\n").endswith("\n\n"):
        log.warning(
            "%s ends in a blank line. As in transformers, that may be in each prompt.", path
        )
    return found._replace(files=found.files | about.as_files())


def chat_source(spec: Spec, reference: Reference, about: About, settings: Settings) -> ChatSource:
    source = about.chat_template or reference.chat_template
    if not source:
        raise TokrtlError("this source has no chat template: give one with --chat-template FILE")
    given = _checked(settings.get("chat_var", {}))
    texts = {token.id: token.text for token in spec.added_tokens}
    ids = {role: reference.id_of(role) for role in ("bos", "eos", "pad")}
    tokens = {f"{role}_token": texts[id_] for role, id_ in ids.items() if id_ in texts}
    tokens = about.tokens or tokens
    now = given.get(NOW, date.today().isoformat())
    program = Program(source, tokens | given, now)

    ends = (id_ for id_, text in texts.items() if text == tokens.get("eos_token"))
    own = {*about.stop_ids, *reference.stop_ids, *ends}
    stop_ids = spec.stop_ids or sorted(id_ for id_ in own if 0 <= id_ <= reference.highest_id())
    if len(stop_ids) >= MAX_STOP_IDS and not spec.stop_ids:
        raise UnsupportedError(f"without --stop, a model with {MAX_STOP_IDS} stop ids or more")
    spec, is_dated = with_chat(spec, program, stop_ids, adds_stop=not spec.stop_ids)
    if is_dated and NOW not in given:
        log.warning("The template writes the date. It stays %s; --chat-var now=DATE sets it.", now)
        given |= {NOW: now}
    return ChatSource(spec, program, given)


def _checked(variables: dict[str, Any]) -> dict[str, Any]:
    try:
        plain = dict(json.loads(json.dumps(variables, sort_keys=True)))
    except (TypeError, ValueError):
        raise TokrtlError("the values of chat_var must be such as JSON can hold") from None
    for name in filter(plain.__contains__, OUR_OWN):
        raise TokrtlError(f"--chat-var cannot set {name}: the core does")
    try:
        datetime.fromisoformat(plain.get(NOW, "2000-01-01"))
    except (TypeError, ValueError):
        raise TokrtlError(f"--chat-var {NOW} takes a date or a time such as 2026-07-26") from None
    return plain
