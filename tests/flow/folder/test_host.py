"""The C header, the Python module and the PYNQ example, against the Verilog."""

import runpy
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from amaranth.lib import data

import tokrtl
from chat_cases import TEMPLATES
from support import ROOT, SMALL
from tokrtl.folder.manifest import Folder
from tokrtl.run.inputs import design_of
from tokrtl.sim.backends.icarus import Icarus
from tokrtl.sim.beats import new_beats

pytestmark = pytest.mark.slow


def through_dma(core, requests, *, answers=1, decodes=False):
    """Each request is a transfer of plain bytes, and so is each packet that comes back."""
    design = design_of(Folder.open(core))
    design, simulator = design.decoder if decodes else design, Icarus()
    word_in, word_out = ("<u4", "u1") if decodes else ("u1", "<u4")
    layout = data.StructLayout({**simulator.framing(design).layout_in.members, "ends_beat": 1})
    transfers = []
    for request in requests:
        words = np.frombuffer(request, word_in)
        transfers.append(new_beats(layout, len(words), data=words, keep=1))
        transfers[-1]["last"][-1] = 1
    beats = np.concatenate(list(simulator.run_beats(design, transfers, answers).beats))
    packets = np.split(beats, np.flatnonzero(beats["last"][:-1]) + 1)
    return [packet["data"].astype(word_out).tobytes() for packet in packets]


def host_of(core):
    return SimpleNamespace(**runpy.run_path(core / "tokenizer_host.py"))


def test_the_python_module_packs_for_the_encoder_and_the_decoder(for_dma):
    host, texts = host_of(for_dma), ["ab x a", "", b"a \xff", "x " * 9]
    received = through_dma(for_dma, map(host.pack, texts), answers=4)
    answers = [(answer.ids, answer.status) for answer in map(host.unpack, received)]
    assert answers == [([1, 2, 3, 1], 0), ([], 0), ([1, 0], host.INVALID_UTF8), ([3] * 9, 0)]
    for text, answer in zip(texts, received, strict=True):
        assert len(answer) <= host.answer_size(len(text))
    with pytest.raises(ValueError, match="no whole answer"):
        host.unpack(received[0][:-1])

    [text] = through_dma(for_dma, [host.pack_ids([1, 3, 99])], decodes=True)
    assert host.unpack_text(text) == ("a x", host.BAD_ID_OR_TABLE)
    assert len(text) <= host.text_size(3)


def test_the_python_module_reads_pairs_padding_and_offsets(tiny_of):
    options = {"pairs": True, "max_length": 4, "pad": True, "pad_id": 3, "offsets": True}
    host = host_of(core := tiny_of("host-offsets", in_band=True, in_bytes=4, **options))
    [received] = through_dma(core, [host.pack("  x", host.PAIR), host.pack("ab")])
    offsets = [(2, 3), (0, 1), (1, 2), (0, 0)]
    assert host.unpack(received) == ([3, 1, 2, 3], [0, 1, 1, 0], [1, 1, 1, 0], offsets, 0)
    assert len(received) == host.answer_size(5, requests=2)


def test_the_python_module_packs_a_conversation(tmp_path):
    (tmp_path / "template").write_text(next(iter(TEMPLATES.values())))
    options = {"chat": True, "chat_template": tmp_path / "template", "profile": "small"}
    tokrtl.generate(SMALL, core := tmp_path / "core", in_band=True, **options)
    messages = [{"role": "system", "content": ""}, {"role": "user", "content": "Hi"}]
    host = host_of(core)
    [received] = through_dma(core, host.pack_messages(messages))
    [packet] = tokrtl.encode(core, [messages], simulator="icarus").documents
    assert (host.unpack(received).ids, len(packet.ids) > 9) == (packet.ids, True)
    assert len(received) <= host.answer_size(2, requests=2)


PROGRAM = """
#include <stdio.h>
#include "tokenizer.h"
int main(int count, char **words) {
    static const uint32_t ids[] = {1, 3};
    unsigned char buffer[256];
    tokenizer_token tokens[9];
    unsigned status;
    size_t size = count > 2 ? fread(buffer, 1, sizeof buffer, stdin) : 0;
    long n, found;
    if (count == 2) {
        size = words[1][0] == 'e' ? tokenizer_pack(buffer, 0, "ab x \\xff", 6)
                                  : tokenizer_pack_ids(buffer, 0, ids, 2);
        return !fwrite(buffer, size, 1, stdout);
    }
    if (words[1][0] == 'e') {
        found = tokenizer_unpack(buffer, size, tokens, 9, &status);
        for (n = 0; n < found; n++) printf("%u ", (unsigned)tokens[n].id);
    } else printf("%.*s ", (int)tokenizer_unpack_text(buffer, size, &status), (char *)buffer);
    printf("status %u", status);
    return size > (words[1][0] == 'e' ? tokenizer_answer_size(6, 1) : tokenizer_text_size(2));
}
"""


def test_the_c_header_packs_for_the_encoder_and_the_decoder(for_dma, tmp_path):
    (tmp_path / "main.c").write_text(PROGRAM)
    flags = ("-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic")
    subprocess.run(["gcc", *flags, "-I", for_dma, "main.c"], cwd=tmp_path, check=True)
    for side, printed in (("encoder", b"1 2 3 0 status 1"), ("decoder", b"a x status 0")):
        program = [tmp_path / "a.out", side]
        request = subprocess.check_output(program)
        [answer] = through_dma(for_dma, [request], decodes=side == "decoder")
        assert subprocess.check_output([*program, "unpack"], input=answer) == printed


class StandInDma:
    """The calls of PYNQ's driver, with the simulated core between its two channels."""

    def __init__(self, core):
        self._core, self._buffers = core, []
        self.sendchannel = SimpleNamespace(transfer=self._buffers.append, wait=self._run)
        self.recvchannel = SimpleNamespace(transfer=self._buffers.append, wait=lambda: None)

    def _run(self):
        answer, request = self._buffers[-2:]
        [received] = through_dma(self._core, [bytes(request)])
        answer[: len(received)] = list(received)
        self.recvchannel.transferred = len(received)


def test_the_pynq_example(for_dma, monkeypatch, capsys):
    overlay = SimpleNamespace(dma=StandInDma(for_dma))
    pynq = SimpleNamespace(allocate=np.zeros, Overlay=lambda _: overlay)
    monkeypatch.setitem(sys.modules, "pynq", pynq)
    monkeypatch.setitem(sys.modules, "tokenizer_host", host_of(for_dma))
    monkeypatch.setattr(sys, "argv", ["pynq_dma.py", "design.bit", "ab x", "é"])
    runpy.run_path(str(ROOT / "examples" / "pynq_dma.py"), run_name="__main__")
    assert capsys.readouterr().out == "1 2 3 (status 0)\n0 (status 0)\n"
