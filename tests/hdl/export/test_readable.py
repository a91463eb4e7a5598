"""What a person who debugs the Verilog needs to find in it."""

import re

import pytest

from support import ROOT
from tokrtl.folder.manifest import Folder
from tokrtl.hdl.export.convert import to_verilog
from tokrtl.sources.source import load_source


def code_of(core):
    text = "".join((core / file).read_text() for file in Folder.open(core).verilog)
    return re.sub(r"//.*", "", text)


@pytest.mark.parametrize("core", ["small", "in_band", "external"])
def test_every_net_has_a_plain_name(core, request):
    code = code_of(request.getfixturevalue(core))
    assert re.findall(r"\b_\d+_\b|\\\S+|\b_signal\w*|\b_like\w*", code) == []


def test_a_module_says_what_it_does_and_what_its_bits_are(small):
    header, _, body = (small / "tokenizer_utf8.v").read_text().partition("module tokenizer_utf8 ")
    assert "Utf8Decoder, in hdl/text/utf8.py" in header
    assert "A byte a clock." in header
    assert re.search(r"Bits of i__payload\n.* 7:0  data\n.* 8  keep\n", header)
    assert "22:21  kind: 0 TEXT, 1 ID, 2 END, 3 UNKNOWN" in header
    assert re.search(r"= skid_in__o__payload__keep &", body)


def test_states_have_names(external):
    text = (external / "tokenizer_shell.v").read_text()
    assert re.search(r"States, in fsm_state\n.* 0: Serve\n.* 1: Drain\n", text)
    assert "fsm_state == STATE_DRAIN" in text
    assert not re.search(r"fsm_state == \d", text)


def test_source_locations_are_relative_and_true(small):
    text = "".join(path.read_text() for path in small.glob("*.v"))
    assert str(ROOT) not in text and "site-packages" not in text
    file, line = re.search(r"= skid_in__o__payload__keep &.*// (\S+):(\d+)", text).groups()
    assert "i.p.keep & ~last_byte_done" in (ROOT / file).read_text().splitlines()[int(line) - 1]


@pytest.mark.slow
def test_a_module_comes_out_the_same_whatever_is_converted_with_it(in_band):
    def stages():
        return load_source(in_band, {}).hardware().elaborate("core").stages

    alone = {name: text for one in stages()[::2] for name, text in to_verilog([one]).items()}
    assert len(alone) > 2 and alone.items() <= to_verilog(stages()[::-1]).items()
