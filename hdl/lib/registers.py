"""Registers that are placed beside their loads."""

from amaranth import (
    ClockDomain,
    ClockSignal,
    DomainRenamer,
    Elaboratable,
    Instance,
    Module,
    Signal,
    Value,
)
from amaranth.hdl import ValueLike

from .links import linked
from .platform import Platform


def own_register(m: Module, platform: object, value: ValueLike, *, name: str) -> Signal:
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


def with_own_reset(m: Module, platform: object, part: Elaboratable, name: str) -> Elaboratable:
    """`part`; in a lane, with a copy of the lane's reset register, to be placed beside it."""
    if not (isinstance(platform, Platform) and platform.in_lane):
        return part
    return reset_after(m, platform, part, name, linked(m, platform.reset_next))


def reset_after(
    m: Module, platform: object, part: Elaboratable, name: str, early: Value
) -> Elaboratable:
    """`part`, which is reset a clock after `early`."""
    m.domains += (domain := ClockDomain(name, local=True))
    reset = own_register(m, platform, early, name=f"{name}_reset")
    m.d.comb += [domain.clk.eq(ClockSignal()), domain.rst.eq(reset)]
    return DomainRenamer(name)(part)
