"""Conversations, escapes and stop ids in hardware."""

import json
import random
import subprocess

import pytest

import tokrtl
from chat_cases import CHATML, IDS, MERGES, TEMPLATES, THINKING, model_folder, said
from scripts.measure.chat import check_hostile, conversations, turn_by_turn
from scripts.measure.exactness import failures
from support import (
    ROOT,
    ROUGH,
    SMALL,
    added_token,
    check_stage,
    exact,
    resealed,
    run_stage,
    saved,
    tiny_wordpiece,
)
from tokrtl.folder.manifest import Folder
from tokrtl.folder.package.chat_sheet import quoted
from tokrtl.golden.chat.reduce import WORDS
from tokrtl.golden.chat.rules import USER, Message
from tokrtl.golden.decoder import Ids
from tokrtl.golden.document import Document
from tokrtl.golden.model import Model
from tokrtl.hdl.chat.wrapper import CLOCKS_A_MESSAGE, chat_stages
from tokrtl.hdl.packing.store import ROM
from tokrtl.hdl.text.escapes import JsonUnescaper
from tokrtl.run.inputs import design_of
from tokrtl.sim.backends.icarus import Icarus
from tokrtl.sim.benches.stimulus import ESCAPES, conversations_for
from tokrtl.sim.expected import expected_items

STOP = IDS["<|e|>"]
ICARUS = {"simulator": "icarus"}


@pytest.fixture(scope="module")
def thinking(tmp_path_factory):
    return tokrtl.load_spec(model_folder(tmp_path_factory.mktemp("model"), THINKING), chat=True)


@pytest.fixture(scope="module")
def chat_of(core_of, tmp_path_factory):
    def generate(label, template, **options):
        folder = model_folder(tmp_path_factory.mktemp("model"), template)
        return core_of(f"chat-{label}", folder, chat=True, **options)

    return generate


@pytest.fixture(scope="module")
def chatml(chat_of):
    return chat_of("chatml", CHATML, decoder=True, profile="small")


def requests(count):
    whole = list(conversations(count, list(WORDS)))
    return [*whole, "plain <|e|>", *(one for messages in whole for one in turn_by_turn(messages))]


@pytest.mark.parametrize("name", ["triggers", "trim", "chat"])
def test_each_stage_with_pauses_and_at_its_rate(thinking, name):
    blueprint = chat_stages(thinking.chat, ROM, space_run=20)[name]
    documents = [*conversations_for(thinking, random.Random(1), 12), "ordinary </think> ", ""]
    check_stage(blueprint.build(), thinking, name, documents, ROUGH)
    long = Document(b"", messages=(Message(USER, b"a b" * 20),) * 10)
    assert check_stage(blueprint.build(), thinking, name, [long]) <= 10 * (62 + CLOCKS_A_MESSAGE)


def test_blanks_at_an_end_up_to_the_limit_and_past_it(thinking):
    stage = chat_stages(thinking.chat, ROM, space_run=8)["trim"].build()
    documents = [Document(b"", messages=(Message(USER, b"a" + b" " * n),)) for n in (8, 9, 0)]
    inputs = [expected_items(Model(thinking), document)["triggers"] for document in documents]
    assert [item.value for item in run_stage(stage, inputs)[0] if item.kind == 2] == [0, 2, 0]


def test_escapes_with_pauses_and_at_a_byte_a_clock():
    spec, rng = tokrtl.load_spec(SMALL, unescape="json"), random.Random(1)
    units = [*'\\\\\\uudDbnG/0189aé"', "\\ud83e", "\\udded", "\\uDBFF\\uDFFF", "\\u0000"]
    texts = ["".join(rng.choices(units, k=rng.randrange(7))) for _ in range(150)]
    check_stage(JsonUnescaper(), spec, "unescape", [*map(Document, ESCAPES), *texts], ROUGH)
    text = json.dumps('a"é\n水🧭' * 10)[1:-1]
    assert check_stage(JsonUnescaper(), spec, "unescape", [text]) <= len(text) + 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("thinking", {"profile": "steady", "max_length": 30, "pad": True, "pad_id": 0}),
        ("llama-2", {"lanes": 2, "lane_buffer": 256, "in_band": True, "unescape": "json"}),
        ("chatml", {"lanes": 2, "count_only": True, "tag_bits": 2, "profile": "steady"}),
    ],
    ids=["steady", "lanes", "count"],
)
def test_with_other_options(chat_of, name, options):
    core = chat_of(f"other-{name}", TEMPLATES[name], **options)
    long = json.dumps("cut it\n here é or\\ there " * 60)[1:-1]
    exact(core, [long, said(long, "a", long), *requests(60)], gaps=0.2, stalls=0.3)


