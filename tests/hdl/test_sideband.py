"""A field that no stage knows of arrives with the ids that its text gave."""

import random

import pytest
from amaranth.lib import data
from tokenizers import AddedToken, normalizers

from released import record
from support import ROUGH, saved
from tokrtl.hdl.config import Build
from tokrtl.hdl.lib.structs import field_of, pack
from tokrtl.hdl.packing.store import ROM
from tokrtl.hdl.pipeline import encoder_stages
from tokrtl.hdl.stage import Row
from tokrtl.sim.backends.amaranth_sim import stream_through
from tokrtl.sim.items import END, ID, is_end
from tokrtl.sources.source import load_source

SIDEBAND = data.StructLayout({"word": 5})
DOCUMENTS = [["abcab", " <s>", " ab" + "ab" * 35, " Cé水", " c"], [], ["b", " ca"]]
"""No token reaches across these words."""

MODELS = {
    "bpe": (record.byte_bpe, {}, {}),
    "small bpe": (record.character_bpe, {"fallback": True}, {"profile": "small"}),
    "steady bpe": (record.byte_bpe, {}, {"profile": "steady"}),
    "wordpiece": (record.wordpiece, {}, {}),
    "unigram": (record.unigram, {"fallback": True}, {}),
}


def items_in(layout, words):
    """Each character has the number of its word, from 1."""
    text = [(letter, number) for number, word in enumerate(words, 1) for letter in word]
    items = [
        pack(layout, value=ord(letter), first=n == 0, origin=n == 0, sideband=number)
        for n, (letter, number) in enumerate(text)
    ]
    return [*items, pack(layout, kind=END)]


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n == "wordpiece" else pytest.mark.slow) for n in MODELS]
)
def test_each_id_has_the_sideband_of_its_word(name, tmp_path):
    make, arguments, build = MODELS[name]
    tokenizer = make(random.Random(name), **arguments)
    tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), normalizers.NFC()])
    tokenizer.add_special_tokens([AddedToken("<s>", lstrip=True)])
    options = {"max_length": 99, "truncate_side": "left", "pad": True, "pad_id": 1}
    spec = load_source(saved(tokenizer, tmp_path), options).spec
    stages = encoder_stages(spec, {}, ROM, Build(**build))
    del stages["utf8"], stages["packets"]
    row = Row(stages, sideband=SIDEBAND)

    inputs = [item for words in DOCUMENTS for item in items_in(row.i.p.shape(), words)]
    sent, _, _ = stream_through(row, inputs, ROUGH, packets=len(DOCUMENTS), is_last=is_end)
    ids = [item for item in sent if field_of(row.o.p.shape(), "kind", item) == ID]

    tokenizer.enable_padding(length=99, pad_id=1)
    expected = []
    for words in DOCUMENTS:
        numbers = [number for number, word in enumerate(words, 1) for _ in word]
        encoding = tokenizer.encode("".join(words))
        for id_, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            expected.append((id_, numbers[end - 1] if end > start else 0))
    fields = ("value", "sideband")
    assert [tuple(field_of(row.o.p.shape(), f, item) for f in fields) for item in ids] == expected
