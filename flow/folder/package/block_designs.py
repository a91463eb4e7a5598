"""The core as a block of other people's systems: IP-XACT for Vivado, Quartus's .qip, and LiteX."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...constraints.targets import find_target
from ...hdl.export.top import ultra_ram
from ...hdl.shell.ports import Port, channels_of, ports_of, top_ports
from ...hdl.tops import TopModule
from ..manifest import verilog_among
from . import package_templates
from .pins import pin_files

CLOCKS = (Port("aclk", True, 1, "aclk"), Port("aresetn", True, 1, "aresetn"))
FLASH_PADS = {"flash_cs_n": "cs_n", "flash_sck": "clk", "flash_mosi": "mosi", "flash_miso": "miso"}


class Bus(NamedTuple):
    """As Xilinx defines it."""

    name: str
    library: str
    kind: str
    is_master: bool
    ports: dict[str, str]
    """The port for each of the bus's own names."""
    parameters: dict[str, str]


def block_files(
    name: str, top: str, modules: Sequence[TopModule], written: Sequence[str]
) -> dict[str, str]:
    """For the module `top`, which has all that the folder has."""
    build, signature = modules[0].build, top_ports(*modules)
    ports = ports_of(signature)
    verilog = verilog_among(written, name)
    files = {"verilog": verilog, "tables": [file for file in written if file.endswith(".mem")]}
    members = list(dict.fromkeys(channel.bus for channel in channels_of(signature)))
    streams = {bus: _endpoint_of(bus) for bus in members if "axis" in bus}
    signals = {
        port.name: f"flash.{FLASH_PADS[port.name]}" for port in ports if port.name in FLASH_PADS
    }
    signals["tables_ready"] = "self.tables_ready"
    layouts = {}
    for bus, endpoint in streams.items():
        fields = {port.name.removeprefix(f"{bus}_t"): port for port in _ports_of(bus, ports)}
        signals |= {port.name: f"self.{endpoint}.{field}" for field, port in fields.items()}
        payload = (field for field in fields if field not in ("valid", "ready", "last"))
        layouts[bus] = [(field, fields[field].width) for field in payload]
    for channel in (one for one in channels_of(signature) if one.bus not in streams):
        fields = channel.fields | {"valid": channel.valid, "ready": channel.ready}
        signals |= {
            port.name: f"self.{channel.bus}.{channel.name}.{f}" for f, port in fields.items()
        }

    render = package_templates.render
    buses = list(_buses(members, ports))
    large_ram = f"{name}_large_ram.v"
    in_uram = {}
    if large_ram in verilog and (not build.target or find_target(build.target).urams):
        # Nothing defines a macro for a packaged IP. The suffix keeps this file out of `*.v`.
        in_uram[f"{name}_ultra_ram.sv"] = ultra_ram(name, pauses=build.pauses)
    return {
        **pin_files(name, build),
        **in_uram,
        "component.xml": render(
            "component.xml",
            top=top,
            build=build,
            buses=buses,
            ports=[*CLOCKS, *ports],
            verilog=[*(file for file in verilog if not (in_uram and file == large_ram)), *in_uram],
            tables=files["tables"],
        ),
        f"{name}.qip": render("quartus.qip", **files),
        f"{name}_litex.py": render(
            "litex.py",
            name=name,
            top=top,
            build=build,
            ports=ports,
            streams=streams,
            layouts=layouts,
            signals=signals,
        ),
    }


def _ports_of(bus: str, ports: Sequence[Port]) -> list[Port]:
    """A stream's tag is a port of its own in the signature."""
    return [port for port in ports if port.member == bus or port.name == f"{bus}_tid"]


def _endpoint_of(bus: str) -> str:
    """LiteX's name for a stream."""
    names = {"s_axis_image": "image_sink", "s_axis": "sink", "m_axis": "source"}
    return next(bus.replace(ours, theirs) for ours, theirs in names.items() if bus.endswith(ours))


def _buses(members: Sequence[str], ports: Sequence[Port]) -> Iterator[Bus]:
    for bus in members:
        names = {p.name.removeprefix(f"{bus}_").upper(): p.name for p in _ports_of(bus, ports)}
        parameters = {"PROTOCOL": "AXI4LITE"} if bus.endswith("axil") else {}
        if bus == "m_axi":
            parameters = {"PROTOCOL": "AXI4", "READ_WRITE_MODE": "READ_ONLY"}
        kind = "axis" if "axis" in bus else "aximm"
        yield Bus(bus, "interface", kind, "m_axi" in bus, names, parameters)
    clocked = {"ASSOCIATED_BUSIF": ":".join(members), "ASSOCIATED_RESET": "aresetn"}
    yield Bus("aclk", "signal", "clock", False, {"CLK": "aclk"}, clocked)
    yield Bus("aresetn", "signal", "reset", False, {"RST": "aresetn"}, {"POLARITY": "ACTIVE_LOW"})
