"""What a core is made of, and which targets have room for it."""

from dataclasses import dataclass
from typing import Unpack

from .constraints import TARGETS
from .golden.spec import Bpe, Spec
from .hdl.core import Core, stages_of
from .hdl.export import working_memories
from .hdl.stage import Stage
from .options import Options
from .paths import PathLike
from .source import load_source

LUT_RAM_DEPTH = 128
"""Memories up to this deep are taken to go into LUTs."""


@dataclass(frozen=True, kw_only=True)
class TableSize:
    name: str
    width: int
    depth: int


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


@dataclass(frozen=True, kw_only=True)
class Inspection:
    tokens: int
    merges: int
    added_tokens: int
    table_bits: int
    """The encoder's."""
    decoder_table_bits: int
    stages: list[StageSize]
    targets: list[Fit]


def inspect(source: PathLike, **options: Unpack[Options]) -> Inspection:
    """The stages and tables of the core that `source` would give. Nothing is written."""
    loaded = load_source(source, options)
    return describe(loaded.spec, loaded.encoder(), loaded.decoder())


def _merges(model: Bpe) -> int:
    return len(model.pair_ranks) + sum(len(token) > 1 for token in model.token_ranks)


def describe(spec: Spec, core: Core | None, decoder: Stage | None) -> Inspection:
    parts = (stages_of(core) if core else {}) | ({"decoder": decoder} if decoder else {})
    stages = [
        StageSize(
            name=name,
            table_bits=sum(rom.bits for rom in stage.contents),
            tables=[
                TableSize(name=r.name, width=r.width, depth=len(r.words)) for r in stage.contents
            ],
        )
        for name, stage in parts.items()
    ]
    shapes = [(table.width, table.depth) for stage in stages for table in stage.tables]
    shapes += [shape for part in (core, decoder) if part for shape in working_memories(part)]
    fits = []
    for target in TARGETS:
        brams = sum(target.blocks_for(w, depth) for w, depth in shapes if depth > LUT_RAM_DEPTH)
        room = target.brams
        fits.append(Fit(target=target.name, brams=brams, brams_available=room, fits=brams <= room))
    return Inspection(
        tokens=len(spec.token_bytes()),
        merges=_merges(spec.model) if isinstance(spec.model, Bpe) else 0,
        added_tokens=len(spec.added_tokens),
        table_bits=sum(stage.table_bits for stage in stages if stage.name != "decoder"),
        decoder_table_bits=sum(stage.table_bits for stage in stages if stage.name == "decoder"),
        stages=stages,
        targets=fits,
    )
