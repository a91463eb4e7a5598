"""A folder or a Hub name stands for its model, and a file for itself."""

import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import tokrtl
from scripts.measure.families import marian_folder
from support import AS_SAVED, SAMPLE, bpe_json, exact, folder_of, ids_of
from tokrtl import TokrtlError
from tokrtl.sources.source import load_source

TOKENIZER = bpe_json([("a", "b")])
AB, NEXT = 256, 257
SENSOR = {"added_tokens_decoder": {str(NEXT): {"content": "<|sensor|>", "special": True}}}
ROBERTA = {
    "vocab.json": TOKENIZER["model"]["vocab"]
    | {text: NEXT + n for n, text in enumerate(["<s>", "<pad>", "</s>", "<unk>", "<mask>"])},
    "merges.txt": "#version: 0.2\na b\n",
    "config.json": {"model_type": "roberta"},
}


@pytest.mark.parametrize(
    "configs",
    [
        {"tokenizer_config.json": SENSOR},
        {"tokenizer_config.json": {"additional_special_tokens": ["<|sensor|>"]}},
        {"special_tokens_map.json": {"pad_token": {"content": "<|sensor|>"}}},
        {"added_tokens.json": {"<|sensor|>": NEXT}},
    ],
    ids=["decoder", "additional", "map", "added"],
)
def test_a_folder_gains_added_tokens_and_its_bare_file_gets_a_notice(configs, tmp_path, caplog):
    folder = folder_of(tmp_path, {"tokenizer.json": TOKENIZER, **configs})
    assert ids_of(tokrtl.load_spec(folder), "ab<|sensor|>") == [AB, NEXT]
    assert not caplog.text
    assert NEXT not in ids_of(tokrtl.load_spec(folder / "tokenizer.json"), "ab<|sensor|>")
    assert "bare file, without 1 added tokens" in caplog.text


def test_an_id_that_cannot_be_had_gets_a_notice(tmp_path, caplog):
    folder_of(tmp_path, {"tokenizer.json": TOKENIZER, "added_tokens.json": {"<x>": 999}})
    assert ids_of(tokrtl.load_spec(tmp_path), "<x>") == [NEXT]
    assert "the id 999. It gets 257" in caplog.text


def test_a_tokenizer_json_with_no_config_keeps_its_settings_and_needs_no_transformers(tmp_path):
    cut = {"truncation": {"max_length": 2, "strategy": "LongestFirst", "stride": 0}}
    files = {name: ROBERTA[name] for name in ("vocab.json", "merges.txt")}
    folder_of(tmp_path, files | {"tokenizer.json": TOKENIZER | cut})
    assert ids_of(tokrtl.load_spec(tmp_path), "ababab") == [AB, AB]
    program = "import sys, tokrtl; tokrtl.load_spec(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True).split()
    assert {"transformers", "gguf"}.isdisjoint(loaded)


def test_a_config_that_adds_nothing_leaves_the_vocabularys_id(tmp_path):
    flags = dict.fromkeys(FLAGS, False) | {"special": True}
    tokenizer = bpe_json(added=[{"id": AB, "content": "!!", **flags}])
    tokenizer["post_processor"] = tokenizer["pre_tokenizer"]
    folder_of(tmp_path, {"tokenizer.json": tokenizer, "tokenizer_config.json": {"pad_token": "!!"}})
    model, bare = (load_source(path, {}) for path in (tmp_path, tmp_path / "tokenizer.json"))
    assert model.vocabulary_id == bare.vocabulary_id
    assert ids_of(tokrtl.load_spec(tmp_path, max_length=2, pad=True), "") == [AB, AB]


FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


