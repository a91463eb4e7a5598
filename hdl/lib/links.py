"""Verilog modules, and the ports that they have beside their streams.

A part deep inside a stage may need a signal from outside it, such as a word from external memory.
Such a port is a *link*. The part declares it by a submodule, `Links`, which makes no logic.
The top module joins all links that have one name.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from amaranth import Elaboratable, EnableInserter, Instance, Module, Signal, Value
from amaranth.hdl import Fragment, ShapeLike, ValueLike
from amaranth.lib import wiring

from .platform import Platform

Part = TypeVar("Part")


class Links(Elaboratable):
    """Makes `signals` ports of the Verilog module that this is in, however deep."""

    def __init__(self, *signals: ValueLike) -> None:
        self.signals = [Value.cast(signal) for signal in signals]

    def elaborate(self, platform: object) -> Fragment:
        return Fragment()


def new_link(name: str, shape: ShapeLike) -> Signal:
    """A signal for `Links`."""
    return Signal(shape, name=f"link_{name}")


def linked(m: Module, signal: Signal) -> Signal:
    """`signal`, which is now a port of the Verilog module that `m` is in."""
    m.submodules += Links(signal)
    return signal


class Borrowed(Links):
    """A lane's links to parts that all lanes share. `make` gives those for so many lanes."""

    def __init__(
        self, make: Callable[[int], wiring.Component], out: ShapeLike, back: ShapeLike
    ) -> None:
        self.make, self.out, self.back = make, new_link("out", out), new_link("back", back)
        super().__init__(self.out, self.back)


def fragments_in(top: Fragment) -> Iterator[Fragment]:
    yield top
    for child, *_ in top.subfragments:
        yield from fragments_in(child)


@dataclass(frozen=True, eq=False)
class Elaborated:
    """A component as one Verilog module, ready to be converted."""

    name: str
    component: wiring.Component
    fragment: Fragment
    platform: Platform

    def parts(self, kind: type[Part]) -> list[Part]:
        """Its submodules of that class, at any depth."""
        origins = (one for part in fragments_in(self.fragment) for one in part.origins or ())
        return [origin for origin in origins if isinstance(origin, kind)]

    @cached_property
    def links(self) -> dict[str, Signal]:
        signals = [signal for part in self.parts(Links) for signal in part.signals]
        if self.platform.moving is not None:
            signals.insert(0, self.platform.moving)
        links = {signal.name: signal for signal in signals}
        assert all(links[signal.name] is signal for signal in signals), "two links have one name"
        return links

    @property
    def inner_modules(self) -> list["Elaborated"]:
        """The other Verilog modules that it holds, once for each instance."""
        return [copy.module for copy in self.parts(Copy)]


def elaborate(component: wiring.Component, name: str, platform: Platform) -> Elaborated:
    """`component` as the module `name`."""
    paused = component if platform.moving is None else EnableInserter(platform.moving)(component)
    return Elaborated(name, component, Fragment.get(paused, platform), platform)


class Copy(Elaboratable):
    """An instance of `module`, which is converted once for all of its copies."""

    def __init__(self, module: Elaborated, *ports: tuple[str, str, ValueLike]) -> None:
        self.module, self._ports = module, ports

    def elaborate(self, platform: object) -> Instance:
        return Instance(self.module.name, *self._ports)
