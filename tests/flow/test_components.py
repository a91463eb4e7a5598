"""What an Amaranth user can put in a design."""

import re
import subprocess

import pytest
from amaranth import Module, Signal
from amaranth.back import verilog
from amaranth_boards.ulx3s import ULX3S_85F_Platform

import tokrtl
from support import ROUGH, SMALL, ids_of, saved, tiny_wordpiece
from tokrtl import TokrtlError
from tokrtl.folder.manifest import Folder
from tokrtl.golden.decoder import Ids
from tokrtl.golden.document import Document
from tokrtl.hdl.config import BUILD_OPTIONS, LIMITS
from tokrtl.hdl.lib.structs import field_of
from tokrtl.sim.backends.amaranth_sim import stream_through
from tokrtl.sim.beats import from_numbers
from tokrtl.sim.framing import DecoderFraming, EncoderFraming, wide_beats


def not_the_default(option):
    if option.kind is bool:
        return True
    if option.choices:
        return option.choices[-1]
    if option.most is None:
        return "xck26"
    return option.least if option.most == option.default else option.most


HARDWARE = {name: not_the_default(option) for name, option in (BUILD_OPTIONS | LIMITS).items()}


@pytest.mark.parametrize("name", HARDWARE)
def test_no_option_is_passed_over_in_silence(name):
    with pytest.raises(TokrtlError, match=f"load_spec cannot apply {name}=.*tokrtl\\."):
        tokrtl.load_spec(SMALL, **{name: HARDWARE[name]})
    if name not in (*LIMITS, "count_only"):
        with pytest.raises(TokrtlError, match=f"Core cannot apply {name}="):
            tokrtl.Core(tokrtl.load_spec(SMALL), **{name: HARDWARE[name]})


def test_a_default_may_be_given():
    assert tokrtl.load_spec(SMALL, lanes=1, tables="rom") == tokrtl.load_spec(SMALL)


def through(component, framing, given):
    def is_last(beat):
        return field_of(framing.layout_out, "last", beat)

    beats = wide_beats(framing.beats_in([given]), framing.layout_in)
    sent, _, _ = stream_through(component, beats, ROUGH, packets=1, is_last=is_last)
    [output] = framing.outputs([from_numbers(sent, framing.layout_out)])
    return output


def test_a_core_that_counts(tmp_path):
    core = tokrtl.Core(tokrtl.load_spec(saved(tiny_wordpiece(), tmp_path)), count_only=True)
    assert through(core, EncoderFraming(), Document(b"ab x a")).ids == [4]


def test_the_decoder():
    spec = tokrtl.load_spec(SMALL)
    ids = Ids(ids_of(spec, "the žluť"))
    assert through(tokrtl.Decoder(spec), DecoderFraming(), ids).text == "the žluť"


def sending_a(core):
    """A design that sends the document "a" for ever, and its output."""
    m = Module()
    m.submodules.core = core
    i, o = core.s_axis.t, core.m_axis.t
    valid, id_ = Signal(name="valid"), Signal(32, name="id")
    m.d.comb += [i.valid.eq(1), i.p.data.eq(ord("a")), i.p.keep.eq(1), i.p.last.eq(1)]
    m.d.comb += o.ready.eq(1)
    m.d.sync += [valid.eq(o.valid), id_.eq(o.p.data)]
    return m, [valid, id_]


def test_a_generated_folder_in_an_amaranth_design(small, tmp_path):
    design, ports = sending_a(tokrtl.VerilogCore(small))
    (tmp_path / "top.v").write_text(
        verilog.convert(design, ports=ports)
        + """module bench;
            reg clk = 0, rst = 1;
            wire valid;
            wire [31:0] id;
            always #1 clk = !clk;
            initial #10 rst = 0;
            initial #600 $finish;
            top top (.clk(clk), .rst(rst), .valid(valid), .id(id));
            always @(posedge clk) if (valid) $display("%0d", id);
        endmodule"""
    )
    sources = [*(small / file for file in Folder.open(small).verilog), "top.v"]
    subprocess.run(["iverilog", "-s", "bench", *sources], cwd=tmp_path, check=True)
    printed = subprocess.check_output(["vvp", "a.out"], cwd=tmp_path, text=True)
    assert set(map(int, printed.split())) == set(ids_of(tokrtl.load_spec(SMALL), "a"))


@pytest.mark.parametrize(("core", "decoder"), [("in_band", True), ("external", False)])
def test_it_has_every_port_and_gives_a_platform_its_files(core, decoder, request):
    folder = Folder.open(request.getfixturevalue(core))
    design, _ = sending_a(tokrtl.VerilogCore(folder.path, decoder=decoder))
    files = ULX3S_85F_Platform().prepare(design).files
    assert {*folder.verilog, *folder.files_ending(".mem")} <= files.keys()
    top = "tokenizer_decoder" if decoder else "tokenizer"
    header = (folder.path / f"{top}.v").read_text().partition("\n);")[0]
    instance = files["top.il"].partition(f"cell \\{top} ")[2].partition(" end\n")[0]
    assert set(re.findall(r"connect \\(\w+)", instance)) == set(
        re.findall(r"put wire .*?(\w+),?$", header, re.M)
    )