@pytest.mark.slow
def test_a_folder_is_converted_and_the_core_keeps_the_result(tmp_path, caplog):
    folder = folder_of(tmp_path / "model", ROBERTA)
    bos, eos = NEXT, NEXT + 2
    for number, saved in enumerate(AS_SAVED.values()):
        spec = tokrtl.load_spec(folder_of(tmp_path / str(number), ROBERTA, saved))
        assert ids_of(spec, "ab</s>") == [bos, AB, eos, eos]
    assert ids_of(tokrtl.load_spec(folder, bos=True, eos=False), "ab") == [bos, AB]
    assert ids_of(tokrtl.load_spec(folder / "vocab.json"), "ab") == [AB]
    assert "bare file. Its config names 'roberta'" in caplog.text

    tokrtl.generate(folder, tmp_path / "core", eos=False)
    kept = {path.name for path in (tmp_path / "core" / "tokenizer_source").iterdir()}
    assert kept == {"tokenizer.json", "tokrtl.json", "model.zip"}
    assert ids_of(tokrtl.load_spec(tmp_path / "core"), "ab") == [bos, AB]
    assert "AutoTokenizer" in exact(tmp_path / "core", ["ab</s>"], simulator="icarus").reference


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"auto_map": {"AutoTokenizer": ["own.Own", None]}}, "code of its own, which is never run"),
        ({"tokenizer_class": "XLMRobertaTokenizer"}, "does not read vocab.json|cannot load"),
        ({"tokenizer_class": "CanineTokenizer"}, "no form as a tokenizer.json"),
        ({"tokenizer_class": "Own"}, "cannot load"),
        ({"added_tokens_decoder": {"x": 1}}, "damaged|cannot load"),
        ([], "not a JSON object"),
    ],
)
def test_a_folder_that_cannot_be_converted_is_refused(tmp_path, config, cause):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    folder_of(tmp_path, ROBERTA | {"tokenizer_config.json": config, "own.py": code})
    with pytest.raises(TokrtlError, match=cause):
        tokrtl.load_spec(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_subfolder(tmp_path):
    folder_of(tmp_path / "model" / "tokenizer", {"tokenizer.json": TOKENIZER})
    with pytest.raises(TokrtlError, match="--subfolder tokenizer"):
        tokrtl.load_spec(tmp_path / "model")
    source = load_source(tmp_path / "model", {"subfolder": "tokenizer"})
    assert (ids_of(source.spec, "ab"), source.options) == ([AB], {})


@pytest.mark.slow
def test_a_command_does_not_wait_for_pytorch(tmp_path, cli):
    (tmp_path / "torch.py").write_text("raise SystemExit('PyTorch was imported')")
    (metadata := tmp_path / "torch-2.13.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: torch\nVersion: 2.13.0\n")
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    config = {"tokenizer_config.json": {"tokenizer_class": "CanineTokenizer"}}
    folder = folder_of(tmp_path / "model", ROBERTA | config)
    assert "no form as a tokenizer.json" in cli("inspect", folder, PYTHONPATH=path).stderr


@contextmanager
def hub_with(files, place):
    """The environment in which a mock of the Hub has `files` under `place`."""
    served = {f"/{place}/{name}": data for name, data in files.items()}

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            body = served.get(self.path, b"")
            self.send_response(200 if body else 404)
            headers = {"X-Repo-Commit": "c" * 40, "ETag": f'"{len(body)}"'}
            headers |= {} if body else {"X-Error-Code": "EntryNotFound"}
            for header in (headers | {"Content-Length": str(len(body))}).items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(served.get(self.path, b""))

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_OFFLINE": "0"}
        server.shutdown()


def inspected(cli, home, *arguments, **environment):
    folders = {"HF_HOME": str(home), "HF_HUB_CACHE": os.fspath(home / "hub")}
    return cli("inspect", *arguments, "--json", **folders, **environment)


@pytest.mark.slow
def test_a_revision_and_a_subfolder_on_the_hub_and_then_from_its_cache(tmp_path, cli):
    def tokens(**environment):
        arguments = ("some/model", "--revision", "v2", "--subfolder", "text")
        return json.loads(inspected(cli, tmp_path, *arguments, **environment).stdout)["tokens"]

    files = {"tokenizer.json": TOKENIZER, "tokenizer_config.json": SENSOR}
    files = {name: json.dumps(content).encode() for name, content in files.items()}
    with hub_with(files, "some/model/resolve/v2/text") as environment:
        assert tokens(**environment) == NEXT + 1
    assert tokens(**environment | {"HF_HUB_OFFLINE": "1"}) == NEXT + 1


@pytest.mark.slow
def test_marian_and_byt5_by_their_names_on_the_hub(tmp_path, cli):
    marian = marian_folder(SAMPLE, SAMPLE, tmp_path / "marian", pieces=100)
    files = {f"marian/resolve/main/{path.name}": path.read_bytes() for path in marian.iterdir()}
    for model, name in (("byt5", b"ByT5Tokenizer"), ("other", b"BertTokenizer")):
        files[f"{model}/resolve/main/tokenizer_config.json"] = b'{"tokenizer_class": "%s"}' % name
    with hub_with(files, "some") as environment:
        first, second, third = (
            inspected(cli, tmp_path, f"some/{model}", "--target", "xcu55c", **environment)
            for model in ("marian", "byt5", "other")
        )
    sizes = [json.loads(one.stdout)["tokens"] for one in (first, second)]
    assert sizes == [len(json.loads((marian / "vocab.json").read_text())), 384]
    assert "not found on the Hub as a model that has one of" in third.stderr
