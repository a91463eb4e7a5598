"""The options of `generate`: choices about the tokenizer and the core, and limits on text."""

from typing import Any, cast, get_origin, get_type_hints

from .golden.settings import Settings
from .hdl.limits import Limits
from .hdl.shell.options import Build, BuildOptions


class Options(Settings, Limits, BuildOptions, total=False):
    decoder: bool
    decoder_only: bool


def has_encoder(options: Options) -> bool:
    return not options.get("decoder_only")


def has_decoder(options: Options) -> bool:
    return options.get("decoder", False) or options.get("decoder_only", False)


def build_of(options: Options) -> Build:
    given = {name: value for name, value in options.items() if name in BuildOptions.__annotations__}
    return Build(**cast(BuildOptions, given))


def are_options(given: dict[str, Any]) -> bool:
    """Whether each is an option, and of its type."""
    hints = get_type_hints(Options).items()
    kinds = {name: {None: hint, dict: dict}.get(get_origin(hint), str) for name, hint in hints}
    return all(type(value) is kinds.get(name) for name, value in given.items())


def separate(options: Options) -> tuple[Settings, Limits]:
    for name, value in options.items():
        if not are_options({name: value}):
            raise TypeError(f"{name}={value!r} is not an option, or is of the wrong type")
    settings, limits = (
        {name: value for name, value in options.items() if name in kind.__annotations__}
        for kind in (Settings, Limits)
    )
    return cast(Settings, settings), cast(Limits, limits)
