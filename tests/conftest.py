import os
import shutil
import subprocess
import sys

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

import tokrtl
from scripts.measure import sources
from support import GPT2, SMALL, saved, tiny_wordpiece

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def shared(tmp_path_factory):
    """A folder that all workers of this run share. It holds the cache, so builds are fresh."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    os.environ["TOKRTL_CACHE"] = str(folder / "cache")
    # Every processor has a worker already, and one C++ file is less work than a dozen.
    os.environ["MAKEFLAGS"] = "VM_PARALLEL_BUILDS=0"
    return folder


@pytest.fixture(scope="session")
def core_of(shared):
    """Generates a core once for the whole run. Tests must not change it."""

    def generate(label, source, **options):
        with FileLock(shared / f"{label}.lock"):
            if not (shared / label).exists():
                tokrtl.generate(source, shared / label, **options)
        return shared / label

    return generate


@pytest.fixture(scope="session")
def small(core_of):
    return core_of("small", SMALL)


@pytest.fixture(scope="session")
def loaded(core_of):
    return core_of("loaded", SMALL, tables="load", headroom=20, decoder=True, registers=True)


@pytest.fixture(scope="session")
def tiny_of(core_of, tmp_path_factory):
    source = saved(tiny_wordpiece(), tmp_path_factory.mktemp("tiny"))
    return lambda label, **options: core_of(f"tiny-{label}", source, **options)


@pytest.fixture(scope="session")
def in_band(tiny_of):
    options = {"pairs": True, "max_length": 6, "pad": True, "pad_id": 3, "decoder": True}
    return tiny_of("in-band", tables="load", in_band=True, tag_bits=9, registers=True, **options)


@pytest.fixture(scope="session")
def external(tiny_of):
    return tiny_of("external", tables="axi", registers=True)


@pytest.fixture(scope="session")
def counting(tiny_of):
    shell = {"tables": "load", "in_band": True, "tag_bits": 3, "registers": True}
    return tiny_of("counting", lanes=2, lane_buffer=256, count_only=True, pairs=True, **shell)


@pytest.fixture(scope="session")
def gpt2(core_of):
    return core_of("gpt2", GPT2)


@pytest.fixture(scope="session")
def wheel(shared):
    def fetch(name):
        with FileLock(shared / "wheels.lock"):
            return sources.from_wheel(name, shared / "wheels")

    return fetch


@pytest.fixture
def copy(small, tmp_path):
    """The small core, for a test to change."""
    return shutil.copytree(small, tmp_path / "my core's $HOME; é")


@pytest.fixture
def cli():
    def run(*arguments, **environment):
        command = [sys.executable, "-m", "tokrtl", *map(str, arguments)]
        result = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | environment
        )
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run
