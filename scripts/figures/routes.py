"""Which cores are synthesized, and for which parts."""

from typing import NamedTuple

SEEDS = 3
"""A clock is published only as the median of so many seeds, or more."""


class Route(NamedTuple):
    core: str
    place: str = "ecp5-85f"
    """A target or a board."""
    has_clock: bool = False
    """Whether its clock is published. For its area alone, one seed is enough."""

    @property
    def name(self) -> str:
        return f"{self.core}@{self.place}"


ROUTES = {
    "headline": (
        Route("gpt2", has_clock=True),
        Route("t5-small.ecp5", has_clock=True),
        Route("bert-base-uncased", has_clock=True),
        Route("gpt2.steady", has_clock=True),
    ),
    "lanes": (
        Route("gpt2.4-lanes.cache", has_clock=True),
        Route("gpt2.steady.cache", has_clock=True),
    ),
    "area": (
        Route("gpt2.small"),
        Route("gpt2.decoder"),
        Route("gpt2.4-lanes"),
        Route("gpt2", "ulx3s"),
        Route("SmolLM2-135M-Instruct"),
        Route("smollm2.chat.any-target"),
        Route("clip"),
        Route("minilm.windows"),
    ),
    "boards": (
        Route("mistral.flash", "icebreaker"),
        Route("rwkv.flash", "ice40-up5k"),
        Route("llama-3.flash", "tang-primer-20k"),
        Route("SmolLM2.flash", "gw2a-18"),
        Route("SmolLM2.flash", "ecp5-25f"),
    ),
    "xilinx": (
        Route("mistral.flash", "xc7a35t"),
        Route("llama-3.load", "xck26"),
        Route("llama-3.4-lanes", "xck26"),
        Route("o200k_base.16-lanes", "xcu55c"),
    ),
}
"""By the part of `make route` that runs them."""
