"""`generate`: from a source to a folder of Verilog."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path
from typing import Unpack

from .folder import FORMAT_VERSION, MANIFEST, own_entries, write_folder
from .hdl.core import stages_of
from .hdl.export import export
from .hdl.limits import LIMITS, with_defaults
from .inspection import Inspection, describe
from .names import check_name
from .options import Options, separate
from .package.bench import bench_files
from .package.datasheet import datasheet
from .package.tool_files import c_header, tool_files
from .paths import PathLike
from .sim.progress import log
from .source import load_source


def generate(
    source: PathLike,
    directory: PathLike,
    *,
    name: str = "tokenizer",
    **options: Unpack[Options],
) -> Inspection:
    """Writes the core for `source` into `directory`, and describes it.

    `directory` may be absent, empty or an earlier core, which is replaced only if all goes well.
    `name` is that of the top module. `options` are those of the command, with underscores.
    """
    check_name(name)
    own_entries(Path(directory))
    loaded = load_source(source, options)
    log.info("Building the tables")
    hardware = loaded.hardware()
    log.info("Writing Verilog")
    texts, core_id = export(name, hardware, loaded.vocabulary_id)
    inspection = describe(loaded.spec, hardware)
    applying = {limit for part in hardware.parts for limit in part.limits}
    limits = {n: v for n, v in with_defaults(separate(loaded.options)[1]).items() if n in applying}
    texts |= bench_files(name, loaded, hardware)
    texts[f"{name}.md"] = datasheet(name, loaded, hardware, inspection, limits, core_id)
    if hardware.build.registers:
        texts[f"{name}.h"] = c_header(name, core_id, loaded.vocabulary_id)
    files = {file: text.encode() for file, text in texts.items()}
    if hardware.build.loads:
        files[f"{name}.img"] = hardware.layout.image(core_id, loaded.vocabulary_id)
    tops = [name] * bool(hardware.encoder) + [f"{name}_decoder"] * bool(hardware.decoder)
    files |= {file: text.encode() for file, text in tool_files(name, tops, list(files)).items()}

    hashes = {file: hashlib.sha256(data).hexdigest() for file, data in loaded.files.items()}
    manifest = {
        "generator": "tokrtl",
        "generator_version": version("tokrtl"),
        "format_version": FORMAT_VERSION,
        "name": name,
        "options": dict(sorted({**loaded.options, **limits}.items())),
        "source": {"sha256": hashes},
        "reference": {"library": loaded.reference.library, "version": loaded.reference.version},
        "limits": {
            limit: {"value": value, "meaning": LIMITS[limit].meaning}
            for limit, value in limits.items()
        },
        "table_bits": inspection.table_bits,
        "decoder_table_bits": inspection.decoder_table_bits,
        "external_table_bits": inspection.external_bits,
        "stages": list(stages_of(hardware.encoder)) if hardware.encoder else [],
        "core_id": core_id,
        "files": list(files),
    }
    if hardware.build.loads:
        manifest["image"] = {"sizes": hardware.sizes, "layout": hardware.layout.checksum}
    files[MANIFEST] = json.dumps(manifest, indent=2).encode() + b"\n"
    files |= {f"{name}_source/{file}": data for file, data in loaded.files.items()}
    write_folder(Path(directory), files)
    return inspection
