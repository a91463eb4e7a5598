"""`make soak`: random tokenizers and options, text, bad bytes, stalls and resets, in Verilator.

Every packet is held against the reference library, and a flag against the stated limits. A round
follows from its seed alone, and a failure is shrunk and saved.
"""

import json
import logging
import os
import random
import shutil
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer

import random_tokenizers as random_
import tokrtl
from chat_cases import NAMED, TEMPLATES
from random_families import CLASSES
from random_tokenizers import coin
from scripts.measure.sources import python_with_tokenizers_1
from tokrtl.folder.image import image_of, other_vocabulary
from tokrtl.folder.manifest import Folder
from tokrtl.golden.chat.reduce import random_conversation
from tokrtl.golden.chat.rules import Message
from tokrtl.golden.document import Document, decode, is_valid
from tokrtl.golden.escapes import unescape
from tokrtl.golden.finish import INVALID_UTF8, LIMIT_PASSED, TRUNCATED
from tokrtl.golden.model import Model
from tokrtl.golden.tokenizers_1 import VARIABLE
from tokrtl.hdl.config import LIMITS
from tokrtl.run.inputs import design_of
from tokrtl.sim.backends.verilator import Verilator
from tokrtl.sim.backends.verilog import Reset
from tokrtl.sim.beats import new_beats
from tokrtl.sim.benches.stimulus import random_packets
from tokrtl.sim.decoding import compare_decoder
from tokrtl.sim.design import Traffic
from tokrtl.sim.expected import as_sent
from tokrtl.sim.limits import TextLimits
from tokrtl.sources.source import own_vocabulary

BUILDS = (
    {},
    {"tables": "load", "headroom": 30, "in_band": True},
    {"tables": "load", "headroom": 30, "tag_bits": 3, "registers": True},
    {"tables": "axi", "headroom": 30},
    {"profile": "small"},
    {"lanes": 2, "lane_buffer": 256, "tables": "load", "headroom": 30, "in_band": True},
    {"profile": "steady", "target": "ecp5-85f"},
    {"profile": "steady", "tables": "load", "headroom": 30},
    {"profile": "steady", "lanes": 2, "lane_buffer": 256},
    {"profile": "small", "tables": "flash"},
    {"in_bytes": 8, "out_ids": 3},
    {"lanes": 3, "lane_buffer": 256, "out_ids": 3},
    {"lanes": 4, "lane_buffer": 512, "out_ids": 4, "tables": "load", "headroom": 30},
    {"lanes": 5, "lane_buffer": 256, "out_ids": 2, "in_band": True},
    {"lanes": 2, "lane_buffer": 256, "out_ids": 8, "in_bytes": 3},
    {"tables": "axi", "memory_width": 32, "in_bytes": 4, "out_ids": 2, "in_band": True},
    {"tables": "axi", "memory_width": 128, "profile": "small"},
    {"lanes": 8, "lane_buffer": 256, "out_ids": 4},
    {"profile": "steady", "lanes": 8, "lane_buffer": 512, "out_ids": 2},
    {"lanes": 2, "lane_buffer": 256, "count_only": True},
    {"count_only": True, "in_band": True, "tag_bits": 2},
    {"tables": "flash", "target": "xc7a35t", "registers": True},
    {"target": "gw2a-18", "tag_bits": 5},
    # Most of these caches are so small that every entry is fought over.
    {"word_cache": 4},
    {"word_cache": 8, "lanes": 2, "lane_buffer": 256, "out_ids": 4},
    {"word_cache": 16, "lanes": 3, "out_ids": 2, "tables": "load", "headroom": 30},
    {"word_cache": 4, "lanes": 2, "profile": "steady", "out_ids": 3, "in_bytes": 3},
    {"word_cache": 64, "tables": "axi", "headroom": 30, "in_band": True},
    {"word_cache": 32, "lanes": 2, "count_only": True, "in_bytes": 16},
    {"word_cache": 8, "lanes": 9, "lane_buffer": 512, "out_ids": 8},
    {"word_cache": 16, "lanes": 4, "lane_buffer": 256, "out_ids": 4, "fragment_length": 16},
    {"word_cache": 8, "lanes": 6, "out_ids": 3, "tables": "load", "headroom": 30},
    {"word_cache": 1024, "profile": "steady", "in_bytes": 1, "tag_bits": 2},
)
"""Their number shares no factor with that of the kinds, so the rounds go through every pair."""

