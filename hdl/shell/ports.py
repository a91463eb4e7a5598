"""The ports of a top module. The module, its benches and its datasheet are written from here.

A bus is a signature of channels, and a channel is a stream. Each field of its payload is a port,
named after the bus, the channel and the field: `m_axi_araddr` is `addr` in `ar` of `m_axi`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from amaranth import Module, Shape
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Member, Out, Signature

from ..config import Build
from ..tops import TopModule

ADDRESS_BITS = 8
"""Of the registers."""
EPOCH_BITS = 4
"""Of the id of a read."""


def _channel(**fields: int) -> stream.Signature:
    return stream.Signature(data.StructLayout(fields))


def _axi_stream(**fields: int) -> Signature:
    return Signature({"t": Out(_channel(**fields))})


def axi_reads(width: int) -> Signature:
    return Signature(
        {
            "ar": Out(_channel(id=EPOCH_BITS, addr=64, len=8, size=3, burst=2, cache=4, prot=3)),
            "r": In(_channel(id=EPOCH_BITS, data=width, resp=2, last=1)),
        }
    )


FLASH_PINS = {
    "flash_cs_n": Out(1, init=1),
    "flash_sck": Out(1),
    "flash_mosi": Out(1),
    "flash_miso": In(1),
}

AXI_LITE = Signature(
    {
        "aw": Out(_channel(addr=ADDRESS_BITS)),
        "w": Out(_channel(data=32, strb=4)),
        "b": In(_channel(resp=2)),
        "ar": Out(_channel(addr=ADDRESS_BITS)),
        "r": In(_channel(data=32, resp=2)),
    }
)


def table_ports(build: Build) -> dict[str, Member]:
    """Top modules that are held in one share these."""
    members: dict[str, Member] = {}
    if build.uses_axi:
        members["s_axis_image"] = In(_axi_stream(data=64))
        members["m_axi"] = Out(axi_reads(build.memory_width))
    elif build.loads:
        members["s_axis_image"] = In(_axi_stream(data=32, last=1))
    elif build.uses_flash:
        members |= FLASH_PINS
    return members | {"tables_ready": Out(1)} if build.has_image else members


def own_ports(build: Build, prefix: str = "") -> dict[str, Member]:
    """Those that options bring to each top module, for itself."""
    members: dict[str, Member] = {}
    if build.tag_bits:
        members |= {"s_axis_tid": In(build.tag_bits), "m_axis_tid": Out(build.tag_bits)}
    if build.registers:
        members["s_axil"] = In(AXI_LITE)
    return {prefix + name: member for name, member in members.items()}


def by_prefix(modules: Sequence[TopModule]) -> dict[str, TopModule]:
    """Those that one Verilog module holds, by their ports' prefixes. The first has none."""
    first, *others = modules
    return {"": first, **{module.prefix: module for module in others}}


def added_ports(build: Build, prefixes: Iterable[str] = ()) -> Signature:
    """All that options bring, to a module that holds one top module, or one for each prefix."""
    tags = {name: member for name, member in own_ports(build).items() if member.is_port}
    members = tags | table_ports(build)
    for prefix in ("", *prefixes):
        members |= own_ports(build, prefix)
    return Signature(members)


def pass_pins(
    m: Module, pins: Mapping[str, Member], *, inner: wiring.Component, outer: wiring.Component
) -> None:
    """Joins the plain ports `pins` of a component to those of the one around it."""
    for name, pin in pins.items():
        own, other = getattr(inner, name), getattr(outer, name)
        m.d.comb += other.eq(own) if pin.flow == Out else own.eq(other)


def top_ports(*modules: TopModule) -> Signature:
    """Of the Verilog module that holds `modules`: all but the clock and the reset."""
    held = by_prefix(modules)
    buses: dict[str, Member] = {}
    for prefix, module in held.items():
        i = dict(module.i.beat_in.members, keep=module.i.bytes)
        o = dict(module.o.beat_out.members, keep=module.o.bytes)
        buses |= {f"{prefix}s_axis": In(_axi_stream(**i)), f"{prefix}m_axis": Out(_axi_stream(**o))}
    return Signature({**buses, **added_ports(modules[0].build, held).members})


class Port(NamedTuple):
    """As Verilog has it. `member` is the bus that it belongs to, or its own name."""

    name: str
    is_input: bool
    width: int
    member: str


class Channel(NamedTuple):
    bus: str
    name: str
    fields: dict[str, Port]
    """From the low bits of the payload up."""
    valid: Port
    ready: Port


def channels_of(signature: Signature) -> Iterator[Channel]:
    buses = {name: member for name, member in signature.members.items() if member.is_signature}
    for bus, member in buses.items():
        for name, channel in member.signature.members.items():
            payload, prefix = channel.signature.members["payload"], f"{bus}_{name}"
            is_input = payload.flow == In
            yield Channel(
                bus,
                name,
                {n: Port(prefix + n, is_input, field.width, bus) for n, field in payload.shape},
                valid=Port(f"{prefix}valid", is_input, 1, bus),
                ready=Port(f"{prefix}ready", not is_input, 1, bus),
            )


def plain_ports_of(signature: Signature) -> Iterator[Port]:
    """Those that belong to no channel."""
    for name, member in signature.members.items():
        if member.is_port:
            yield Port(name, member.flow == In, Shape.cast(member.shape).width, name)


def ports_of(signature: Signature) -> list[Port]:
    """In the order of the module's header, on which users' instances may rely."""
    ports = list(plain_ports_of(signature))
    for channel in channels_of(signature):
        trailing = ("last", "user") if channel.name == "t" else ()
        ports += [port for name, port in channel.fields.items() if name not in trailing]
        ports += [channel.valid, channel.ready]
        ports += [port for name, port in channel.fields.items() if name in trailing]
    members = list(signature.members)
    return sorted(ports, key=lambda port: members.index(port.member))
