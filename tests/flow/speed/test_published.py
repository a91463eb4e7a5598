"""From a race to the tables of docs/speed.md."""

from scripts.figures import speed
from scripts.figures.routes import Route
from scripts.measure.race import peer_values
from tokrtl.speed.scores import Speed


def peer(new, seen, parallel, parallel_seen, prompt):
    figures = Speed(
        name="peer",
        version="1.0",
        call="batch",
        different=0,
        megabytes_per_second=new,
        seen_megabytes_per_second=seen,
        parallel_megabytes_per_second=parallel,
        parallel_seen_megabytes_per_second=parallel_seen,
        prompt_microseconds=prompt,
    )
    return {"values": peer_values(dict.fromkeys(speed.TEXTS, figures))}


def core(new, seen, prompt_clocks):
    more = {"seen": seen, "prompt_clocks": prompt_clocks}
    values = {name: dict.fromkeys(speed.TEXTS, figure) for name, figure in more.items()}
    return {"values": dict.fromkeys(speed.TEXTS, new) | values}


def test_the_fastest_core_meets_the_best_peer_and_losses_are_bold():
    cores = {"gpt2": core(1, 1, 100), "gpt2.4-lanes.cache": core(3, 4, 200)}
    at_100_mhz = {"values": {"mhz_by_seed": dict.fromkeys("123", 100)}}
    figures = {
        "race": cores,
        "routes": {Route(name).name: at_100_mhz for name in cores},
        "race-peers": {"a": peer(150, 200, 250, 1000, 4), "b": peer(100, 500, 200, 800, 1)},
    }

    def first_column(name):
        rows = (line.split(" | ") for line in speed.TABLES[name](figures).splitlines()[2:])
        return [row[1] for row in rows if len(row) > 1]

    leads = ["2.00 × a", "**0.80 × b**", "1.20 × a", "**0.40 × a**", "**0.50 × b**"]
    assert first_column("race-leads") == leads
    assert first_column("race") == ["100.0", "300.0", "150.0 b", "100.0 b"]
    assert first_column("race-seen") == ["100.0", "400.0", "200.0", "500.0"]
    assert first_column("race-parallel") == ["250.0 / 1000.0", "200.0 / 800.0"]
    assert first_column("race-prompt") == ["1.00", "2.00", "4.00", "1.00"]
