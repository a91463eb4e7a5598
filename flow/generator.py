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
    core, decoder = loaded.encoder(), loaded.decoder()
    log.info("Writing Verilog")
    texts = export(name, core, decoder)
    inspection = describe(loaded.spec, core, decoder)
    applying = {limit for part in (core, decoder) if part for limit in part.limits}
    limits = {n: v for n, v in with_defaults(separate(loaded.options)[1]).items() if n in applying}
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
        "stages": list(stages_of(core)) if core else [],
        "files": list(texts),
    }
    texts[MANIFEST] = json.dumps(manifest, indent=2) + "\n"
    files = {file: text.encode() for file, text in texts.items()}
    files |= {f"{name}_source/{file}": data for file, data in loaded.files.items()}
    write_folder(Path(directory), files)
    return inspection
