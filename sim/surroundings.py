"""What a Verilog bench puts around the ports that options add.

The bench has `clk`, `latency`, and a stream of `image_word`, `image_last`, `image_valid`
and `image_ready`. With external tables, a word is the offset of an image in memory.
"""

from importlib.resources import files

from ..hdl.export import fill_in
from ..hdl.shell.options import Build
from ..hdl.shell.ports import added_ports, span

BASE = 0x1234_5678_FFFF_FF80
"""An image here lies across a boundary of 4 GB."""

MEMORY = """\
    {module} #(.FILE({file}), .BEATS({beats}), .BASE(64'h{base:x})) memory (
        .clk(clk), .latency(latency), .arid(m_axi_arid), .rid(m_axi_rid),
        .araddr(m_axi_araddr), .arlen(m_axi_arlen), .arvalid(m_axi_arvalid),
        .arready(m_axi_arready), .rdata(m_axi_rdata), .rresp(m_axi_rresp), .rlast(m_axi_rlast),
        .rvalid(m_axi_rvalid), .rready(m_axi_rready)
    );
"""


def surroundings(build: Build, *, module: str, file: str, size: int, tag: str) -> dict[str, str]:
    """Fields for a bench. Memory is `size` bytes from the Verilog string `file`, in `module`."""
    ports = added_ports(build)
    sources = {
        "s_axis_tid": tag,
        "s_axis_image_tdata": f"64'h{BASE:x} + image_word" if build.uses_axi else "image_word",
        "s_axis_image_tlast": "image_last",
        "s_axis_image_tvalid": "image_valid",
    }
    text = ""
    for name, is_input, width in ports:
        is_driven = not is_input or name.startswith("m_axi_")
        text += (
            f"    wire {span(width)}{name}" + f" = {sources.get(name, 0)}" * (not is_driven) + ";\n"
        )
    text += f"    wire image_ready = {'s_axis_image_tready' if build.loads else 1};\n"
    memory = ""
    if build.uses_axi:
        text += MEMORY.format(module=module, file=file, beats=max(1, size // 8), base=BASE)
        memory = fill_in(files(__package__).joinpath("memory.v").read_text(), NAME=module)
    connections = "".join(f",\n        .{port.name}({port.name})" for port in ports)
    return {"SURROUNDINGS": text, "CONNECTIONS": connections, "MEMORY": memory}
