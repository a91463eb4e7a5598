import codecs
import gzip
import json
import lzma
import subprocess
import sys
import tarfile
import threading
from dataclasses import asdict
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import tokrtl
from support import SAMPLE, SMALL, saved, tiny_wordpiece
from tokrtl import TokrtlError
from tokrtl.cli.documents import Documents


def refusal(result):
    assert (result.returncode, result.stdout) == (2, "")
    [message] = (line for line in result.stderr.splitlines() if line.startswith("tokrtl: "))
    return message


def test_compare_reports(small, cli):
    report = json.loads(cli("compare", small, SAMPLE, "--json").stdout)
    assert (report["documents"], report["bytes"]) == (1, SAMPLE.stat().st_size)
    assert report["ids"] == len(cli("encode", small, SAMPLE).stdout.split())
    assert report["bytes_per_clock"] == report["bytes"] / report["clocks"]
    lines = cli("compare", small, SAMPLE, "--lines").stdout.splitlines()
    assert lines[0].split() == ["documents", str(SAMPLE.read_bytes().count(b"\n"))]


@pytest.mark.slow
def test_inspect_agrees_with_the_core(small, cli):
    report = json.loads(cli("inspect", SMALL, "--json").stdout)
    manifest = json.loads((small / "manifest.json").read_text())
    assert [stage["name"] for stage in report["stages"]] == manifest["stages"]
    assert report["table_bits"] == manifest["table_bits"]
    assert "ecp5-85f: fits" in cli("inspect", SMALL).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("generate {tmp}/none.json -o {tmp}/out", "none.json: No such file"),
        ("generate {tmp} -o {tmp}/out", "holds no tokenizer.json"),
        ("generate {sample} -o {tmp}/out", "not JSON"),
        ("generate {core}/manifest.json -o {tmp}/out", "not a tokenizer.json"),
        ("generate {source} -o {tmp}/out --name 9lives", "Verilog identifier"),
        ("generate {source} -o {tmp}/out --name module", "Verilog keyword"),
        ("generate {source} -o {sample}", "Not a directory"),
        ("generate {source} -o {sample.parent}", "did not write"),
        ("inspect not!a!name", "no valid Hub name"),
        ("encode {tmp} --text a", "has no manifest.json"),
        ("encode {core}", "files or --text"),
        ("encode {core} --text a --simulator vcs", "vcs"),
        ("compare {core} {tmp}/none.txt", "none.txt: No such file"),
        ("compare {core} --text a --stalls 1", "stalls"),
        ("generate {source} -o {tmp}/out --pad", "--pad needs --max-length"),
        ("generate {source} -o {tmp}/out --pad --max-length 8", "--pad-id"),
        ("generate {source} -o {tmp}/out --max-length 8 --truncate-side up", "left or right"),
        ("generate {source} -o {tmp}/out --cased", "is for a vocab.txt"),
        ("generate {source} -o {tmp}/out --special a", "TEXT=ID"),
        ("generate {source} -o {tmp}/out --bos", "no such token"),
        ("generate {source} -o {tmp}/out --mark-run 0", "--mark-run must be"),
        ("decode {core} --ids 1", "has no decoder"),
        ("decode {core} --ids 1x", "not an id"),
        ("synth {core} --target ice40", "the targets are: ecp5-85f"),
    ],
)
def test_bad_input(small, cli, tmp_path, arguments, cause):
    places = {"tmp": tmp_path, "sample": SAMPLE, "source": SMALL, "core": small}
    assert cause in refusal(cli(*(word.format(**places) for word in arguments.split())))
    assert not (tmp_path / "out").exists()


def test_help_imports_nothing_that_is_slow(cli):
    lines = cli("--help", PYTHONPROFILEIMPORTTIME="1").stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported
    assert imported.isdisjoint({"amaranth", "cocotb", "numpy", "transformers"})


def test_a_missing_tool(small, cli, tmp_path):
    assert "iverilog is not installed" in refusal(cli("sim", small, PATH=str(tmp_path)))


def test_no_network(cli, tmp_path):
    result = cli("inspect", "some/model", HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path))
    assert "no network" in refusal(result)


@pytest.mark.slow
@pytest.mark.parametrize("status", [401, 403, 404])
def test_an_unknown_hub_name(cli, tmp_path, status):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(status)

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_OFFLINE": "0"}
        result = cli("inspect", "some/model", HF_HOME=str(tmp_path), **hub)
        server.shutdown()
    assert "some/model is no file or folder here, and was not found on the Hub" in refusal(result)


def documents(tmp_path, name, data, lines=False):
    (tmp_path / name).write_bytes(data)
    return list(Documents([tmp_path / name], None, lines=lines).all)


