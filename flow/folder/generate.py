"""`generate`: from a source to a folder of Verilog."""

import json
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, Unpack

from ..constraints.flash import check_own_target
from ..constraints.targets import LARGE_TARGETS
from ..hdl.config import LIMITS, Options
from ..hdl.export.top import export
from ..hdl.hardware import Hardware
from ..hdl.lib.garbage import without_collecting
from ..hdl.refusals import refuse_idle_stop_ids
from ..hdl.stage import stages_of
from ..paths import PathLike
from ..sim.progress import log
from ..sources.source import Source, load_source
from .changes import hashes_of
from .identity import core_id_for
from .inspection import Inspection, describe
from .keeping import backup_of, check_inputs_stay, check_no_edit_is_lost
from .manifest import FORMAT_VERSION, MANIFEST, Folder
from .names import check_name
from .package.bench import bench_files
from .package.block_designs import block_files
from .package.datasheet import datasheet
from .package.host import host_files
from .package.tool_files import tool_files
from .writing import own_entries, write_folder


@without_collecting()
def generate(
    source: PathLike,
    directory: PathLike,
    *,
    name: str = "tokenizer",
    force: bool = False,
    **options: Unpack[Options],
) -> Inspection:
    """Writes the core for `source` into `directory`, and describes it.

    `directory` may be absent, empty or an earlier core, which is replaced only if all goes well.
    One that was edited is replaced only with `force`.
    `name` is that of the top module. `options` are those of the command, with underscores.
    """
    check_name(name)
    path = Path(directory)
    old = Folder.open(path, whole=False) if path / MANIFEST in own_entries(path) else None
    vocabulary = load_source(source, options)
    backup: dict[str, bytes] = {}
    if old:
        check_inputs_stay(old, filter(None, (source, options.get("chat_template"))))
    if old and not force:
        check_no_edit_is_lost(old, vocabulary.files.values())
        backup = backup_of(old)
    refuse_idle_stop_ids(options, vocabulary.options)
    log.info("Building the tables")
    hardware = vocabulary.hardware()
    hardware.core_id = core_id_for(hardware, vocabulary, source)
    check_own_target(hardware.build, hardware.layout.size)
    log.info("Writing Verilog")
    core = hardware.elaborate(name)
    inspection = describe(vocabulary, core, [target.name for target in LARGE_TARGETS])

    beside: dict[str, str] = {}

    def write_files_beside() -> None:
        beside.update(bench_files(core, vocabulary))
        beside[f"{name}.md"] = datasheet(core, vocabulary, inspection)
        beside.update(host_files(name, hardware, vocabulary))

    texts = export(core, vocabulary.vocabulary_id, meanwhile=write_files_beside) | beside
    texts |= block_files(name, list(core.top_modules)[-1], hardware.modules, list(texts))
    files = {file: text.encode() for file, text in texts.items()}
    if hardware.build.has_image:
        files[f"{name}.img"] = hardware.layout.image(hardware.core_id, vocabulary.vocabulary_id)
    for file, text in tool_files(
        name, [module.suffix for module in hardware.modules], list(files)
    ).items():
        files[file] = text.encode()

    manifest = _manifest(name, vocabulary, hardware, inspection, files)
    files[MANIFEST] = json.dumps(manifest, indent=2).encode() + b"\n"
    files |= {f"{name}_source/{file}": data for file, data in vocabulary.files.items()}
    write_folder(path, files | backup)
    for file in backup:
        log.warning("The old core had no hashes to show edits. Its files are in %s.", path / file)
    return inspection


def _manifest(
    name: str, source: Source, hardware: Hardware, sizes: Inspection, files: Mapping[str, bytes]
) -> dict[str, Any]:
    manifest = {
        "generator": "tokrtl",
        "generator_version": version("tokrtl"),
        "format_version": FORMAT_VERSION,
        "name": name,
        "options": dict(sorted({**source.options, **hardware.limits}.items())),
        "source": {"sha256": hashes_of(source.files)},
        "reference": {"library": source.reference.library, "version": source.reference.version},
        "limits": {
            limit: {"value": value, "meaning": LIMITS[limit].help}
            for limit, value in hardware.limits.items()
        },
        "table_bits": sizes.table_bits,
        "decoder_table_bits": sizes.decoder_table_bits,
        "external_table_bits": sizes.external_bits,
        "stages": list(stages_of(hardware.cores["encoder"])) if hardware.build.has_encoder else [],
        "core_id": hardware.core_id,
        "files": list(files),
        "sha256": hashes_of(files),
    }
    if hardware.lanes:
        manifest["lane_stages"] = list(hardware.lanes.stages)
    if hardware.build.loads:
        manifest["image"] = hardware.record.as_json()
    return manifest
