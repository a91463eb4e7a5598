"""A core that is generated again from its folder keeps its id, so that its images still load."""

from pathlib import Path

from ..golden.errors import TokrtlError
from ..hdl.hardware import Hardware
from ..paths import PathLike, read_file
from ..sources.source import Source, own_vocabulary
from .manifest import Folder


def core_id_for(hardware: Hardware, source: Source, given: PathLike) -> int:
    """`given` is what `source` was read from."""
    try:
        earlier = Folder.open(Path(given), whole=False)
    except TokrtlError:  # it is no generated folder
        return hardware.core_id
    return earlier.core_id if _takes_same_images(hardware, source, earlier) else hardware.core_id


def _takes_same_images(hardware: Hardware, source: Source, earlier: Folder) -> bool:
    """The old image comes out again, by the same record, and no option has changed a stage."""
    if not earlier.image.is_file() or hardware.record != earlier.record:
        return False
    image = read_file(earlier.image)
    if not hardware.layout.reproduces(image, earlier.core_id, source.vocabulary_id):
        return False
    stored = own_vocabulary(earlier)
    is_unchanged = (stored.files, stored.options) == (source.files, source.options)
    return is_unchanged or stored.hardware().core_id == hardware.core_id
