"""What comes with the Verilog, run as its users run it: with no Python."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tokrtl
from support import SMALL, added_token, saved, tiny_wordpiece


def run(folder, *command):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def icarus(core, scratch, top="tokenizer"):
    program = scratch / "tb.vvp"
    sources = ("-f", "tokenizer.f", f"{top}_tb.v")
    assert run(core, "iverilog", "-g2005", "-o", program, "-s", f"{top}_tb", *sources).stderr == ""
    return run(core, "vvp", program)


def passed(result):
    return result.returncode == 0 and "PASS" in result.stdout


@pytest.mark.slow
def test_the_same_source_gives_the_same_bytes_anywhere(loaded, tmp_path, cli):
    options = ("--tables", "load", "--headroom", "20", "--decoder", "--registers")
    source = shutil.copy(SMALL, tmp_path / "renamed.json")
    assert (
        cli("generate", source, "-o", tmp_path / "b", *options, PYTHONHASHSEED="5").returncode == 0
    )
    assert run(tmp_path, "diff", "-r", loaded, "b").returncode == 0


@pytest.mark.slow
def test_the_bench_passes_under_fusesoc_and_fails_if_any_word_of_a_table_changes(copy, tmp_path):
    core = copy.rename(tmp_path / "core")
    fusesoc = (Path(sys.executable).with_name("fusesoc"), "--cores-root", core, "run", "--target")
    assert passed(run(tmp_path, *fusesoc, "default", "tokrtl:cores:tokenizer"))
    assert run(tmp_path, *fusesoc, "lint", "tokrtl:cores:tokenizer").returncode == 0

    table = core / "tokenizer_merges_slots.mem"
    *words, last = table.read_text().split()
    table.write_text("\n".join([*words, f"{int(last, 16) ^ 1 << 12:x}"]))
    result = run(tmp_path, *fusesoc, "sim", "tokrtl:cores:tokenizer")
    assert result.returncode != 0
    assert "FAIL: tokenizer_merges_slots.mem" in result.stdout


@pytest.mark.slow
@pytest.mark.parametrize("top", ["tokenizer", "tokenizer_decoder"])
def test_the_bench_loads_the_image_and_fails_if_it_changes(in_band, top, tmp_path):
    assert passed(icarus(in_band, tmp_path, top))
    core = shutil.copytree(in_band, tmp_path / "core")
    image = bytearray((core / "tokenizer.img").read_bytes())
    image[100] ^= 1
    (core / "tokenizer.img").write_bytes(image)
    result = icarus(core, tmp_path, top)
    assert (result.returncode, "FAIL: beat 0" in result.stdout) == (1, True)


@pytest.mark.slow
def test_the_bench_drives_wide_buses_and_flash(counting, for_dma, tiny_of, tmp_path):
    flash = tiny_of("flash", tables="flash", profile="small", decoder=True)
    for core in (counting, for_dma, flash):
        assert passed(icarus(core, tmp_path))
    for core in (for_dma, flash):
        assert passed(icarus(core, tmp_path, "tokenizer_decoder"))


@pytest.mark.slow
def test_the_bench_passes_under_verilator(external, tmp_path):
    options = (
        "--binary",
        "--Mdir",
        tmp_path,
        "--top-module",
        "tokenizer_tb",
        "-MAKEFLAGS",
        "OPT_FAST=-O0",
    )
    assert run(external, "verilator", *options, "-f", "tokenizer.f", "tokenizer_tb.v").stderr == ""
    assert passed(run(external, tmp_path / "Vtokenizer_tb"))


@pytest.mark.slow
def test_lint_is_clean(loaded, in_band, external, counting, on_flash, for_dma):
    cores = (loaded, in_band, external, counting, on_flash, for_dma)
    others = ((loaded, "_decoder"), (on_flash, "_both"), (for_dma, "_both"))
    for core, top in (*others, *((core, "") for core in cores)):
        files = ("tokenizer.vlt", "-f", "tokenizer.f")
        result = run(
            core, "verilator", "--lint-only", "-Wall", "--top-module", f"tokenizer{top}", *files
        )
        assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.slow
def test_two_cores_pasted_from_their_datasheets_work_in_one_design(tmp_path):
    design, files = "", []
    for name, tokens in (("no", ("a", "b")), ("null_", ("b", "a"))):
        tokrtl.generate(saved(tiny_wordpiece(*tokens), tmp_path), tmp_path / name, name=name)
        [pasted] = re.findall(
            r"(?s)```verilog\n(.*?)```", (tmp_path / name / f"{name}.md").read_text()
        )
        design += pasted.replace('"."', f'"{name}"')
        design += f"""
            assign {{{name}_s_axis_tdata, {name}_s_axis_tuser}} = {{"a", 8'd0}};
            assign {{{name}_s_axis_tvalid, {name}_s_axis_tkeep, {name}_s_axis_tlast}} = 7;
            assign {name}_m_axis_tready = 1;
            always @(posedge aclk) if ({name}_m_axis_tvalid)
                $display("{name}=%0d", {name}_m_axis_tdata);
        """
        files += [f"{name}/{file}" for file in (tmp_path / name / f"{name}.f").read_text().split()]
    clock = "reg aclk = 0, aresetn = 0; always #1 aclk = !aclk; initial #9 aresetn = 1;"
    (tmp_path / "both.v").write_text(
        f"module both; {clock} initial #300 $finish; {design} endmodule"
    )
    subprocess.run(["iverilog", "-g2005", *files, "both.v"], cwd=tmp_path, check=True)
    assert set(run(tmp_path, "vvp", "a.out").stdout.split()) == {"no=1", "null_=2"}


def test_the_tcl_hands_paths_to_vivado_as_text(copy, tmp_path):
    """Vivado's commands are stand-ins that print their arguments."""
    core = copy.rename(tmp_path / "[exit 3] $x {")
    (tmp_path / "vivado.tcl").write_text("""
        proc unknown {args} { return }
        proc get_property {args} { return 64 }
        proc add_files {flag files} { foreach file $files { puts [file exists $file] } }
        proc set_msg_config {args} { puts $args }
        proc synth_design {args} { puts $args }
        set script [lindex $argv 0]
        set argv {}
        source $script
    """)
    *found, strictness, synthesis = run(
        tmp_path, "tclsh", "vivado.tcl", core / "tokenizer.tcl"
    ).stdout.splitlines()
    listed = (core / "tokenizer.f").read_text().split()
    assert found == ["1"] * (len(listed) + len(list(core.glob("*.mem"))))
    assert synthesis == "-mode out_of_context -top tokenizer"
    assert strictness == "-id {Synth 8-4445} -new_severity ERROR"

    (core / "tokenizer_ids.mem").unlink()
    result = run(tmp_path, "tclsh", "vivado.tcl", core / "tokenizer.tcl")
    assert (result.returncode, "tokenizer_ids.mem is missing" in result.stderr) == (1, True)


@pytest.mark.slow
def test_fusesoc_defines_the_macro_for_ultraram(loaded, tmp_path):
    fusesoc = (Path(sys.executable).with_name("fusesoc"), "--cores-root", loaded, "run", "--setup")
    assert run(tmp_path, *fusesoc, "--target", "synth", "tokrtl:cores:tokenizer").returncode == 0
    scripts = "".join(path.read_text() for path in tmp_path.rglob("tokrtl*.tcl"))
    assert re.search(r"verilog_define \{TOKRTL_URAM=1", scripts)
    assert re.search(r"source \S*tokenizer_checks.tcl", scripts)


def test_the_c_header(loaded, tmp_path):
    (tmp_path / "main.c").write_text("""
        #include "tokenizer.h"
        int main(void) {
            uint32_t registers[64] = {[TOKENIZER_REG_BYTES / 4] = 5, 7};
            return tokenizer_read64(registers, TOKENIZER_REG_BYTES) != (7ull << 32 | 5)
                || TOKENIZER_REG_BYTES != 0x28 || TOKENIZER_COMMAND_LOAD != 2
                || TOKENIZER_OPTION_NO_TEMPLATE != 2 || TOKENIZER_STATUS_TRUNCATED != 4
                || TOKENIZER_IN_BAND_ID != 0x3FFFFFFF || TOKENIZER_IN_BAND_PADDING != 1u << 31
                || TOKENIZER_IN_BAND_TYPE_ID != 1u << 30 || TOKENIZER_TUSER_TYPE_ID != 1 << 9;
        }""")
    flags = ("-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic")
    subprocess.run(["gcc", *flags, "-I", loaded, "main.c"], cwd=tmp_path, check=True)
    assert run(tmp_path, "./a.out").returncode == 0


def test_a_core_with_no_registers_has_a_header_too(small):
    header = (small / "tokenizer.h").read_text()
    assert ("TOKENIZER_OPTION_PAIR" in header, "TOKENIZER_REG_" in header) == (True, False)
    assert run(small, "gcc", "-fsyntax-only", "-Wall", "tokenizer.h").stderr == ""


@pytest.mark.slow
def test_no_token_gets_into_any_file(tmp_path):
    token = 'CANARY"*/[exit]@NAME@$finish;\n!!python/name:'
    tokenizer = tiny_wordpiece(token, added_tokens=[added_token(f"<{token}>", special=True)])
    core = tmp_path / "core"
    tokrtl.generate(saved(tokenizer, tmp_path), core, decoder=True, registers=True)
    assert [p.name for p in core.iterdir() if p.is_file() and b"CANARY" in p.read_bytes()] == []


def test_the_datasheet_is_of_this_core(small, in_band):
    plain, framed = ((core / "tokenizer.md").read_text() for core in (small, in_band))
    assert "at most n ids if it is valid UTF-8, and 3 n whatever its bytes" in plain
    assert "| `--piece-lookahead` | 768 |" in plain
    assert "s_axil" not in plain
    assert "| `m_axis_tid` | out | 9 |" in framed
    assert f"of {(in_band / 'tokenizer.img').stat().st_size:,} bytes" in framed
