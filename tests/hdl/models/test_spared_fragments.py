"""What stands before the long-fragment unit of lanes: the replay, and the memory of runs."""

import random
from itertools import groupby

import pytest
from amaranth.lib import data
from amaranth.sim import Simulator

from tokrtl.hdl.lib.traceback import step_layout
from tokrtl.hdl.models.bpe.long import runs
from tokrtl.hdl.models.bpe.long.replay import MOST_SYMBOLS, MOST_TOKENS, Replay

SYMBOL = data.StructLayout({"symbol": 8, "last": 1})
TOKEN = data.StructLayout({"code": 16, "last": 1})


def fragments_for_the_unit(block, fragments, tokens_of, last_step_of=None):
    """Checks the tokens of all `fragments`, and gives those that the unit was asked about."""
    rng, answers, asked = random.Random(1), [], []

    async def send(ctx, port, field, values):
        for count, value in enumerate(values, 1):
            if rng.random() < 0.2:
                await ctx.tick().repeat(rng.choice([1, 3]))
            ctx.set(port.p, {field: value, "last": count == len(values)})
            ctx.set(port.valid, 1)
            await ctx.tick().until(port.ready)
            ctx.set(port.valid, 0)

    async def receive(ctx, port, field):
        values = []
        while True:
            ctx.set(port.ready, is_ready := rng.random() < 0.8)
            *_, valid, item = await ctx.tick().sample(port.valid, port.p)
            if valid and is_ready:
                values.append(item[field])
                if item.last:
                    ctx.set(port.ready, 0)
                    return values

    async def unit(ctx):
        while True:
            asked.append(fragment := await receive(ctx, block.to_unit, "symbol"))
            for length in range(1, len(fragment) + 1) if last_step_of else ():
                ctx.set(block.steps.p, last_step_of(fragment[:length]))
                ctx.set(block.steps.valid, 1)
                await ctx.tick()
                ctx.set(block.steps.valid, 0)
            await send(ctx, block.from_unit, "code", tokens_of(fragment))

    async def lane(ctx):
        for fragment in fragments:
            await send(ctx, block.i, "symbol", fragment)
            answers.append(await receive(ctx, block.o, "code"))

    simulator = Simulator(block)
    simulator.add_clock(1e-8)
    simulator.add_testbench(unit, background=True)
    simulator.add_testbench(lane)
    simulator.run_until(1e-8 * 10 * sum(len(fragment) + 3 for fragment in fragments))
    assert answers == list(map(tokens_of, fragments))
    return asked


def replayed(fragments):
    def tokens_of(fragment):
        """Its first symbol says how many there are, and each depends on all of its symbols."""
        return list(random.Random(bytes(fragment)).randbytes(fragment[0]))

    return fragments_for_the_unit(Replay(SYMBOL, TOKEN), fragments, tokens_of)


def recalled(fragments, longest=runs.MOST_SYMBOLS):
    def steps_of(fragment):
        """Here a token is a run of a symbol, at most as long as that symbol's number."""
        for symbol, run in groupby(fragment):
            count = len(list(run))
            for start in range(0, count, symbol):
                length = min(symbol, count - start)
                yield {"token": symbol << 8 | length, "length": length}

    return fragments_for_the_unit(
        runs.Runs(SYMBOL, TOKEN, step_layout(16, 128), longest),
        fragments,
        lambda fragment: [step["token"] for step in steps_of(fragment)],
        lambda prefix: list(steps_of(prefix))[-1],
    )


@pytest.mark.parametrize(
    ("symbols", "tokens", "is_kept"),
    [
        (MOST_SYMBOLS, MOST_TOKENS, True),
        (MOST_SYMBOLS + 1, 1, False),
        (65, MOST_TOKENS + 1, False),
        (65, 1, True),
    ],
)
def test_the_unit_is_spared_what_can_be_kept(symbols, tokens, is_kept):
    fragment = [tokens] * symbols
    assert replayed([fragment] * 3) == [fragment] * (1 if is_kept else 3)


def test_any_difference_goes_to_the_unit():
    same = [3] * 70
    others = [same[:-1], [*same, 3], [2, *same[1:]], [*same[:-1], 2], [*same[:9], 2, *same[10:]]]
    fragments = [one for other in [*others, same * 2] for one in (same, other)]
    assert replayed(fragments) == fragments


def test_a_new_fragment_reaches_the_unit_before_its_end():
    block, offers = Replay(SYMBOL, TOKEN), []

    async def bench(ctx):
        ctx.set(block.i.valid, 1)
        for _ in range(5):
            offers.append(ctx.get(block.to_unit.valid))
            await ctx.tick()

    simulator = Simulator(block)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert any(offers)


def test_a_run_teaches_all_shorter_ones_of_its_kind():
    taught = [[9] * 40, [5, *[9] * 30], [128] * 128]
    known = [run[:length] for length in (2, 9, 10, 19, 30, 128) for run in taught]
    longer = [9] * 41
    assert recalled([*taught, *known, longer, longer, longer[:-1]]) == [*taught, longer]


@pytest.mark.parametrize(
    "other",
    [[9], [*[9] * 20, 8], [9, 8, *[9] * 20], [9, 9, *[8] * 20], [9] * (runs.MOST_SYMBOLS + 1)],
    ids=["one symbol", "other end", "other second", "two runs", "too long"],
)
def test_what_is_no_such_run_goes_to_the_unit_and_teaches_nothing(other):
    run = [9] * 40
    assert recalled([run, other, other, run]) == [run, other, other]


def test_a_run_of_too_many_tokens_goes_to_the_unit():
    fitting = [2] * (2 * runs.MOST_TOKENS)
    assert recalled([[*fitting, 2], [*fitting, 2], fitting]) == [[*fitting, 2]] * 2


def test_a_run_that_the_unit_may_cut_is_not_kept():
    assert recalled([[9] * 21, [9] * 20] * 2, longest=20) == [[9] * 21, [9] * 20, [9] * 21]


def test_rare_kinds_replace_each_other_and_not_one_in_use():
    usual, rare = [3] * 9, [[symbol] * 12 for symbol in range(4, 4 + runs.KINDS + 3)] * 2
    fragments = [one for run in rare for one in (usual, run)]
    assert recalled(fragments) == [usual, *rare]
