"""`VerilogCore`: a generated folder as a part of an Amaranth design."""

from typing import Any

from amaranth import ClockSignal, Instance, Module, ResetSignal
from amaranth.lib import wiring

from ..hdl.shell.ports import channels_of, plain_ports_of, top_ports
from ..paths import PathLike, read_file
from .manifest import Folder


class VerilogCore(wiring.Component):
    """The top module in a generated folder, with whatever options it has.

    It runs in the `sync` domain, and adds its Verilog and .mem files to the platform's build.
    Amaranth's own simulator cannot run it.

    Parameters
        directory: a folder from `tokrtl.generate`.
        decoder: the module `NAME_decoder`, where the folder has both.

    Members
        The module's buses, each with a stream for every channel. So `s_axis_tdata` is
        `s_axis.t.payload.data`, and `m_axi_arvalid` is `m_axi.ar.valid`. The ports `s_axis_tid`,
        `m_axis_tid` and `tables_ready` keep their names.
    """

    def __init__(self, directory: PathLike, *, decoder: bool = False) -> None:
        self._folder = folder = Folder.open(directory)
        module = folder.module("decoder" if decoder else None)
        self._top = folder.name + module.suffix
        super().__init__(top_ports(module))

    def elaborate(self, platform: Any) -> Module:
        values = {port: getattr(self, port.name) for port in plain_ports_of(self.signature)}
        for channel in channels_of(self.signature):
            stream = getattr(getattr(self, channel.bus), channel.name)
            values |= {channel.valid: stream.valid, channel.ready: stream.ready}
            values |= {port: stream.payload[field] for field, port in channel.fields.items()}

        folder, tables = self._folder, str(self._folder.path.absolute())
        if hasattr(platform, "add_file"):
            tables = "."
            for file in (*folder.verilog, *folder.files_ending(".mem")):
                platform.add_file(file, read_file(folder.path / file))
        m = Module()
        m.submodules.core = Instance(
            self._top,
            ("p", "MEM_DIR", tables),
            ("i", "aclk", ClockSignal()),
            ("i", "aresetn", ~ResetSignal(allow_reset_less=True)),
            *(("i" if port.is_input else "o", port.name, value) for port, value in values.items()),
        )
        return m
