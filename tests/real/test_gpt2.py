"""The real vocabulary, from the Hub, in the generated Verilog."""

import json
import random
import re
from statistics import median

import pytest
from huggingface_hub import hf_hub_download

import tokrtl
from support import GPT2, PROSE, exact
from tokrtl.speed.hard_texts import hard_texts

pytestmark = [pytest.mark.hub, pytest.mark.slow, pytest.mark.xdist_group("gpt2")]


def test_known_answers(gpt2, cli):
    texts = ["--text", "Hello, world", "--text", "", "--text", "<|endoftext|>"]
    assert cli("encode", gpt2, *texts).stdout == "15496 11 995\n\n50256\n"
    plain = cli("encode", gpt2, *texts[4:], "--plain-text", "--no-template")
    assert plain.stdout == "27 91 437 1659 5239 91 29\n"


def test_all_merges_are_in_about_two_megabits(gpt2):
    assert len(tokrtl.load_spec(gpt2).model.pair_ranks) == 50_000
    assert json.loads((gpt2 / "manifest.json").read_text())["table_bits"] < 2_200_000


def test_every_token(gpt2):
    exact(gpt2, list(tokrtl.load_spec(gpt2).token_bytes().values()))


def made_up_code(rng):
    """5 kB with what code has and prose lacks: indents, operators, numbers, rulers, long names."""
    words = re.findall("[A-Za-z]+", PROSE.decode())

    def name():
        return rng.choice(["_", "", "."]).join(rng.choices(words, k=rng.randint(1, 4)))

    def line():
        ruler = rng.choice("-=*#") * rng.randrange(100)
        return " " * 4 * rng.randrange(5) + rng.choice(
            [
                f"def {name()}(self, {name()}: int = {rng.getrandbits(20):#x}) -> None:",
                f"{name()}[{rng.randrange(999)}:] {rng.choice('|&^+')}= ~({name()} << {name()})",
                f'"""{name()}\'s {name()}."""\n',
                f"if ({name()} != {rng.random()}) {{\t// {name()}\r",
                f"# {ruler}",
            ]
        )

    return "\n".join(line() for _ in range(100))


def test_source_code_with_gaps_and_stalls(gpt2):
    exact(gpt2, [made_up_code(random.Random(seed)) for seed in range(80)], gaps=0.2, stalls=0.7)


def test_a_byte_a_clock(gpt2):
    text = PROSE * 100
    assert exact(gpt2, [text]).bytes_per_clock > 0.95
    assert exact(gpt2, [text[n : n + 64] for n in range(0, len(text), 64)]).bytes_per_clock > 0.9


@pytest.mark.parametrize("unit", ["-", " ", "a", "7", "*", "=-"])
def test_runs_are_exact_and_linear(gpt2, unit):
    exact(gpt2, ["Hello" + (unit * n)[:n] for n in (*range(1, 140), 1023, 1024, 1025)])
    assert exact(gpt2, ["Hello" + (unit * 32768)[:32768]]).bytes_per_clock > 1 / 6


def test_code_points_from_every_block(gpt2):
    codes = [code for code in (*range(0x800), *range(0x800, 0x110000, 61)) if code >> 11 != 27]
    exact(gpt2, ["a{0}1{0} {0}'s".format(chr(code)) for code in codes])


def test_random_bytes(gpt2):
    rng = random.Random(1)
    result = exact(gpt2, [rng.randbytes(rng.randrange(8)) for _ in range(5000)])
    assert 0 < result.invalid_utf8 < result.documents


def test_cocotb_benches(gpt2, cli):
    result = cli("sim", gpt2)
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "15 passed, 0 failed")


def test_vocab_and_merges_give_the_same_model(gpt2):
    hf_hub_download(GPT2, "merges.txt")
    spec = tokrtl.load_spec(hf_hub_download(GPT2, "vocab.json"))
    assert spec.model == tokrtl.load_spec(gpt2).model


def test_the_steady_profile(tmp_path):
    result = tokrtl.generate(GPT2, tmp_path, profile="steady")
    assert (result.table_bits < 2_600_000, result.targets[0].fits) == (True, True)
    exact(tmp_path, [made_up_code(random.Random(seed)) for seed in range(20)], gaps=0.2, stalls=0.7)
    exact(tmp_path, [b" ".join(tokrtl.load_spec(tmp_path).token_bytes().values())])
    hard = hard_texts(1)
    for kind in ("a run of spaces", "grid tables", "DNA in lines of 80", "lines of 65 digits"):
        assert exact(tmp_path, [hard[kind]]).bytes_per_clock > 0.95
    prompts = [PROSE[start : start + 100] for start in range(0, 500, 100)]
    assert median(tokrtl.encode(tmp_path, [prompt]).clocks for prompt in prompts) <= 200
