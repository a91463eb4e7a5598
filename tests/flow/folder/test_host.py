"""The C header, the Python module and the PYNQ example, against the Verilog."""

import json
import runpy
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from amaranth.lib import data

import tokrtl
from chat_cases import TEMPLATES
from support import ROOT, SMALL, added_token, bpe_json, ids_of, load, saved, tiny_wordpiece
from tokrtl.folder.manifest import Folder
from tokrtl.folder.package.host import host_files
from tokrtl.folder.package.sizes import most_ids_of
from tokrtl.golden.chat.rules import USER, Message
from tokrtl.golden.decoder import Ids, decode
from tokrtl.golden.document import Document
from tokrtl.golden.model import Model
from tokrtl.hdl.config import Build
from tokrtl.hdl.packing.store import OtherVocabularyStore
from tokrtl.run.inputs import design_of
from tokrtl.sim.backends.icarus import Icarus
from tokrtl.sim.beats import new_beats
from tokrtl.sources.source import load_source

pytestmark = pytest.mark.slow


def through_dma(core, requests, *, answers=1, decodes=False):
    """Each request is a transfer of plain bytes, and so is each packet that comes back."""
    design = design_of(Folder.open(core))
    design, simulator = design.of("decoder") if decodes else design, Icarus()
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
    assert host.unpack_text(b"a\xc3\x08") == ("a\ufffd", host.BAD_ID_OR_TABLE)
    with pytest.raises(ValueError, match="generated without"):
        host.pack("a", host.PAIR)


@pytest.fixture
def with_windows(tiny_of):
    options = {"pairs": True, "max_length": 4, "pad": True, "pad_id": 3, "offsets": True}
    return tiny_of("host-windows", in_band=True, in_bytes=4, stride=1, unescape="json", **options)


def test_the_python_module_reads_pairs_padding_and_offsets(with_windows):
    host = host_of(core := with_windows)
    [received] = through_dma(core, [host.pack("  x", host.PAIR), host.pack("ab")])
    offsets = [(2, 3), (0, 1), (1, 2), (0, 0)]
    assert host.unpack(received) == ([3, 1, 2, 3], [0, 1, 1, 0], [1, 1, 1, 0], offsets, 0)
    assert len(received) == host.answer_size(5, requests=2)


def test_the_python_module_packs_a_conversation(tmp_path):
    (tmp_path / "template").write_text(next(iter(TEMPLATES.values())))
    options = {"chat": True, "chat_template": tmp_path / "template", "profile": "small"}
    tokrtl.generate(SMALL, core := tmp_path / "core", in_band=True, unescape="json", **options)
    messages = [{"role": "system", "content": ""}, {"role": "user", "content": 'C:\\new "a"\n'}]
    as_json = [message | {"content": json.dumps(message["content"])[1:-1]} for message in messages]
    host = host_of(core)
    [received] = through_dma(core, host.pack_messages(messages))
    [packet] = tokrtl.encode(core, [as_json], simulator="icarus").documents
    assert (host.unpack(received).ids, len(packet.ids) > 9) == (packet.ids, True)
    assert len(received) <= host.answer_size(11, requests=2)
    for bad, cause in (
        ([], "needs a message"),
        ([{"role": "tool", "content": ""}], "'tool'"),
        ([{"role": "user", "content": "", "name": "Ann"}], "'name'"),
    ):
        with pytest.raises(ValueError, match=cause):
            host.pack_messages(bad)


def test_buffers_hold_the_answers_of_another_image(tmp_path):
    """Its template is longer, and so is a token."""
    options = {"chat": True, "decoder": True, "tables": "load", "headroom": 100, "in_band": True}

    def vocabulary(token, greeting):
        template = TEMPLATES["chatml"].replace("Be kind.", greeting)
        (tmp_path / "chat_template.jinja").write_text(template)
        ends = [added_token(text, special=True) for text in ("<|s|>", "<|e|>")]
        return load_source(saved(tiny_wordpiece("a", token, added_tokens=ends), tmp_path), options)

    own, other = vocabulary("x" * 5, ""), vocabulary("x" * 9, "a " * 300)
    hardware = own.hardware()
    other.pipelines(OtherVocabularyStore(hardware.record, uses_axi=False))  # raises unless it fits
    for name, text in host_files("tokenizer", hardware, own).items():
        (tmp_path / name).write_text(text)
    host = host_of(tmp_path)

    ids, _ = Model(other.spec).encode(Document(b"", messages=(Message(USER, b"a"),)))
    assert 1200 < 4 * (len(ids) + 1) <= host.answer_size(1)
    text, _ = decode(other.decoding, Ids([2] * 9))
    assert 90 == len(text) + 1 <= host.text_size(9)
    in_c = 'printf("%zu %zu", tokenizer_answer_size(1, 1), tokenizer_text_size(9));'
    assert printed_by(in_c, tmp_path, tmp_path) == f"{host.answer_size(1)} {host.text_size(9)}"


