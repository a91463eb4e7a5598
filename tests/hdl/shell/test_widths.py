"""Wide buses, the width of memory, and the module that has both encoder and decoder."""

import shutil

import pytest

import tokrtl
from scripts.measure.decoders import through_and_back
from support import PROSE, exact, resealed

LENGTHS = [b" ".join([b"a", b"ab", b"x"][n % 3] for n in range(count)) for count in range(12)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"in_bytes": 4, "out_ids": 3, "offsets": True, "max_length": 5, "stride": 1},
        {"in_bytes": 16, "out_ids": 4, "decoder": True, "tables": "axi", "memory_width": 32},
        {"in_bytes": 1, "out_ids": 2, "lanes": 2, "lane_buffer": 256, "in_band": True},
    ],
    ids=["offsets", "decoder", "lanes"],
)
def test_packets_of_every_length_around_a_beat(options, tiny_of, request):
    core = tiny_of(f"wide-{request.node.callspec.id}", **options)
    exact(core, [*LENGTHS, b"a \xff"], gaps=0.3, stalls=0.3, simulator="icarus")


@pytest.mark.slow
def test_the_benches_pass_and_fail_for_a_beat_with_a_hole(for_dma, tmp_path):
    assert {test.failure for test in tokrtl.simulate(for_dma)} == {None}
    broken = shutil.copytree(for_dma, tmp_path / "broken")
    top = broken / "tokenizer.v"
    top.write_text(
        top.read_text().replace("endmodule", "initial force m_axis_tkeep = 15; endmodule")
    )
    with pytest.raises(tokrtl.TokrtlError, match="holes"):
        tokrtl.compare(resealed(broken), ["a x ab"], simulator="icarus")


@pytest.mark.slow
def test_a_wide_input_costs_no_clocks(tiny_of):
    core, text = tiny_of("wide-plain", in_bytes=8, out_ids=2), b"a x " * 500
    assert exact(core, [text] * 2, simulator="icarus").bytes_per_clock > 0.97


@pytest.mark.slow
def test_both_share_one_master(tiny_of):
    core = tiny_of("both", tables="axi", decoder=True, memory_width=128)
    texts = [b"a x", b"", b"x a " * 20 + b"x"]
    assert through_and_back(core, texts, "icarus") == texts


@pytest.mark.slow
@pytest.mark.xdist_group("on-flash")
def test_both_share_one_flash(on_flash):
    texts = [PROSE[:200], b"", "é水🧭".encode()]
    assert through_and_back(on_flash, texts, "verilator") == texts
