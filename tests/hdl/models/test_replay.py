import random

import pytest
from amaranth.lib import data
from amaranth.sim import Simulator

from tokrtl.hdl.models.bpe.long.replay import MOST_SYMBOLS, MOST_TOKENS, Replay

ITEM = data.StructLayout({"value": 8, "last": 1})


def tokens_of(fragment):
    """Its first symbol says how many there are, and each depends on all of its symbols."""
    return list(random.Random(bytes(fragment)).randbytes(fragment[0]))


def replayed(fragments):
    """The tokens of each fragment, and the fragments that the unit was asked about."""
    block, rng, answers, asked = Replay(ITEM, ITEM), random.Random(1), [], []

    async def send(ctx, port, values):
        for count, value in enumerate(values, 1):
            if rng.random() < 0.2:
                await ctx.tick().repeat(rng.choice([1, 3]))
            ctx.set(port.p, {"value": value, "last": count == len(values)})
            ctx.set(port.valid, 1)
            await ctx.tick().until(port.ready)
            ctx.set(port.valid, 0)

    async def receive(ctx, port):
        values = []
        while True:
            ctx.set(port.ready, is_ready := rng.random() < 0.8)
            *_, valid, item = await ctx.tick().sample(port.valid, port.p)
            if valid and is_ready:
                values.append(item.value)
                if item.last:
                    ctx.set(port.ready, 0)
                    return values

    async def unit(ctx):
        while True:
            asked.append(await receive(ctx, block.to_unit))
            await send(ctx, block.from_unit, tokens_of(asked[-1]))

    async def lane(ctx):
        for fragment in fragments:
            await send(ctx, block.i, fragment)
            answers.append(await receive(ctx, block.o))

    simulator = Simulator(block)
    simulator.add_clock(1e-8)
    simulator.add_testbench(unit, background=True)
    simulator.add_testbench(lane)
    simulator.run_until(1e-8 * 10 * sum(map(len, fragments)))
    assert answers == list(map(tokens_of, fragments))
    return asked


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
    block, offers = Replay(ITEM, ITEM), []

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
