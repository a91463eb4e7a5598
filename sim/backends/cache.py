"""Files that take long to build, kept between runs in the user's cache folder or $TOKRTL_CACHE.

A file's name ends in the checksum of its contents, so a damaged one is seen, and built again.
"""

import hashlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path


def _folder() -> Path:
    return Path(os.environ.get("TOKRTL_CACHE") or user_cache_path("tokrtl")).absolute()


def key_of(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:32]


def cached(name: str) -> Path | None:
    """The file that was kept under `name`, if it is still whole and can be run."""
    for path in _folder().glob(f"{name}.*"):
        if os.access(path, os.R_OK | os.X_OK) and path.suffix == f".{key_of([path.read_bytes()])}":
            return path
    return None


def keep(built: Path, name: str) -> Path:
    """Puts a copy of `built` in the cache. Another process sees all of it or none."""
    kept = _folder() / f"{name}.{key_of([built.read_bytes()])}"
    kept.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=kept.parent) as staging:
        copy = Path(shutil.copy(built, staging))
        copy.chmod(0o755)
        copy.replace(kept)
    return kept
