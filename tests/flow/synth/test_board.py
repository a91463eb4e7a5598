import json
import os
import re
import shutil
from pathlib import Path

import pytest
import serial

import tokrtl
from simulated_board import simulated_board
from support import exact, saved, tiny_wordpiece
from tokrtl import TokrtlError
from tokrtl.sim.backends import serial_port


@pytest.mark.slow
def test_a_board_is_compared_as_a_simulation_is(tiny_of, small, tmp_path, cli):
    options = {"pairs": True, "max_length": 700, "pad": True, "pad_id": 3}
    core = tiny_of("board", tables="load", **options)
    documents = ["ab x", "", b"a\xff\xff\x03 \xff", ("x", "ab"), "a x " * 1500]
    with simulated_board(core, tmp_path) as port:
        result = exact(core, documents, port=port)
        assert (result.simulator, result.invalid_utf8, result.ids) == ("board", 1, 3500)

        with serial.Serial(port) as line:  # a run that was cut off
            line.write(b"a a \xff\x01 ab \xff")
        said = cli("encode", core, "--text", "x ab", "--port", port).stdout
        assert said.split()[:4] == ["3", "1", "2", "3"]
        exact(core, ["ab x"], port=port, source=saved(tiny_wordpiece("x", "##b", "a"), tmp_path))
        with pytest.raises(TokrtlError, match="another core"):
            tokrtl.encode(small, ["a"], port=port)


@pytest.mark.slow
def test_a_board_with_flash_has_the_decoder_too(on_flash, tmp_path, cli):
    with simulated_board(on_flash, tmp_path) as port:
        assert exact(on_flash, ["the sea", "", "é\xff水"], port=port).decoder.different == 0
        ids = cli("encode", on_flash, "--text", "Call me", "--port", port).stdout
        assert cli("decode", on_flash, "--ids", ids, "--port", port).stdout == "Call me\n"


def test_ports_with_no_board(small, tmp_path, monkeypatch):
    with pytest.raises(TokrtlError, match="cannot use the port"):
        tokrtl.encode(small, ["a"], port=str(tmp_path / "absent"))
    monkeypatch.setattr(serial_port, "PATIENCE_SECONDS", 0.1)
    _, silent = os.openpty()
    with pytest.raises(TokrtlError, match="no tokrtl core answers"):
        tokrtl.encode(small, ["a"], port=os.ttyname(silent))


@pytest.mark.slow
@pytest.mark.xdist_group("yowasp")
def test_a_bitstream(tiny_of, tmp_path, cli):
    core = shutil.copytree(tiny_of("least", profile="small"), tmp_path / "core")
    result = json.loads(cli("build", core, "--board", "ulx3s", "--json").stdout)
    assert result["synthesis"]["fmax_mhz"] > result["synthesis"]["constraint_mhz"] == 25
    assert b"LFE5U-85F" in Path(result["path"]).read_bytes()[:100]

    built = core / "tokenizer_board"
    top = json.loads((built / "netlist.json").read_text())["modules"]["tokenizer_board"]
    [gpio0] = re.findall(r'COMP "(\w+)" SITE "L2"', (built / "pins.lpf").read_text())
    pins = [cell["connections"] for cell in top["cells"].values()]
    assert {"B": top["ports"][gpio0]["bits"], "I": ["1"], "T": ["0"]} in pins


def test_what_a_board_cannot_take(external, small):
    for core, board, cause in ((external, "ulx3s", "no AXI memory"), (small, "arty", "ulx3s")):
        with pytest.raises(TokrtlError, match=cause):
            tokrtl.build_board(core, board)


@pytest.mark.slow
@pytest.mark.xdist_group("yowasp")
def test_one_file_has_the_bitstream_and_the_image(tiny_of, tmp_path, cli):
    options = {"profile": "small", "tables": "flash", "flash_offset": 0x20000}
    core = shutil.copytree(tiny_of("icebreaker", **options), tmp_path / "core")
    said = cli("build", core, "--board", "icebreaker").stdout
    file = core / "tokenizer_board" / "tokenizer_flash.bin"
    assert f"iceprog {file}" in said
    assert b"\x7e\xaa\x99\x7e" in file.read_bytes()[:100]  # an iCE40's preamble
    assert file.read_bytes()[0x20000:] == (core / "tokenizer.img").read_bytes()
