import copy
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock

import tokrtl
from scripts import route, write_docs
from scripts.figures import stale, store
from scripts.figures.cores import CORES
from scripts.figures.markdown import PLACE
from scripts.figures.routes import ROUTES, Route
from scripts.figures.rows import mhz_of
from scripts.measure import exactness

GPT2 = Route("gpt2", has_clock=True)


def test_the_pages_are_what_the_figures_and_the_options_give():
    pages = write_docs.pages(store.read())
    for path, text in pages.items():
        assert path.read_text(encoding="utf-8") == text, f"{path.name}: run `make docs`"
    shown = [place[2] for text in pages.values() for place in PLACE.finditer(text)]
    assert sorted(shown) == sorted(write_docs.TABLES)


def test_each_row_is_of_a_core_as_the_catalogue_has_it():
    figures = store.read()
    for rows in figures.values():
        for row in (row for row in rows.values() if "core" in row):
            assert row == store.row_of(row["core"], row["verilog"], row["values"])
    routes = [one for part in ROUTES.values() for one in part]
    assert {one.core for one in routes} <= set(CORES)
    assert set(figures["routes"]) <= {one.name for one in routes}


def test_a_clock_is_published_only_as_the_median_of_three_seeds():
    figures = copy.deepcopy(store.read())
    values = figures["routes"][GPT2.name]["values"]
    values["mhz_by_seed"] = {"1": 777.0, "2": 555.0}
    assert not any(mhz in text for text in with_clocks(figures) for mhz in ("777", "555", "666"))
    values["mhz_by_seed"]["3"] = 999.0
    assert mhz_of(figures, "gpt2") == 777.0
    assert all("| 777" in text for text in with_clocks(figures))


def with_clocks(figures):
    return [write_docs.TABLES[name](figures) for name in ("headline", "clocks")]


@pytest.mark.parametrize(
    ("file", "old", "new", "is_same"),
    [
        ("tokenizer_utf8.v", ".py:", ".py:1", True),
        ("tokenizer.v", "module tokenizer", "/* a\nb */ module\n  tokenizer", True),
        ("tokenizer_tb.v", "module", "module x", True),
        ("tokenizer.v", "!aresetn", "aresetn", False),
        ("tokenizer_rom.v", '"/"', '"//"', False),
        ("tokenizer_ids.mem", "0", "1", False),
    ],
)
def test_the_hash_is_of_the_hardware_alone(small, tmp_path, file, old, new, is_same):
    core = shutil.copytree(small, tmp_path / "core")
    text = (core / file).read_text()
    assert old in text
    (core / file).write_text(text.replace(old, new))
    assert (store.verilog_hash(core) == store.verilog_hash(small)) == is_same


@pytest.fixture
def empty_file(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "FILE", tmp_path / "figures.json")
    monkeypatch.setattr(store, "LOCK", tmp_path / "figures.lock")
    store.FILE.write_text("{}")


@pytest.fixture
def tables(small, empty_file, tmp_path, monkeypatch):
    """The catalogue's GPT-2 becomes a copy of the small core. Gives a table of it, to change."""
    core = shutil.copytree(small, tmp_path / "gpt2")

    class Sizes:
        targets = ()

    def generate(folder):
        shutil.copytree(core, folder, dirs_exist_ok=True)
        return Sizes

    monkeypatch.setattr(CORES["gpt2"], "generate", generate)
    return core / "tokenizer_ids.mem"


@pytest.fixture
def routed_seeds(tables, tmp_path, monkeypatch):
    """Stands in for place and route, and lists the seeds that it was asked for."""
    routed = []

    def synthesize(folder, target, seed, seeds):
        by_seed = {}
        for one in range(seed, seed + seeds):
            routed.append(one)
            by_seed[one] = 100.0 + len(routed)
        area = {"luts": 1, "ffs": 2, "brams": 3}
        timing = {"fmax_mhz": by_seed[seed], "fmax_by_seed": by_seed}
        timing |= {"constraint_mhz": 100, "critical_path": None}
        return tokrtl.Synthesis(
            target=target, fits=True, overflows={}, available=area, **area, **timing
        )

    monkeypatch.setattr(tokrtl, "synthesize", synthesize)
    monkeypatch.setattr(route, "FOLDER", tmp_path / "routed")
    return routed


def test_routing_resumes_until_the_verilog_changes(routed_seeds, tables):
    for seeds in (range(1, 2), range(1, 4), range(1, 4)):
        route.run([GPT2], seeds)
    assert routed_seeds == [1, 2, 3]
    assert mhz_of(store.read(), "gpt2") == 102.0
    tables.write_text("0")
    route.run([GPT2], range(1, 2))
    assert store.read()["routes"][GPT2.name]["values"]["mhz_by_seed"] == {"1": 104.0}
    assert mhz_of(store.read(), "gpt2") is None


def test_a_route_for_area_takes_one_seed(routed_seeds):
    for seeds in (range(1, 4), range(2, 3)):
        assert route.run([Route("gpt2")], seeds) == []
    assert routed_seeds == [1]


def test_a_core_that_another_run_has_is_left_to_it(routed_seeds):
    with FileLock(route.FOLDER / f"{GPT2.name}.lock"):
        route.run([GPT2], range(1, 4))
    assert routed_seeds == []


def test_writers_at_once_lose_no_row(empty_file):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: store.record_software("peers", str(n), {"n": n}), range(20)))
    assert len(store.read()["peers"]) == 20


def test_a_core_that_failed_gets_no_figures(tables, monkeypatch):
    monkeypatch.setattr(exactness, "failures", ["gpt2, by line: it differs"])
    exactness.record("corpus", tables.parent, {"english": 1.0})
    assert store.read() == {}


def test_stale_rows_are_found(tables, tmp_path, monkeypatch):
    monkeypatch.setattr(stale, "KEPT", tmp_path / "hashes")
    store.record("old", tables.parent, {})
    tables.write_text("0")
    store.record("new", tables.parent, {})
    figures = store.read() | {"unknown": {"gpt2": store.row_of("gpt2", None, {})}}

    def states(to_generate):
        return {subject: state for state, subject, _ in stale.states(figures, to_generate)}

    assert states([]) == {"old": stale.UNCHECKED, "new": stale.UNCHECKED, "unknown": stale.NO_HASH}
    checked = {"old": stale.CHANGED, "new": stale.CURRENT, "unknown": stale.NO_HASH}
    assert states(["gpt2"]) == checked
    assert states([]) == checked, "today's hash is kept"