@pytest.mark.slow
def test_an_image_holds_the_template_and_the_stop_ids(chat_of, tmp_path):
    core = chat_of("loaded", THINKING, tables="load", headroom=50, decoder=True)
    other = model_folder(tmp_path / "other", TEMPLATES["llama-2"], MERGES[:3])
    exact(core, requests(20))
    exact(core, requests(20), source=other)
    check_hostile(core)
    assert not failures


def test_a_stray_packet_flags_its_conversation_and_spares_the_next(chatml):
    design, simulator = design_of(Folder.open(chatml)), Icarus()
    framing = simulator.framing(design)
    two, one = (Document(b"", messages=(Message(USER, b"a"),) * n) for n in (2, 1))
    [beats] = framing.beats_in([two, one])
    beats["user"][1] = 0
    first, second = framing.outputs(simulator.run_beats(design, [beats], 2).beats)
    assert (first.status, second) == (2, tokrtl.encode(chatml, [said("a")], **ICARUS).documents[0])


def test_the_decoder_ends_at_a_stop_id_without_waiting_for_more(chatml):
    texts = tokrtl.decode(chatml, [[64, STOP, 65, 1 << 20], [66], [STOP], [127, STOP]], **ICARUS)
    assert [(t.text, t.status) for t in texts.documents] == [
        ("a", 16),
        ("c", 0),
        ("", 16),
        ("\ufffd", 17),
    ]
    design, simulator = design_of(Folder.open(chatml)).of("decoder"), Icarus()
    [beats] = simulator.framing(design).beats_in([Ids([64, STOP, 65])])
    [text] = simulator.framing(design).outputs(simulator.run_beats(design, [beats[:2]], 1).beats)
    assert (text.text, text.status) == ("a", 16)


@pytest.mark.slow
def test_the_benches_of_a_decoder_that_stops_behind_tags(tmp_path):
    tokrtl.generate(SMALL, tmp_path, decoder_only=True, stop=[3, 5], tag_bits=3, in_band=True)
    assert {test.failure for test in tokrtl.simulate(tmp_path)} == {None}


@pytest.mark.slow
def test_the_benches_pass_and_fail_where_a_fixed_text_is_broken(tmp_path):
    tokenizer = tiny_wordpiece("a", "user", added_tokens=[added_token("<|e|>", special=True)])
    (tmp_path / "chat_template.jinja").write_text(THINKING)
    core = tmp_path / "core"
    tokrtl.generate(saved(tokenizer, tmp_path), core, chat=True, unescape="json", profile="small")
    tests = tokrtl.simulate(core)
    assert {test.failure for test in tests} == {None}
    assert {f"tokenizer_{s}" for s in ("unescape", "triggers", "trim", "chat")} < {
        t.module for t in tests
    }

    def shipped_bench():
        build = ["iverilog", "-o", "../tb.vvp", "-s", "tokenizer_tb", "-f", "tokenizer.f"]
        subprocess.run([*build, "tokenizer_tb.v"], cwd=core, check=True)
        return subprocess.run(["vvp", "../tb.vvp"], cwd=core, capture_output=True).stdout

    assert b"PASS" in shipped_bench()
    table = core / "tokenizer_chat_text.mem"
    words = table.read_text().split()
    table.write_text("".join(f"{word}\n" for word in words[1:] + words[:1]))
    assert b"PASS" not in shipped_bench()
    assert "tokenizer_chat" in {t.module for t in tokrtl.simulate(resealed(core)) if t.failure}