def test_the_bound_on_ids_allows_for_an_image_with_a_shorter_added_token():
    """Each `!` is then a token, and the text after it gets a prefix of eight ids."""
    prefix = {"type": "Prepend", "prepend": " " * 8}
    own, other = (
        load(bpe_json(added=[added_token(token)], normalizer=prefix))[0]
        for token in ("<a long token>", "!")
    )
    bound = most_ids_of(SimpleNamespace(spec=own, build=Build(tables="load")))
    assert len(ids_of(other, "!a" * 20)) == 200 <= bound.a_byte * 40 + bound.a_packet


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


def compile_c(program, core, scratch):
    (scratch / "main.c").write_text(program)
    flags = ("-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic")
    subprocess.run(["gcc", *flags, "-I", core, "main.c"], cwd=scratch, check=True)


def printed_by(statements, core, scratch):
    program = f'#include <stdio.h>\n#include "tokenizer.h"\nint main(void) {{ {statements} }}\n'
    compile_c(program, core, scratch)
    return subprocess.check_output(scratch / "a.out", text=True)


def test_the_c_header_escapes_text_and_refuses_options_that_the_core_lacks(with_windows, tmp_path):
    statements = r"""
        char buffer[16];
        printf("%.*s ", (int)tokenizer_escape(buffer, "C:\\new", 6), buffer);
        printf("%zu ", tokenizer_pack(buffer, TOKENIZER_OPTION_PAIR, "a", 1));
        printf("%zu", tokenizer_pack(buffer, 0x10, "a", 1));
    """
    assert printed_by(statements, with_windows, tmp_path) == r"C:\\new 5 0"


def test_the_c_header_packs_for_the_encoder_and_the_decoder(for_dma, tmp_path):
    compile_c(PROGRAM, for_dma, tmp_path)
    for side, printed in (("encoder", b"1 2 3 0 status 1"), ("decoder", b"a x status 0")):
        program = [tmp_path / "a.out", side]
        request = subprocess.check_output(program)
        [answer] = through_dma(for_dma, [request], decodes=side == "decoder")
        assert subprocess.check_output([*program, "unpack"], input=answer) == printed


class StandInDma:
    """The calls of PYNQ's driver, with the simulated core between its two channels."""

    def __init__(self, core):
        self._core, self._buffers, self._packets = core, [], []
        self.sendchannel = SimpleNamespace(transfer=self._send, wait=self._wait_until_sent)
        self.recvchannel = SimpleNamespace(transfer=self._buffers.append, wait=self._receive)

    def _send(self, request):
        self._packets += through_dma(self._core, [bytes(request)])

    def _wait_until_sent(self):
        assert len(self._packets) <= len(self._buffers), (
            "a long text waits for room for its windows"
        )

    def _receive(self):
        buffer, packet = self._buffers.pop(0), self._packets.pop(0)
        buffer[: len(packet)] = list(packet)
        self.recvchannel.transferred = len(packet)


@pytest.fixture
def pynq_example(monkeypatch, capsys, tmp_path):
    def run(core, *texts):
        overlay = SimpleNamespace(dma=StandInDma(core))
        pynq = SimpleNamespace(allocate=np.zeros, Overlay=lambda _: overlay)
        monkeypatch.setitem(sys.modules, "pynq", pynq)
        monkeypatch.setitem(sys.modules, "tokenizer_host", host_of(core))
        monkeypatch.setattr(sys, "argv", ["pynq_dma.py", str(tmp_path / "design.bit"), *texts])
        runpy.run_path(str(ROOT / "examples" / "pynq_dma.py"), run_name="__main__")
        return capsys.readouterr().out

    (tmp_path / "design.hwh").touch()
    return run


def test_the_pynq_example(for_dma, pynq_example, tmp_path):
    assert pynq_example(for_dma, "ab x", "é") == "1 2 3 (status 0)\n0 (status 0)\n"
    (tmp_path / "design.hwh").unlink()
    with pytest.raises(SystemExit, match=r"design\.hwh is missing"):
        pynq_example(for_dma, "a")


def test_the_pynq_example_takes_every_window_and_sends_plain_text(with_windows, pynq_example):
    """Read as an escape, the backslash would make two words of the last one. Padding is 3."""
    assert pynq_example(with_windows, "ab x ab a", r"a a\na").splitlines() == [
        "1 2 3 1 (status 16)",
        "1 2 1 3 (status 0)",
        "1 0 3 3 (status 0)",
    ]