ALWAYS_BPE = ("bpe", "character-bpe", "affixed-bpe", "sentencepiece-bpe", "ranks", "tekken")

LARGE_EVERY = 19
"""One round in so many has a steady core with over 100,000 merges."""

LOWERED = sorted(LIMITS.keys() - {"piece_length"})
SHORT_WORDS = (" a", " b", " ab", " ba", " a\0", "\0 a", "a", ",", ", ", "\n", "   ", "1", " é")
BATCHES = 12
MOST_PAIRINGS = 10_000
"""With windows, the bytes of a pair's first half times those of its second."""


class Interruption(NamedTuple):
    """A reset, after `cut`, the start of a document, and `delay` clocks."""

    cut: bytes
    delay: int


def random_events(rng, special, size, *, pairs, chat=False, repeats=False):
    """With `repeats`, much of the text is made of a few short texts, so that a cache has hits."""
    few = [random_.text(rng, 2, special) for _ in range(30 if repeats else 0)]

    def half():
        data = random_.text(rng, rng.choice([3, 20, 150, 150, 1500]), special).encode()
        if few and coin(rng, 0.7):
            words = [*rng.sample(few, rng.choice([2, 5, 30])), *rng.sample(SHORT_WORDS, 4)]
            data = "".join(rng.choices(words, k=len(data) // 4)).encode()
        if coin(rng, 0.02):
            data += random_.text(rng, 2, special).encode() * rng.randrange(300)
        for _ in range(rng.choice([0] * 8 + [1, 5])):
            at = rng.randint(0, len(data))
            data = (
                data[:at]
                + bytes(rng.choices(random_.BAD_BYTES, k=rng.randrange(3)))
                + data[at + 1 :]
            )
        return data

    events = []
    while size > 0:
        if coin(rng, 0.02):
            events.append(Interruption(half()[: rng.randrange(20)], rng.choice([0, 5, 50, 500])))
        pair = half() if pairs and coin(rng) else None
        events.append(Document(half(), coin(rng, 0.2), coin(rng, 0.8), pair))
        if chat and coin(rng, 0.7):
            roles = [role for role, _ in random_conversation(rng)]
            messages = tuple(Message(role, half()) for role in roles)
            events[-1] = Document(b"", messages=messages, continues=coin(rng, 0.2))
        size -= events[-1].size
        if few and coin(rng, 0.05):  # with no cuts too, a short document is a word
            short = [Document(text.encode(), coin(rng)) for text in rng.sample(SHORT_WORDS, 5)]
            events += rng.choices(short, k=100)
            size -= 200
    return events


def mostly_even(rng, events, spec, special):
    """Where offsets are trimmed, one no-break space flags a document. So few may keep theirs."""
    model = Model(spec)
    units = [unit.encode() for unit in (*random_.RARE, *special, "\\t", "\\r", "\\f")]
    uneven = [unit for unit in units if model.encode(Document(b"a%sa" % unit))[1] & LIMIT_PASSED]

    def even(data):
        return data and reduce(lambda rest, unit: rest.replace(unit, b""), uneven, data)

    return [
        event._replace(data=even(event.data), pair=even(event.pair))
        if isinstance(event, Document) and coin(rng, 0.9)
        else event
        for event in events
    ]


def with_few_pairings(event):
    """A pair has a window for each pairing of its halves' windows: millions, if both are long.

    So the shorter half is cut. The longer stays as it is, and may still pass `--window-hold`.
    """
    if not (isinstance(event, Document) and event.data and event.pair):
        return event
    if len(event.data) < len(event.pair):
        return event._replace(data=event.data[: MOST_PAIRINGS // len(event.pair)])
    return event._replace(pair=event.pair[: MOST_PAIRINGS // len(event.data)])


def is_sound(document, unescapes):
    halves = document.halves
    return all(is_valid(half) and (not unescapes or unescape(decode(half))[1]) for half in halves)


def judge(design, vocabulary, simulator, events):
    """Counts of what was compared, and the first fault, if any."""
    reference, unescapes = vocabulary.reference, vocabulary.spec.unescapes
    limits = TextLimits(vocabulary.spec, design.limits)
    framing = simulator.framing(design)
    records, stretches, sent = [], [[]], 0
    for event in events:
        if isinstance(event, Interruption):
            [begun] = framing.beats_in([Document(event.cut)])
            records += [*framing.beats_in(stretches[-1]), begun[:-1], Reset(sent, event.delay)]
            stretches.append([])
        else:
            stretches[-1].append(event)
            sent += 1
    run = simulator.run_beats(design, [*records, *framing.beats_in(stretches[-1])], sent)
    answers = np.split(np.concatenate([new_beats(framing.layout_out, 0), *run.beats]), run.resets)
    counts = Counter(resets=len(stretches) - 1, hits=run.words.get("hit", 0))
    if len(answers) != len(stretches):
        return counts, "a hang"
    for documents, answer in zip(stretches, answers, strict=True):
        packets = list(framing.outputs([answer]))
        if len(packets) > len(documents) or (
            documents is stretches[-1] and len(packets) < len(documents)
        ):
            return counts, f"{len(packets)} packets for {len(documents)} documents"
        trusted = reference.encode_all(documents)
        for document, packet, tokens in zip(documents, packets, trusted, strict=False):
            if packet.status & ~(INVALID_UTF8 | TRUNCATED) == LIMIT_PASSED:
                if not (limit := limits.passed_by(document)):
                    return counts, f"{document} is flagged, and passes no limit"
                counts[
                    f"flagged, {limit}" if tokens is not None else "refused by the reference"
                ] += 1
                continue
            status = packet.status & TRUNCATED | (not is_sound(document, unescapes))
            if tokens is None or packet != as_sent(tokens, status, design.build):
                return counts, f"{document} gave {packet}, not {tokens}"
            counts.update(documents=1, bytes=0 if status & TRUNCATED else document.size)
    return counts, None


def shrink(items, fails):
    """What is left of `items`, a list or bytes, when no stretch of them can go."""
    size = len(items)
    while size:
        start = 0
        while start < len(items):
            if fails(fewer := items[:start] + items[start + size :]):
                items = fewer
            else:
                start += size
        size //= 2
    return items


def shrunk(events, fails):
    events = shrink(events, lambda fewer: bool(fewer) and fails(fewer))

    def still_fails(number, name, data):
        return fails(
            [*events[:number], events[number]._replace(**{name: data}), *events[number + 1 :]]
        )

    for number, event in enumerate(events):
        for name, data in event._asdict().items():
            if isinstance(data, bytes):
                fewest = shrink(data, partial(still_fails, number, name))
                events[number] = events[number]._replace(**{name: fewest})
    return events


def soak_round(seed, size, output, only=""):
    """One core, and if it loads its tables three vocabularies."""
    rng, folder = random.Random(seed), output / f"seed-{seed}"
    builds = [build for build in BUILDS if not only or only in build]
    kind, build = random_.ALL_KINDS[seed % len(random_.ALL_KINDS)], builds[seed % len(builds)]
    if seed % LARGE_EVERY == LARGE_EVERY - 1 and not only:
        kind, build = "large-bpe", {"profile": "steady"}
    if kind in ALWAYS_BPE and "profile" not in build and coin(rng, 0.3):
        build = build | {"fragment_length": rng.randint(16, 63)}
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.environ["TOKRTL_CACHE"] = str(folder / "cache")
    # What is truncated goes unchecked, and uncounted, so most cores keep all.
    whole = {} if coin(rng, 0.25) else {"max_length": 0, "pad": False}
    if kind in CLASSES and not whole:
        whole = {"max_length": rng.randint(4, 12), "pad": coin(rng)}
    front = {"unescape": "json"} if coin(rng, 0.3) else {}
    has_cache = "word_cache" in build
    if coin(rng, 0.4) and kind != "large-bpe" and not has_cache:
        (folder / "template").write_text(template := rng.choice(list(TEMPLATES.values())))
        front |= {"chat_var": {name: text for name, text in NAMED.items() if name in template}}
        front |= {"chat": True, "chat_template": folder / "template", "pairs": False}
    has_spans = coin(rng, 0.35) and "chat" not in front and "count_only" not in build
    if has_spans and kind not in ("large-bpe", *CLASSES) and not has_cache:
        whole, front = {}, random_.span_options(rng) | front
    if coin(rng, 0.15):  # so low that ordinary text passes them
        build = build | {name: rng.randint(4, 40) for name in LOWERED}
    if coin(rng, 0.3) and kind != "large-bpe":
        build = build | {"decoder": True}
    path, _, special = random_.generated(rng, kind, folder, **build, **whole, **front)
    special += random_.ESCAPES * ("unescape" in front) + ["</think>", "\n"] * ("chat" in front)
    core = Folder.open(folder / "core")
    design, vocabulary = design_of(core), own_vocabulary(core)
    totals = Counter(vocabularies=1)
    is_slow = core.build.uses_axi or core.build.is_small or kind == "large-bpe"
    size //= 8 if is_slow or vocabulary.spec.truncation else 1
    size //= 50 if core.build.uses_flash else 1
    for batch in range(BATCHES):
        if core.build.loads and batch in (BATCHES // 3, 2 * BATCHES // 3):
            try:
                other = other_vocabulary(core, random_.relative(rng, kind, path), front)
                design, vocabulary = replace(design, image=image_of(core, other)), other
                totals["vocabularies"] += 1
            except tokrtl.TokrtlError:
                totals["too large"] += 1
        pauses = {name: rng.choice([0, 0, 0.1, 0.5]) for name in ("gaps", "stalls")}
        traffic = Traffic(
            seed=rng.randrange(1 << 30), memory_latency=rng.choice([1, 9, 40, 70]), **pauses
        )
        events = random_events(
            rng,
            special,
            size // BATCHES,
            pairs=vocabulary.spec.pairs,
            chat="chat" in front,
            repeats=has_cache,
        )
        if vocabulary.spec.stride is not None:
            events = list(map(with_few_pairings, events))
        if vocabulary.spec.trims_offsets:
            events = mostly_even(rng, events, vocabulary.spec, special)
        run = partial(judge, design, vocabulary, Verilator(traffic))
        counts, fault = run(events)
        totals += counts
        if fault:
            events = shrunk(events, lambda fewer, run=run: run(fewer)[1] is not None)
            report = {
                "fault": run(events)[1],
                "traffic": repr(traffic),
                "events": list(map(repr, events)),
            }
            (folder / "failure.json").write_text(json.dumps(report, indent=1))
            return totals, f"seed {seed}, {kind}, {build}: FAILS, see {folder / 'failure.json'}"
    if vocabulary.decoding:
        packets = random_packets(vocabulary.decoding, seed, size // 200, in_band=core.build.in_band)
        decoded = compare_decoder(
            design, vocabulary.decoding, vocabulary.reference, packets, Verilator(traffic)
        )
        totals["decoded packets"] += decoded.checked
        if decoded.different:
            return totals, f"seed {seed}, {kind}, {build}: FAILS, {decoded.differences[0]}"
    if not totals["documents"]:
        return totals, f"seed {seed}, {kind}, {build}: FAILS, since nothing was checked"
    shutil.rmtree(folder)
    print(f"seed {seed}, {kind}, {build}: {dict(totals)}", flush=True)
    return totals, None


def main(
    megabytes: float = 100,
    seed: int = 1,
    round_megabytes: float = 4,
    output: Path = Path("build/soak"),
    jobs: int = os.cpu_count() or 1,
    only: str = "",
):
    """Rounds take seeds from --seed on. A slow or truncating core gets an eighth of the text.

    With --only, such as `word_cache`, all cores have that option.
    """
    logging.getLogger("tokrtl").setLevel(logging.ERROR)
    os.environ[VARIABLE] = str(python_with_tokenizers_1())
    totals = Counter()
    one_round = partial(soak_round, size=int(round_megabytes * 1e6), output=output, only=only)
    with ProcessPoolExecutor(jobs) as pool:
        rounds = [pool.submit(one_round, seed + n) for n in range(jobs)]
        for finished in rounds:
            counts, failure = finished.result()
            totals += counts + Counter(cores=1)
            if failure:
                sys.exit(failure)
            if totals["bytes"] < megabytes * 1e6:
                rounds.append(pool.submit(one_round, seed + len(rounds)))
    print(f"No difference, no false flag and no hang: {dict(totals)}")


if __name__ == "__main__":
    typer.run(main)