@pytest.mark.parametrize("start", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("last_newlines", [0, 1, 2])
def test_files_as_users_save_them(tmp_path, start, newline, last_newlines):
    def saved(*lines):
        return start + newline.join(lines) + newline * last_newlines

    assert documents(tmp_path, "a.txt", saved(b"a ", b"", b"\xffb"), True) == [b"a ", b"", b"\xffb"]
    assert documents(tmp_path, "a.jsonl", saved(b'{"text": "a\\r"}', b'{"text": ""}')) == [
        "a\r",
        "",
    ]


def test_a_whole_file_keeps_its_line_ends_and_says_so(tmp_path, caplog):
    assert documents(tmp_path, "a.txt", codecs.BOM_UTF8 + b"a\r\n") == [b"a\r\n"]
    assert "CRLF" in caplog.text
    assert documents(tmp_path, "a.txt", b"") == [b""]


@pytest.mark.parametrize("row", [b'{"text": 1}', b"[]", b'{"text": "a'])
def test_a_bad_jsonl_line_is_named(tmp_path, row):
    with pytest.raises(TokrtlError, match="line 2"):
        documents(tmp_path, "a.jsonl", b'{"text": "a"}\n' + row)


@pytest.mark.parametrize("name", ["a.ndjson", "a.JSONL", "a.jsonlines"])
def test_each_name_for_lines_of_json(tmp_path, name):
    assert documents(tmp_path, name, b'{"id": 1, "text": "a"}\n{"text": "b"}\n') == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt.gz", gzip.compress(b"a"), "packed with gzip: unpack it$"),
        ("a.jsonl", gzip.compress(b"a"), "packed with gzip"),
        ("a.xz", lzma.compress(b"a", preset=0), "packed with xz"),
        ("a.docx", b"PK\3\4", "zip archive"),
        ("a.tar", tarfile.TarInfo("a").tobuf(), "tar archive"),
        ("a.parquet", b"PAR1\x15\x04", "Parquet"),
        ("a.txt", b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("a.json", b'{"id": 1, "text": "a"}\n{"text": "b"}', r"in a \.jsonl file"),
        ("a", b'[\n {\n  "messages": []', r"in a \.jsonl file"),
        ("a.jsonl", '{"text": "a"}'.encode("utf-16"), "UTF-16"),
        ("a.jsonl", b'{"text": "a", "add_special_tokens": false}', "line 1 .* --no-template"),
        ("a.jsonl", b'{"text": "a", "text_pair": "b", "max_length": 4}', 'has "max_length"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_plain_text_is_not_taken_for_it(tmp_path, name, data, cause):
    with pytest.raises(TokrtlError, match=cause):
        documents(tmp_path, name, data)


def test_json_may_be_the_text_itself(tmp_path):
    assert documents(tmp_path, "a.txt", b'{"text": "a"}') == [b'{"text": "a"}']
    assert documents(tmp_path, "a.json", b'{"size": 1}') == [b'{"size": 1}']


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(1 << 36)
    with pytest.raises(TokrtlError, match="256 MiB"):
        Documents([tmp_path / "huge.txt"], None, lines=False)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt", b"", "is empty"),
        ("a.txt", codecs.BOM_UTF8 + b"\r\n\n", "is empty"),
        ("a.jsonl", b" \n", "is empty"),
        ("a.txt", b"one\rtwo\r", "CR line ends"),
        ("a.txt", b"one\rtwo\r\n", "CR line ends"),
        ("a.jsonl", b'{"text": "a"}\r{"text": "b"}', "CR line ends"),
    ],
)
def test_lines_that_are_not_there_are_no_success(tmp_path, name, data, cause):
    with pytest.raises(TokrtlError, match=cause):
        documents(tmp_path, name, data, lines=True)


def test_the_json_of_encode_is_that_of_the_call(in_band, cli):
    texts = ["ab x", "", "a " * 9]
    said = cli("encode", in_band, *(f"--text={t}" for t in texts), "--json", "--simulator=icarus")
    assert json.loads(said.stdout) == asdict(tokrtl.encode(in_band, texts, simulator="icarus"))


def run_in_shell(script, *arguments):
    command = ["sh", "-c", script, "sh", sys.executable, "-m", "tokrtl", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "Traceback" not in result.stderr and "Exception" not in result.stderr, result.stderr
    return result


def test_a_full_disk_under_the_output(small):
    for more in ((), ("--json",)):
        result = run_in_shell('"$@" > /dev/full', "encode", small, "--text", "a", *more)
        assert "No space left on device" in refusal(result)


def test_yosys_out_of_address_space(tmp_path):
    source = saved(tiny_wordpiece(), tmp_path)
    result = run_in_shell('ulimit -v 4000000; "$@"', "generate", source, "-o", tmp_path / "core")
    assert "Yosys cannot write the modules" in refusal(result)
    assert "Cannot allocate memory" in refusal(result)


def test_offline_the_cache_need_not_have_a_tokenizer_json(tmp_path, cli):
    model = tmp_path / "hub" / "models--some--model"
    (model / "refs").mkdir(parents=True)
    (model / "refs" / "main").write_text("0" * 40)
    (snapshot := model / "snapshots" / ("0" * 40)).mkdir(parents=True)
    (snapshot / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\na\n")
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    result = cli("inspect", "some/model", "--cased", "--profile=small", **offline)
    assert result.stdout.startswith("4 token ids")
    assert "Using the cached vocab.txt" in result.stderr
