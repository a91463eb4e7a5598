"""What the Verilog says of each module: its component's docstring, payloads, states and source."""

import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator
from enum import EnumType
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import amaranth
from amaranth import Module
from amaranth.hdl import Fragment, ShapeLike
from amaranth.hdl._ir import Design
from amaranth.lib import data, wiring

PACKAGE_FOLDERS = {
    "hdl": Path(__file__).parents[1],
    "amaranth": Path(amaranth.__file__).parent,
}
SOURCE = re.compile(r'attribute \\src "(.*):(\d+)"')


class Legend(NamedTuple):
    header: str
    """A comment, for before the module."""
    states: dict[str, list[str]]
    """For the register of each state machine, the names of its values."""


@cache
def relative_source(path: str) -> str:
    """The path of a source file, the same on every machine."""
    for name, folder in PACKAGE_FOLDERS.items():
        if Path(path).is_relative_to(folder):
            return f"{name}/{Path(path).relative_to(folder).as_posix()}"
    return Path(path).name


def with_relative_sources(rtlil: str) -> str:
    def relative(found: re.Match[str]) -> str:
        path = found[1].replace("\\\\", "\\")
        return f'attribute \\src "{relative_source(path)}:{found[2]}"'

    return SOURCE.sub(relative, rtlil)


def component_of(fragment: Fragment) -> wiring.Component | None:
    """The component that `fragment` was elaborated from, or None."""
    origins = fragment.origins or ()
    return next((origin for origin in origins if isinstance(origin, wiring.Component)), None)


def legends_of(design: Design) -> dict[str, Legend]:
    """For each module of a prepared design, by the name that Amaranth gives it."""
    legends = {}
    for fragment, info in design.fragments.items():
        modules = (origin for origin in fragment.origins or () if isinstance(origin, Module))
        machines = (machine for module in modules for machine in module._generated.values())
        states = {
            machine.state.name: [machine.decoding[n] for n in sorted(machine.decoding)]
            for machine in machines
        }
        lines = list(_describe(component_of(fragment)))
        for register, names in states.items():
            lines += ["", f"States, in {register}", *(f"    {n}: {s}" for n, s in enumerate(names))]
        # The bar keeps a tool from taking a line that starts with "synthesis" for a directive.
        header = "".join(f"// | {line}".rstrip() + "\n" for line in lines)
        legends[".".join(info.name)] = Legend(header, states)
    return legends


def _describe(component: wiring.Component | None) -> Iterator[str]:
    if component is None:
        return
    kind = type(component)
    yield f"{kind.__name__}, in {relative_source(inspect.getfile(kind))}"
    yield from inspect.cleandoc(kind.__doc__ or "").splitlines()

    ports_by_layout: dict[tuple[str, ...], list[str]] = {}
    for path, member, _ in component.signature.flatten(component):
        if isinstance(member.shape, data.StructLayout):
            port = "__".join(map(str, path))
            ports_by_layout.setdefault(tuple(_fields(member.shape)), []).append(port)
    for fields, ports in ports_by_layout.items():
        yield ""
        yield from textwrap.wrap(f"Bits of {', '.join(ports)}", 96)
        yield from fields


def _fields(layout: data.StructLayout, offset: int = 0, prefix: str = "") -> Iterator[str]:
    for name, field in layout:
        low = offset + field.offset
        if isinstance(field.shape, data.StructLayout):
            yield from _fields(field.shape, low, f"{prefix}{name}.")
        elif field.width:
            bits = f"{low + field.width - 1}:{low}" if field.width > 1 else str(low)
            yield f"    {bits:>7}  {prefix}{name}{_values(field.shape)}"


def _values(shape: ShapeLike) -> str:
    if not isinstance(shape, EnumType):
        return ""
    members: Iterable[Any] = shape
    return ": " + ", ".join(f"{member.value} {member.name}" for member in members)
