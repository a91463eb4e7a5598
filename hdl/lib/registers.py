"""Registers that are placed beside their loads."""

from typing import Any

from amaranth import ClockDomain, ClockSignal, DomainRenamer, Instance, Module, Signal, Value

from .links import linked
from .platform import Platform, in_lane


def own_register(m: Module, platform: Any, value: Any, *, name: str) -> Any:
    """`value` one clock later, in a register that synthesis will not merge with its equals.

    Each of several far-apart loads can then have its own, placed beside it.
    """
    copy = Signal(value.shape(), name=name, reset_less=True)
    if isinstance(platform, Platform):
        bits = Value.cast(copy)
        m.submodules[f"{name}_register"] = Instance(
            f"{platform.name}_register",
            p_WIDTH=len(bits),
            i_clk=ClockSignal(),
            i_d=Value.cast(value),
            o_q=bits,
            **platform.enable_port,
        )
    else:
        m.d.sync += copy.eq(value)
    return copy


def with_own_reset(m: Module, platform: Any, part: Any, name: str) -> Any:
    """`part`; in a lane, with a copy of the lane's reset register, to be placed beside it."""
    if not in_lane(platform):
        return part
    return reset_after(m, platform, part, name, linked(m, platform.reset_next))


def reset_after(m: Module, platform: Any, part: Any, name: str, early: Any) -> Any:
    """`part`, which is reset a clock after `early`."""
    m.domains += (domain := ClockDomain(name, local=True))
    reset = own_register(m, platform, early, name=f"{name}_reset")
    m.d.comb += [domain.clk.eq(ClockSignal()), domain.rst.eq(reset)]
    return DomainRenamer(name)(part)
