"""`inspect`: what a core is made of, and which targets have room for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Unpack

from ..golden.spec import Bpe, Spec
from ..hdl.config import Options
from ..hdl.hardware import Elaboration
from ..hdl.lib.garbage import without_collecting
from ..hdl.packing.contents import Contents
from ..paths import PathLike
from ..sources.source import Source, load_source
from .estimate import Estimator, Fit, fits_of
from .finishing import finishing_steps
from .fitting import with_remedies


@dataclass(frozen=True, kw_only=True)
class TableSize:
    name: str
    width: int
    depth: int
    home: str = "rom"
    """Or "ram", "external" or "flash"."""


@dataclass(frozen=True, kw_only=True)
class StageSize:
    name: str
    table_bits: int
    tables: list[TableSize]


@dataclass(frozen=True, kw_only=True)
class Inspection:
    tokens: int
    """The number of ids: one more than the highest. An embedding table needs so many rows."""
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
    finishing: dict[str, str] = field(default_factory=dict)
    """The encoder's `truncation`, `template` and `padding` in words, with where each comes from."""
    modules: list[str] = field(default_factory=list)
    """The names of the top modules."""


@without_collecting()
def inspect(source: PathLike, **options: Unpack[Options]) -> Inspection:
    """The stages and tables of the core that `source` would give. Nothing is written."""
    vocabulary = load_source(source, options)
    return describe(vocabulary, vocabulary.hardware().elaborate("tokenizer"))


def describe(source: Source, core: Elaboration, names: Sequence[str] | None = None) -> Inspection:
    """Options that would make it fit are sought for its own target, or for `names`, or for all."""
    hardware, spec, estimator = core.hardware, source.spec, Estimator()
    needs = estimator.needs_of(core)
    wanted = [hardware.build.target] if hardware.build.target else names
    stages = [
        StageSize(
            name=name,
            table_bits=sum(table.bits for table in stage.contents),
            tables=list(map(_size_of, stage.contents)),
        )
        for name, stage in hardware.stages.items()
    ]
    return Inspection(
        tokens=1 + max(source.reference.highest_id(), *_ids_added_by(spec)),
        merges=_merges(spec.model) if isinstance(spec.model, Bpe) else 0,
        added_tokens=len(spec.added_tokens),
        table_bits=sum(stage.table_bits for stage in stages if stage.name != "decoder"),
        decoder_table_bits=sum(stage.table_bits for stage in stages if stage.name == "decoder"),
        stages=stages,
        targets=with_remedies(source, estimator, fits_of(needs), wanted),
        external_bits=sum(table.bits for table in hardware.layout.external),
        working_bits=sum(memory.width * memory.depth for memory in needs.working),
        image_bytes=hardware.layout.size if hardware.build.has_image else 0,
        finishing=finishing_steps(source) if hardware.build.has_encoder else {},
        modules=[top.name for top in core.tops],
    )


def _size_of(table: Contents) -> TableSize:
    return TableSize(name=table.name, width=table.width, depth=len(table.words), home=table.home)


def _ids_added_by(spec: Spec) -> list[int]:
    """A template or padding may have ids that the vocabulary lacks."""
    slots = (*spec.template.single, *(spec.template.pair or ()))
    return [*(slot.id or 0 for slot in slots), spec.padding.id if spec.padding else 0]


def _merges(model: Bpe) -> int:
    return len(model.pair_ranks) + sum(len(token) > 1 for token in model.token_ranks)
