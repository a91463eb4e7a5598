"""The ports of a top module. The module, its benches and its datasheet are written from here.

A bus is a signature of channels, and a channel is a stream. Each field of its payload is a port,
named after the bus, the channel and the field: `m_axi_araddr` is `addr` in `ar` of `m_axi`.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from amaranth import Shape
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out, Signature

from ..config import Build
from ..items import out_user

ADDRESS_BITS = 8
"""Of the registers."""
EPOCH_BITS = 4
"""Of the id of a read."""


def _channel(**fields: int) -> stream.Signature:
    return stream.Signature(data.StructLayout(fields))


def _axi_stream(**fields: int) -> Signature:
    return Signature({"t": Out(_channel(**fields))})


AXI_READS = Signature(
    {
        "ar": Out(_channel(id=EPOCH_BITS, addr=64, len=8, size=3, burst=2, cache=4, prot=3)),
        "r": In(_channel(id=EPOCH_BITS, data=64, resp=2, last=1)),
    }
)
AXI_LITE = Signature(
    {
        "aw": Out(_channel(addr=ADDRESS_BITS)),
        "w": Out(_channel(data=32, strb=4)),
        "b": In(_channel(resp=2)),
        "ar": Out(_channel(addr=ADDRESS_BITS)),
        "r": In(_channel(data=32, resp=2)),
    }
)


def added_ports(build: Build) -> Signature:
    """Those that options bring."""
    members: dict[str, Any] = {}
    if build.tag_bits:
        members |= {"s_axis_tid": In(build.tag_bits), "m_axis_tid": Out(build.tag_bits)}
    if build.uses_axi:
        members |= {"s_axis_image": In(_axi_stream(data=64)), "m_axi": Out(AXI_READS)}
    elif build.loads:
        members |= {"s_axis_image": In(_axi_stream(data=32, last=1))}
    if build.loads:
        members |= {"tables_ready": Out(1)}
    if build.registers:
        members |= {"s_axil": In(AXI_LITE)}
    return Signature(members)


def top_ports(build: Build, *, decodes: bool) -> Signature:
    """All but the clock and the reset."""
    size_in, size_out = build.buses(decodes=decodes)
    i = _axi_stream(data=8 * size_in, keep=size_in, last=1, user=8)
    user = out_user(offsets=build.offsets and not decodes)
    o = _axi_stream(data=8 * size_out, keep=size_out, last=1, user=user.size)
    return Signature({"s_axis": In(i), "m_axis": Out(o), **added_ports(build).members})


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