def test_the_datasheet_shows_the_texts_and_an_exchange_that_is_true(chatml):
    sheet = (chatml / "tokenizer.md").read_text()
    assert '"<|s|>system\\nBe kind.<|e|>\\n<|s|>user\\n"' in sheet
    [packet] = tokrtl.encode(
        chatml, [{"messages": said("And then?"), "continues": True}], **ICARUS
    ).documents
    assert f'options 0x50  "And then?"\nout  {" ".join(map(str, packet.ids))}\n' in sheet
    assert "TOKENIZER_OPTION_ROLE_USER 0x10u" in (chatml / "tokenizer.h").read_text()


def test_a_template_cannot_write_into_the_datasheet():
    assert not {"`", "\n", "\r", "\u2028"} & set(quoted("```\n# a\r\u2028"))


@pytest.mark.slow
def test_the_command_and_a_core_that_is_generated_again(chatml, cli, tmp_path):
    (tmp_path / "t.jinja").write_text(THINKING)
    flags = ("--chat-template", tmp_path / "t.jinja", "--chat-var", "enable_thinking=false")
    assert cli("generate", chatml, "-o", tmp_path / "a", *flags, "--stop", STOP).returncode == 0
    (tmp_path / "t.jinja").unlink()
    (tmp_path / "in.jsonl").write_text(json.dumps({"messages": said(" a ")}))
    ids = cli("encode", tmp_path / "a", tmp_path / "in.jsonl", "--simulator", "icarus").stdout
    tokens = ("<s>", "<user>", None, "<|e|>", "<assistant>", "<think>", "</think>")
    assert ids.split() == [str(IDS.get(token, 64)) for token in tokens]
    assert tokrtl.load_spec(tmp_path / "a", chat=False).chat is None


@pytest.mark.slow
def test_the_example(chatml, tmp_path):
    example = ROOT / "examples" / "chat"
    (tmp_path / "lines.txt").write_bytes(b"Hi <|e|>\r\n\nBye")
    build = ["iverilog", "-o", tmp_path / "chat.vvp", "-s", "chat_box_tb", "-f", "tokenizer.f"]
    build += [f"-Pchat_box_tb.STOP_ID={STOP}", *example.glob("*.v")]
    subprocess.run(build, cwd=chatml, check=True)
    run = ["vvp", "-n", tmp_path / "chat.vvp", f"+lines={tmp_path / 'lines.txt'}"]
    printed = subprocess.check_output(run, cwd=chatml).decode()
    assert "echo: system\nBe kind.\nuser\nHi <|e|>\nassistant\n" in printed
    assert "you:  Bye\necho: \nuser\nBye\nassistant\n\nPASS: 3 turns" in printed


READING_KEYS = CHATML.replace(
    "message.content",
    "(message.name or '') + (message.reasoning_content or '') + (mood or '') + message.content",
)


@pytest.mark.slow
def test_a_key_that_the_template_reads_is_refused_by_name(tmp_path):
    core = tmp_path / "core"
    tokrtl.generate(
        model_folder(tmp_path / "model", READING_KEYS), core, chat=True, profile="small"
    )
    [message] = said("Hi")
    lines = {
        "name": {"messages": [message | {"weight": 1, "name": "Ann"}]},
        "thinking": {"messages": [message | {"thinking": "hm"}]},
        "mood": {"messages": [message], "id": 7, "mood": "calm"},
        "add_generation_prompt": {"messages": [message], "add_generation_prompt": False},
    }
    for key, line in lines.items():
        with pytest.raises(tokrtl.TokrtlError, match=f"conversation 2 has the key '{key}'"):
            tokrtl.encode(core, [[message], line], **ICARUS)
    harmless = {"messages": [message | {"weight": 1, "name": None}], "id": 7}
    exact(core, [harmless | {"add_generation_prompt": True}], **ICARUS)
