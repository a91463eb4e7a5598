"""What a core is made of, and which targets have room for it."""

from dataclasses import dataclass
from typing import Unpack

from ..constraints.targets import TARGETS
from ..golden.spec import Bpe, Spec
from ..hdl.config import Options
from ..hdl.hardware import Elaboration
from ..hdl.packing.contents import ExternalContents, LoadedContents, contents_in
from ..hdl.packing.words import is_large
from ..paths import PathLike
from ..sources.source import load_source

HOMES = {LoadedContents: "ram", ExternalContents: "external"}


@dataclass(frozen=True, kw_only=True)
class TableSize:
    name: str
    width: int
    depth: int
    home: str = "rom"
    """Or "ram", or "external"."""


@dataclass(frozen=True, kw_only=True)
class StageSize:
    name: str
    table_bits: int
    tables: list[TableSize]


@dataclass(frozen=True, kw_only=True)
class Fit:
    """An estimate from the shapes of the memories. `synthesize` measures it."""

    target: str
    brams: int
    brams_available: int
    fits: bool
    urams: int = 0
    urams_available: int = 0


@dataclass(frozen=True, kw_only=True)
class Inspection:
    tokens: int
    merges: int
    added_tokens: int
    table_bits: int
    """The encoder's. Lanes have a copy for every two of them; this counts one."""
    decoder_table_bits: int
    stages: list[StageSize]
    targets: list[Fit]
    external_bits: int = 0
    """Of the tables of both, those that stay in external memory."""
    working_bits: int = 0
    """The stages' other memories: queues, rings and caches."""
    image_bytes: int = 0


def inspect(source: PathLike, **options: Unpack[Options]) -> Inspection:
    """The stages and tables of the core that `source` would give. Nothing is written."""
    vocabulary = load_source(source, options)
    return describe(vocabulary.spec, vocabulary.hardware().elaborate("core"))


def _merges(model: Bpe) -> int:
    return len(model.pair_ranks) + sum(len(token) > 1 for token in model.token_ranks)


def describe(spec: Spec, core: Elaboration) -> Inspection:
    hardware = core.hardware
    stages = [
        StageSize(
            name=name,
            table_bits=sum(rom.bits for rom in stage.contents),
            tables=[
                TableSize(
                    name=r.name, width=r.width, depth=len(r.words), home=HOMES.get(type(r), "rom")
                )
                for r in stage.contents
            ],
        )
        for name, stage in hardware.stages.items()
    ]
    working = core.working_memories()
    tables = [
        table
        for table in contents_in(*hardware.parts)
        if not isinstance(table, ExternalContents)
        for _ in range(hardware.copies_of(table))
    ]
    fits = []
    for target in TARGETS:
        rest = [table for table in tables if not (target.urams and is_large(table))]
        shapes = [(table.width, len(table.words)) for table in rest] + working
        brams = sum(target.family.blocks_for(width, depth) for width, depth in shapes)
        urams = len(tables) - len(rest)
        fits.append(
            Fit(
                target=target.name,
                brams=brams,
                brams_available=target.brams,
                urams=urams,
                urams_available=target.urams,
                fits=brams <= target.brams and urams <= target.urams,
            )
        )
    return Inspection(
        tokens=len(spec.token_bytes()),
        merges=_merges(spec.model) if isinstance(spec.model, Bpe) else 0,
        added_tokens=len(spec.added_tokens),
        table_bits=sum(stage.table_bits for stage in stages if stage.name != "decoder"),
        decoder_table_bits=sum(stage.table_bits for stage in stages if stage.name == "decoder"),
        stages=stages,
        targets=fits,
        external_bits=sum(table.bits for table in hardware.layout.external),
        working_bits=sum(width * depth for width, depth in working),
        image_bytes=hardware.layout.size if hardware.build.loads else 0,
    )
