"""A flag for each of the core's options, made from its declaration."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import wraps
from typing import Annotated, Any

import typer

from ..golden.errors import TokrtlError
from ..golden.options import Option, flag_of, needed_by, one_of, with_value
from ..golden.settings import SETTINGS
from ..hdl.config import ALL_OPTIONS

Command = Callable[..., None]


def metavar_of(option: Option) -> str:
    return "|".join(map(str, option.choices)) or option.metavar


def spelling_of(option: Option) -> list[str]:
    """The flag, and for a switch its opposite."""
    if option.kind is not bool:
        return [option.flag]
    return [option.flag, option.opposite or flag_of(f"no_{option.name}")]


def rules_of(option: Option) -> list[str]:
    """What it may be, and what it goes with, as phrases."""
    rules = []
    if option.most is not None:
        rules.append(f"{option.least:,} to {option.most:,}")
    if option.only_for:
        rules.append(f"only for {one_of(option.only_for)}")
    if option.refines:
        rules.append(f"needs {needed_by(option, ALL_OPTIONS)}")
    if option.not_with:
        rules.append(f"not with {_any_of(option.not_with)}")
    for choice, others in option.choice_not_with.items():
        rules.append(f"{choice} not with {_any_of(others)}")
    return rules


def _any_of(values: Mapping[str, tuple[Any, ...]]) -> str:
    return one_of([with_value(name, value) for name in values for value in values[name]])


def _address(text: str | int) -> int:
    return int(str(text), 0)


def _parameter(option: Option) -> inspect.Parameter:
    default = [f"default {option.default}"] if option.default else []
    sentences = (text[0].upper() + text[1:] for text in (option.help, *rules_of(option), *default))
    flag = typer.Option(
        "/".join(spelling_of(option)),
        metavar=None if option.kind is bool else metavar_of(option),
        help=". ".join(sentences) + ".",
        parser=_address if option.metavar == "ADDRESS" else None,
    )
    repeated: dict[type, Any] = {dict: list[str], list: list[int]}
    kind: Any = repeated.get(option.kind, option.kind)
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, flag],
    )


def _value_of(option: Option, given: Any) -> Any:
    """An option that is a dict is given once for each entry."""
    if option.kind is not dict:
        return given
    entries = {}
    form = r"(?s)(\w+)=(.*)" if option.name == "chat_var" else r"(?s)(.+)=([0-9]{1,10})"
    for entry in given:
        if not (match := re.fullmatch(form, entry)):
            raise TokrtlError(f"{option.flag} takes {option.metavar}, not {entry!r}")
        entries[match[1]] = _from_json(match[2]) if option.name == "chat_var" else int(match[2])
    return entries


def _from_json(text: str) -> Any:
    """Python's words for JSON's count too. What is no JSON stays text."""
    with suppress(ValueError, RecursionError):
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    return text


def as_typed(values: Mapping[str, Any]) -> list[str]:
    """The words of a command line that give options these values."""
    words = []
    for name, value in values.items():
        option = ALL_OPTIONS[name]
        if option.kind is bool:
            words.append(spelling_of(option)[0 if value else 1])
        elif option.kind is dict:
            for key, entry in value.items():
                words += [option.flag, f"{key}={json.dumps(entry)}"]
        else:
            for entry in value if option.kind is list else [value]:
                words += [option.flag, str(entry)]
    return words


def with_vocabulary_options(command: Command) -> Command:
    return with_flags(command, [option for option in SETTINGS.values() if option.of_vocabulary])


def with_core_options(command: Command) -> Command:
    return with_flags(command, list(ALL_OPTIONS.values()))


def with_flags(command: Command, options: list[Option]) -> Command:
    """Gives `command` the flags in place of its `**options`, which gets those that were used."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        for option in options:
            if (given := arguments.pop(option.name)) is not None:
                arguments[option.name] = _value_of(option, given)
        command(**arguments)

    *own, _ = inspect.signature(command).parameters.values()
    parameters = [*own, *map(_parameter, options)]
    run.__dict__["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
