"""All the hardware of one folder: its top modules, and how they are to be built."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

from .config import FLASH_BYTES, Build, Limits
from .fingerprint import fingerprint
from .lanes.lanes import Lanes
from .lib.links import Elaborated, elaborate, new_link
from .lib.platform import Platform
from .limits import with_defaults
from .packing.contents import Contents, contents_in
from .packing.image import ImageLayout, check_flash_room
from .packing.record import LayoutRecord
from .packing.shaping import Blocks
from .packing.store import FlashStore, LoadedStore, Notes, Store
from .shell.front import Side
from .shell.ports import by_prefix
from .shell.shell import Shell
from .stage import Blueprints, Row, Stage, stages_of
from .tables.ram import write_layout
from .tops import TopModule, Vocabulary

BOTH = "_both"
"""The end of the name of the module that holds all top modules of a folder, if it has several."""

Part = TypeVar("Part")


@dataclass(frozen=True)
class Pipelines:
    """The blueprints of one folder's top modules, by their names."""

    blueprints: dict[str, Blueprints]

    @classmethod
    def of(
        cls, modules: Sequence[TopModule], vocabulary: Vocabulary, limits: Limits, store: Store
    ) -> Self:
        return cls({module.name: module.stages(vocabulary, limits, store) for module in modules})

    @property
    def stages(self) -> Blueprints:
        """All of them, and before the lanes those of one lane."""
        stages = listed(self.blueprints)
        return {**stages["lanes"].args[0], **stages} if "lanes" in stages else stages

    def image_layout(self, order: Sequence[str] = ()) -> ImageLayout:
        return ImageLayout(contents_in(self.blueprints), order)


def listed(modules: dict[str, dict[str, Part]]) -> dict[str, Part]:
    """The stages of all `modules`, as users see them. A module of one stage gives it its name."""
    return {
        name if len(stages) > 1 else module: stage
        for module, stages in modules.items()
        for name, stage in stages.items()
    }


class Hardware:
    """`record` says how loaded tables are laid out. With ROMs it is empty.

    ROMs are shaped for `blocks`, if there are any. Given `notes`, it is only a *sketch*: its tables
    have their sizes, and not their words. The notes of any hardware for this vocabulary will do.
    """

    def __init__(
        self,
        modules: Sequence[TopModule],
        vocabulary: Vocabulary,
        limits: Limits,
        blocks: Blocks | None = None,
        notes: Notes | None = None,
    ) -> None:
        self.modules, self.vocabulary, self._blocks = modules, vocabulary, blocks
        self.build, self.spec = modules[0].build, vocabulary.spec
        store = _store_for(self.build, blocks)
        self.notes: Notes = {} if notes is None else notes
        store.notes, store.is_sketch = self.notes, notes is not None
        self._pipelines = Pipelines.of(modules, vocabulary, limits, store)
        self.cores = {
            module.name: Row(
                self._pipelines.blueprints[module.name], sideband=module.sideband(vocabulary)
            )
            for module in modules
        }
        """The stages of each module, by its name."""
        self.tables: list[Contents] = contents_in(self.cores)
        self.record = store.record if isinstance(store, LoadedStore) else LayoutRecord()
        if self.build.loads:
            self.layout = self._pipelines.image_layout()
            self.record.order = [table.name for table in self.layout.tables]
        else:  # in flash, the stages' own tables are in the image too
            self.layout = ImageLayout(self.tables)
        if self.build.uses_flash:
            offset, size = self.build.flash_offset, self.layout.size
            check_flash_room(offset, size, FLASH_BYTES, "a core can address")
        applying = {limit for core in self.cores.values() for limit in core.limits}
        self.limits = {name: v for name, v in with_defaults(limits).items() if name in applying}
        """Those that apply to it."""

    @cached_property
    def core_id(self) -> int:
        """Hashes what decides whether an image fits: its layout, and what it cannot change."""
        checksum = fingerprint(self.record, self.layout.tables, self._pipelines)
        return int.from_bytes(checksum[:4], "little")

    @property
    def stages(self) -> dict[str, Stage]:
        """Those of all modules. For lanes they are those of one."""
        stages = listed({name: stages_of(core) for name, core in self.cores.items()})
        if lanes := self.lanes:
            del stages["lanes"]
            return {**lanes.stages, **stages}
        return stages

    @property
    def lanes(self) -> Lanes | None:
        stages = (stage for core in self.cores.values() for stage in stages_of(core).values())
        return next((stage for stage in stages if isinstance(stage, Lanes)), None)

    def platform(self, name: str) -> Platform:
        """That of the stages of the core `name`."""
        build, blocks, loaded = self.build, self._blocks, self.layout.loaded
        logic_bits = blocks.logic_bits if blocks else 0
        return Platform(
            name=name,
            is_small=build.is_small,
            reads_are_dear=build.uses_flash,
            has_lut_ram=blocks is None or blocks.has_lut_ram,
            logic_bits=math.inf if build.uses_flash else logic_bits,  # the others are in flash
            moving=new_link("moving", 1) if build.pauses else None,
            write=new_link("write", write_layout(loaded)) if loaded else None,
            loaded=tuple(table.name for table in loaded),
        )

    def elaborate(self, name: str) -> "Elaboration":
        """As the core `name`. Each stage is elaborated when it is first asked for."""
        platform = self.platform(name)
        tops = [Top(module, self.cores[module.name], platform) for module in self.modules]
        return Elaboration(self, platform, tops)


def _store_for(build: Build, blocks: Blocks | None) -> Store:
    if build.loads:
        return LoadedStore(uses_axi=build.uses_axi, headroom=build.headroom)
    return FlashStore() if build.uses_flash else Store(blocks, is_small=build.is_small)


class Top:
    """A top module to be."""

    def __init__(self, module: TopModule, core: Row, platform: Platform) -> None:
        self.name, self.module, self.core = platform.name + module.suffix, module, core
        self._platform = platform
        self._elaborated: dict[str, Elaborated] = {}

    def stage(self, name: str) -> Elaborated:
        """The Verilog module of one of its stages."""
        if name not in self._elaborated:
            stage, platform = stages_of(self.core)[name], self._platform
            self._elaborated[name] = elaborate(stage, f"{platform.name}_{name}", platform)
        return self._elaborated[name]

    @property
    def stages(self) -> dict[str, Elaborated]:
        return {name: self.stage(name) for name in stages_of(self.core)}


class Elaboration(NamedTuple):
    hardware: Hardware
    platform: Platform
    tops: list[Top]

    @property
    def top_modules(self) -> dict[str, dict[str, Top]]:
        """What each holds, by the prefix of its ports. The last holds all `tops`."""
        modules = {top.name: {"": top} for top in self.tops}
        if len(self.tops) > 1:
            prefixes = by_prefix(self.hardware.modules)
            modules[self.platform.name + BOTH] = dict(zip(prefixes, self.tops, strict=True))
        return modules

    @property
    def stages(self) -> list[Elaborated]:
        return [stage for top in self.tops for stage in top.stages.values()]

    def shell(self, module: str, core_id: int, vocabulary_id: int) -> Elaborated | None:
        """That of one of the `top_modules`, if its options need one."""
        hardware = self.hardware
        if not hardware.build.has_shell:
            return None
        sides = [
            Side(prefix, top.module, top.core, top.module.packeting(hardware.vocabulary))
            for prefix, top in self.top_modules[module].items()
        ]
        shell = Shell(sides, hardware.build, hardware.layout, (core_id, vocabulary_id))
        # It is the shell that pauses the stages, and it goes on itself.
        return elaborate(shell, f"{module}_shell", replace(self.platform, moving=None))
