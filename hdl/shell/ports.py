"""The ports of a top module. The module, its benches and its datasheet are written from here."""

from typing import NamedTuple

from .options import Build

ADDRESS_BITS = 8
"""Of the registers."""
EPOCH_BITS = 4
"""Of the id of a read."""


class Port(NamedTuple):
    name: str
    is_input: bool
    width: int


def _bus(prefix: str, inputs: str, **widths: int) -> list[Port]:
    return [Port(f"{prefix}_{name}", name in inputs.split(), w) for name, w in widths.items()]


def stream_ports(in_bytes: int, out_bytes: int) -> list[Port]:
    def signals(size: int, user: int) -> dict[str, int]:
        return dict(tdata=8 * size, tkeep=size, tvalid=1, tready=1, tlast=1, tuser=user)  # noqa: C408

    return [
        *_bus("s_axis", "tdata tkeep tvalid tlast tuser", **signals(in_bytes, 8)),
        *_bus("m_axis", "tready", **signals(out_bytes, 16)),
    ]


def added_ports(build: Build) -> list[Port]:
    """Those that options bring."""
    ports = []
    if build.tag_bits:
        ports += _bus("s_axis", "tid", tid=build.tag_bits) + _bus("m_axis", "", tid=build.tag_bits)
    if build.uses_axi:
        ports += _bus("s_axis_image", "tdata tvalid", tdata=64, tvalid=1, tready=1)
        ports += _bus(
            "m_axi", "", arid=EPOCH_BITS, araddr=64, arlen=8, arsize=3, arburst=2, arcache=4
        )
        ports += _bus("m_axi", "arready", arprot=3, arvalid=1, arready=1)
        answer = {"rid": EPOCH_BITS, "rdata": 64, "rresp": 2, "rlast": 1, "rvalid": 1}
        ports += _bus("m_axi", " ".join(answer), **answer, rready=1)
    elif build.loads:
        ports += _bus("s_axis_image", "tdata tvalid tlast", tdata=32, tvalid=1, tready=1, tlast=1)
    if build.loads:
        ports.append(Port("tables_ready", False, 1))
    if build.registers:
        ports += _bus("s_axil", "awaddr awvalid", awaddr=ADDRESS_BITS, awvalid=1, awready=1)
        ports += _bus("s_axil", "wdata wstrb wvalid", wdata=32, wstrb=4, wvalid=1, wready=1)
        ports += _bus("s_axil", "bready", bresp=2, bvalid=1, bready=1)
        ports += _bus("s_axil", "araddr arvalid", araddr=ADDRESS_BITS, arvalid=1, arready=1)
        ports += _bus("s_axil", "rready", rdata=32, rresp=2, rvalid=1, rready=1)
    return ports


def span(width: int) -> str:
    """What goes before a signal's name in its declaration."""
    return f"[{width - 1}:0] " * (width > 1)
