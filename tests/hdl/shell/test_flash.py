"""Tables in SPI flash, through the model of a 25-series part."""

import shutil
from dataclasses import replace

import pytest

import tokrtl
from soak import Interruption, judge
from support import PROSE, SMALL, exact, resealed
from tokrtl import TokrtlError
from tokrtl.folder.manifest import Folder
from tokrtl.golden.decoder import Ids
from tokrtl.golden.document import Document
from tokrtl.hdl.shell.flash import WAKING_CLOCKS, verifying_clocks
from tokrtl.run.inputs import design_of
from tokrtl.sim.backends.verilator import Verilator
from tokrtl.sources.source import load_source

slow_on_flash = pytest.mark.xdist_group("on-flash")


@pytest.mark.slow
@slow_on_flash
def test_encoder_and_decoder_are_exact_and_ready_in_the_stated_time(on_flash):
    documents = [PROSE[:200], b"", "é水🧭 " + "=" * 70, b"<|endoftext|>\xff a"]
    assert exact(on_flash, documents, gaps=0.2, stalls=0.3).decoder.different == 0
    design = design_of(Folder.open(on_flash))
    _, run = Verilator().run(design, [Document(b"a")])
    assert run.ready == pytest.approx(verifying_clocks(len(design.image)), abs=100)


@pytest.mark.slow
@slow_on_flash
@pytest.mark.parametrize(
    "fault",
    [
        lambda image: b"\xff" * len(image),
        lambda image: bytes(len(image)),
        lambda image: image[:-1] + bytes([image[-1] ^ 1]),
        lambda image: image[:999] + bytes([image[999] ^ 8]) + image[1000:],
        lambda image: image[:1000],
    ],
    ids=["blank, or absent with a pull-up", "absent", "last bit", "a table's bit", "cut short"],
)
def test_bad_flash_gives_status_bit_3(on_flash, fault):
    design = design_of(Folder.open(on_flash))
    design = replace(design, image=fault(design.image))
    packets, _ = Verilator().run(design, [Document(b"the sea"), Document(b"")])
    assert [(packet.ids, packet.status) for packet in packets] == [([], 8)] * 2


@pytest.mark.slow
@slow_on_flash
def test_a_reset_in_the_middle_of_a_read_recovers(on_flash):
    design, vocabulary = design_of(Folder.open(on_flash)), load_source(on_flash, {})
    events = []
    for delay in range(0, 160, 9):  # a read takes about 130 clocks
        events += [Interruption(b"the sea, the", delay), Document(b"a"), Document(b"thereafter")]
        events += [Interruption(b"", 30_000), Interruption(b"", 9000 + delay)]
    counts, fault = judge(design, vocabulary, Verilator(), [*events, Document(b"the end")])
    assert (fault, counts["documents"] > 30) == (None, True)


@pytest.mark.slow
@slow_on_flash
@pytest.mark.parametrize("delay", [100, WAKING_CLOCKS + 100])
def test_a_reset_while_the_flash_wakes_does_not_select_it_too_soon(on_flash, delay):
    design, vocabulary = design_of(Folder.open(on_flash)), load_source(on_flash, {})
    events = [Interruption(b"", delay), Document(b"the end")]
    counts, fault = judge(design, vocabulary, Verilator(), events)
    assert (fault, counts["documents"]) == (None, 1)


@pytest.mark.slow
def test_the_benches_pass_and_fail_for_a_core_that_does_not_wake_the_flash(tiny_of, tmp_path):
    core = tiny_of("flash", tables="flash", profile="small", decoder=True)
    results = {test.test: test.failure for test in tokrtl.simulate(core)}
    assert ("flash_faults" in results, set(results.values())) == (True, {None})

    broken = shutil.copytree(core, tmp_path / "broken")
    for shell in broken.glob("*_shell.v"):
        shell.write_text(shell.read_text().replace("8'hab", "8'haa"))
    design = design_of(Folder.open(resealed(broken)))
    [text], _ = Verilator().run(design.of("decoder"), [Ids([1])])
    assert text.status == 8


def test_an_image_past_the_end_of_the_flash_is_refused(tmp_path):
    with pytest.raises(TokrtlError, match=r"image.* [\d,]{5,} bytes.*16,777,216"):
        tokrtl.generate(SMALL, tmp_path, tables="flash", flash_offset=(1 << 24) - 100)


def test_what_a_board_has_no_room_for(tiny_of):
    for offset, board, sizes in (
        (0x10000, "icebreaker", r"has 104,090 bytes, and the image of [\d,]+ .* 0x20000"),
        ((4 << 20) - 64, "tang-primer-20k", r"image.* [\d,]+ bytes.*4,194,304"),
    ):
        core = tiny_of(f"at-{offset}", tables="flash", profile="small", flash_offset=offset)
        with pytest.raises(TokrtlError, match=sizes):
            tokrtl.build_board(core, board)
