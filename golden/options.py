"""How an option is declared. Flags, checks and the table in the docs all follow from that.

An option is a key of a `TypedDict`, annotated with its type and an `Option`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args, get_origin, get_type_hints

from .errors import TokrtlError


@dataclass(frozen=True)
class Option:
    help: str
    """A phrase with no capital and no full stop."""
    default: Any = None
    """None if the source decides, or if nothing happens without the option."""
    metavar: str = "N"
    opposite: str = ""
    """The flag that turns a switch off, if that is not `--no-` and its name."""
    least: int = 0
    most: int | None = None
    refines: str = ""
    """The option without which it means nothing."""
    or_refines: str = ""
    """Another that will do in its place."""
    needs: tuple[str, ...] = ()
    """The choices of that option with which it means something, if not all do."""
    not_with: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    """Values of other options that it cannot go with."""
    choice_not_with: Mapping[str, Mapping[str, tuple[Any, ...]]] = field(default_factory=dict)
    """The same, for single choices of this option."""
    only_for: tuple[str, ...] = ()
    """The kinds of source that take it, if not all do."""
    of_vocabulary: bool = False
    """It may differ between the vocabularies that one core loads."""

    # `declared` fills these in.
    name: str = ""
    kind: type = object
    choices: tuple[Any, ...] = ()

    @property
    def flag(self) -> str:
        return flag_of(self.name)

    @property
    def mains(self) -> list[str]:
        """The options that it refines."""
        return [name for name in (self.refines, self.or_refines) if name]

    def is_off(self, value: Any) -> bool:
        return not value or value == self.default

    def applies_with(self, main: "Option", value: Any) -> bool:
        """Whether it means something where an option that it refines has `value`."""
        return value in self.needs if self.needs else not main.is_off(value)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def one_of(choices: Sequence[Any]) -> str:
    """As in "a, b or c"."""
    words = list(map(str, choices))
    return " or ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def declared(options: type) -> dict[str, Option]:
    """The options of a `TypedDict`, by name."""
    found = {}
    for name, hint in get_type_hints(options, include_extras=True).items():
        kind, option = get_args(hint)
        if get_origin(kind) is Literal:
            choices = get_args(kind)
            found[name] = replace(option, name=name, kind=type(choices[0]), choices=choices)
        else:
            found[name] = replace(option, name=name, kind=get_origin(kind) or kind)
    return found


def are_among(options: Mapping[str, Option], given: Mapping[str, Any]) -> bool:
    """Whether each that is `given` is one of `options`, and of its type."""
    return all(name in options and type(v) is options[name].kind for name, v in given.items())


def check_types(options: Mapping[str, Option], given: Mapping[str, Any]) -> None:
    for name, value in given.items():
        if not are_among(options, {name: value}):
            raise TypeError(f"{name}={value!r} is not an option, or is of the wrong type")


def checked(options: Mapping[str, Option], given: Mapping[str, Any]) -> dict[str, Any]:
    """The value of each of `options`: as `given`, or its default."""
    check_types(options, given)
    for name, value in given.items():
        _check_value(options[name], value)
    values = {name: given.get(name, option.default) for name, option in options.items()}
    for name, value in given.items():
        if value != options[name].default:
            _check_company(options[name], options, values)
    return values


def _check_value(option: Option, value: Any) -> None:
    if option.choices and value not in option.choices:
        raise TokrtlError(f"{option.flag} must be {one_of(option.choices)}, not {value!r}")
    if option.most is not None and not option.least <= value <= option.most:
        raise TokrtlError(f"{option.flag} must be {option.least:,} to {option.most:,}, not {value}")


def _check_company(option: Option, options: Mapping[str, Option], values: dict[str, Any]) -> None:
    for name, refused in option.not_with.items():
        if values[name] in refused:
            raise TokrtlError(f"{option.flag} cannot go with {with_value(name, values[name])}")
    own = values[option.name]
    for name, refused in (option.choice_not_with.get(own, {}) if option.choices else {}).items():
        if values[name] in refused:
            mine = with_value(option.name, own)
            raise TokrtlError(f"{mine} cannot go with {with_value(name, values[name])}")
    # Where the source decides, `apply_settings` makes this check.
    mains = [options[name] for name in option.mains if name in options]
    if mains and not any(
        main.default is None or option.applies_with(main, values[main.name]) for main in mains
    ):
        raise TokrtlError(f"{option.flag} has no effect alone: add {needed_by(option, options)}")


def with_value(name: str, value: Any) -> str:
    """As it is typed."""
    return flag_of(name) if value is True else f"{flag_of(name)} {value}"


def needed_by(option: Option, options: Mapping[str, Option]) -> str:
    """What to type so that it means something."""
    return one_of([_turned_on(options[name], option.needs) for name in option.mains])


def _turned_on(option: Option, choices: Sequence[str] = ()) -> str:
    others = choices or [choice for choice in option.choices if choice != option.default]
    return with_value(option.name, one_of(others)) if others else option.flag
