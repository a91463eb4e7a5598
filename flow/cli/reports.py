"""Results as text for people."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..constraints.targets import LARGE_TARGETS, find_target
from ..golden.finish import STOPPED
from ..golden.options import flag_of
from ..sim.defaults import NOT_COVERED
from ..sim.progress import log

if TYPE_CHECKING:  # a command must not wait for what only the others need
    from ..folder.estimate import Fit
    from ..folder.inspection import Inspection
    from ..run.encode import Encoding
    from ..sim.benches.runner import BenchTest
    from ..sim.comparison import Comparison, Side
    from ..sim.reach.counts import Reach
    from ..speed.race import Benchmark
    from ..speed.scores import Speed
    from ..synth.result import Synthesis

STATUS_BITS = (
    "invalid UTF-8",
    "a limit was passed, so ids may differ",
    "truncated",
    "bad id or table",
    "ended at a stop id",
)


SHOWN = "ecp5-85f"
"""The target whose figures `inspect` gives, if it is asked for none."""

HOMES = {"rom": "", "ram": ", loaded", "external": ", external", "flash": ", in flash"}


def status_text(status: int, *, of_window: bool = False) -> str:
    texts = (*STATUS_BITS[:-1], "another window follows") if of_window else STATUS_BITS
    return "; ".join(text for bit, text in enumerate(texts) if status >> bit & 1) or "clear"


def warn_of_status(label: str, status: int) -> None:
    if status & ~STOPPED:
        log.warning("%s: status %d: %s", label, status, status_text(status))


def inspection_lines(result: Inspection, target: str | None, *, details: bool) -> Iterator[str]:
    merges = f", {result.merges:,} merges" * (result.merges > 0)
    yield f"{result.tokens:,} token ids ({result.added_tokens:,} added){merges}"
    steps = (f"{step}: {words}" for step, words in result.finishing.items())
    yield from (line for line in steps if details or not line.endswith(": none"))
    if details:
        yield from _table_lines(result)
        yield from fit_lines(result.targets)
        return
    yield _tables_text(result)
    yield from fit_lines(fit for fit in result.targets if fit.target == (target or SHOWN))
    if not target:
        yield from _verdict_lines(result.targets)


def _tables_text(result: Inspection) -> str:
    external = f", {result.external_bits:,} of them external" if result.external_bits else ""
    return f"{result.table_bits + result.decoder_table_bits:,} bits of tables{external}"


def _table_lines(result: Inspection) -> Iterator[str]:
    yield f"{'stage':<12}{'table bits':>12}"
    for stage in result.stages:
        yield f"{stage.name:<12}{stage.table_bits:>12,}"
        for table in stage.tables:
            yield f"{'':<26}{table.name}: {table.depth:,} x {table.width}" + HOMES[table.home]
    yield f"{'total':<12}{result.table_bits + result.decoder_table_bits:>12,}"
    if result.external_bits:
        yield f"{'external':<12}{result.external_bits:>12,}"


def _verdict_lines(fits: Sequence[Fit]) -> Iterator[str]:
    """A line for the targets that each set of options serves."""
    groups: dict[str, list[str]] = {}
    for fit in sorted(fits, key=lambda fit: (not fit.fits, not fit.would_fit_with)):
        remedy = f"fits with {fit.would_fit_with}" if fit.would_fit_with else "does not fit"
        groups.setdefault("fits" if fit.fits else remedy, []).append(fit.target)
    return (f"{verdict}: {', '.join(targets)}" for verdict, targets in groups.items())


def generated_lines(result: Inspection, output: Path, target: str | None) -> Iterator[str]:
    written = " and ".join(result.modules)
    yield (
        f"Wrote module {written} to {output}: {result.tokens:,} token ids "
        f"({result.added_tokens:,} added), {_tables_text(result)}"
    )
    yield from (f"{step}: {words}" for step, words in result.finishing.items())
    shown = [target] if target else [one.name for one in LARGE_TARGETS]
    yield from fit_lines(fit for fit in result.targets if fit.target in shown)
    if not target and (
        others := [f.target for f in result.targets if f.fits and f.target not in shown]
    ):
        yield f"it also fits {', '.join(others)}"


def fit_lines(fits: Iterable[Fit]) -> Iterator[str]:
    for fit in fits:
        excess = max(fit.brams - fit.brams_available, fit.urams - fit.urams_available)
        verdict = "fits" if fit.fits else "does not fit" + f", by {excess:,}" * (excess > 0)
        brams = f"an estimated {fit.brams} of {fit.brams_available} block RAMs"
        urams = f", {fit.urams} of {fit.urams_available} UltraRAMs" * (fit.urams > 0)
        luts = f", {round(fit.luts, -2):,} of {fit.luts_available:,} LUTs"
        remedy = f"; it would with {fit.would_fit_with}" if fit.would_fit_with else ""
        yield f"{fit.target}: {verdict} ({brams}{urams}{luts}){remedy}"


def _side_line(side: Side) -> str:
    if side.status is None:
        return f"  {side.name:<10} sent no packet"
    tokens = "  ".join(_token_text(side, n) for n in range(len(side.ids)))
    status = f"  (status: {status_text(side.status, of_window=True)})" if side.status else ""
    return f"  {side.name:<10} {tokens}{status}"


def _token_text(side: Side, n: int) -> str:
    words = [f"{side.ids[n]} {side.tokens[n]!r}"]
    if side.offsets:
        words.append("at {}-{}".format(*side.offsets[n]))
    if side.word_starts and side.word_starts[n]:
        words.append("(starts a word)")
    if side.type_ids[n]:
        words.append("(type 1)")
    if not side.attention_mask[n]:
        words.append("(padding)")
    return " ".join(words)


def _reach_text(kind: str, reach: Reach) -> str:
    words = [f"{reach.reached:,} of {reach.total:,} {kind.replace('_', ' ')}"]
    if reach.unreachable:
        words.append(f"no text can reach {reach.unreachable:,}")
    if missed := reach.total - reach.reached - reach.unreachable:
        words.append(f"none was found for {missed:,}")
    return "; ".join(words)


def _limit_text(name: str) -> str:
    return "that a core does not cover" if name == NOT_COVERED else f"past {flag_of(name)}"


def comparison_lines(result: Comparison, label_of: Callable[[int], str]) -> Iterator[str]:
    for difference in result.differences:
        window = "" if difference.window is None else f" of window {difference.window + 1:,}"
        how = f"differs at token {difference.token:,}{window}"
        if difference.is_false_flag:
            how = "is flagged, and passes no limit"
        elif difference.got == replace(difference.expected, name=difference.got.name):
            how = "has the right ids, and differs inside the core or in its number of packets"
        yield f"{label_of(difference.document)}: {how}"
        yield f"  {'text':<10} {difference.text!r}"
        yield _side_line(difference.got)
        yield _side_line(difference.expected)
        yield f"  first stage that differs: {difference.stage}"
    for wrong in result.decoder.differences if result.decoder else ():
        yield f"{label_of(wrong.document)}: the decoder's text differs"
        for name, side in wrong.sides.items():
            said = f"{side.text!r}  (status: {status_text(side.status)})" if side else "no packet"
            yield f"  {name:<10} {said}"
    yield f"documents      {result.documents:,}"
    yield f"bytes          {result.bytes:,}"
    yield f"ids            {result.ids:,}"
    for label, part in (("bytes a clock", result), ("decoder's", result.decoder)):
        if part and part.clocks:
            clocks = f"{part.clocks:,} clocks, {result.simulator}"
            yield f"{label:<15}{part.bytes_per_clock:.3f} ({clocks})"
    for kind, reach in (result.reached or {}).items():
        yield f"reached        {_reach_text(kind, reach)}"
    passed = (f"{count:,} {_limit_text(name)}" for name, count in result.limits_passed.items())
    yield f"flagged        {result.flagged:,}" + f" ({', '.join(passed)})" * bool(
        result.limits_passed
    )
    if result.invalid_utf8:
        yield f"invalid UTF-8  {result.invalid_utf8:,}"
    chain = f"core = golden model = {result.reference}"
    if result.reference is None:
        chain = f"core = golden model; {result.why_no_reference}"
    chain += ", where not flagged" * (result.flagged > 0)
    yield f"different      {result.different:,}" + f" ({chain})" * result.passed
    if not result.checked:
        yield "Nothing was checked: no document came back without a flag."
    if result.advice:
        yield result.advice


def bench_lines(tests: Sequence[BenchTest]) -> Iterator[str]:
    for test in tests:
        yield f"{'FAIL' if test.failure else 'pass'}  {test.module}  {test.test}"
        if test.failure:
            yield f"      {test.failure.splitlines()[0][:200]}"
    failed = sum(test.failure is not None for test in tests)
    yield f"{len(tests) - failed} passed, {failed} failed"


def _speed_line(name: str, *cells: str) -> str:
    *figures, worst, ids = cells
    return f"{name:<44}{''.join(f'{figure:>11}' for figure in figures)}  {worst:<46}{ids}"


def speed_cells(speed: Speed) -> Iterator[str]:
    for rate in (
        speed.megabytes_per_second,
        speed.seen_megabytes_per_second,
        speed.parallel_megabytes_per_second,
        speed.parallel_seen_megabytes_per_second,
    ):
        yield "" if rate is None else f"{rate:.1f}"
    yield f"{speed.prompt_microseconds:.2f}"
    yield f"{speed.worst_megabytes_per_second:.1f}, on {speed.worst_text}"
    yield f"{speed.different} texts differ" if speed.different else "exact"


def benchmark_lines(result: Benchmark) -> Iterator[str]:
    yield (
        f"{result.documents:,} documents, {result.bytes:,} bytes, "
        f"after a warm-up of {result.warm_up_bytes:,} bytes"
    )
    yield "MB/s on new text, and on the same text when it has been seen"
    yield f"Peers: their fastest call, on one thread and on all processors ({result.processors})"
    heads = ("new", "seen", "new, all", "seen, all", "100 B, us", "worst MB/s", "ids")
    yield _speed_line("", *heads)
    origin = "routed" if result.mhz_is_routed else "given"
    core = f"the core, simulated at {result.mhz:.1f} MHz ({origin})"
    yield _speed_line(core, *speed_cells(result.core))
    for peer in result.peers:
        name = f"{peer.name} {peer.version or ''}"
        yield f"{name:<44}{peer.problem}" if peer.problem else _speed_line(name, *speed_cells(peer))


def _share_lines(stalls: dict[str, int], total: int) -> Iterator[str]:
    for cause, clocks in sorted(stalls.items(), key=lambda entry: -entry[1]):
        yield f"{cause:<16}{clocks:>12,} clocks  {clocks / max(1, total):6.1%}"


def _word_lines(words: dict[str, int]) -> Iterator[str]:
    kinds = {"hit": "were hits", "absent": "were not in it", "too_long": "were too long for it"}
    total = sum(words[kind] for kind in kinds)
    yield f"Of {total:,} words that came to the cache:"
    for kind, about in kinds.items():
        yield f"{about:<22}{words[kind]:>12,}  {words[kind] / max(1, total):6.1%}"
    yield (
        f"It chose {words['kept'] + words['unfit']:,} to keep. Of those, {words['unfit']:,} were "
        "flagged or repaired, or had no ids or too many."
    )


def stall_lines(result: Encoding) -> Iterator[str]:
    yield f"{result.bytes:,} bytes took {result.clocks:,} clocks. The input was held back by:"
    yield from _share_lines(result.stalls, result.clocks)
    if result.lane_stalls:
        yield "The average lane waited for:"
        yield from _share_lines(result.lane_stalls, result.clocks)
    if result.words:
        yield from _word_lines(result.words)
    if result.advice:
        yield result.advice


def synthesis_lines(result: Synthesis) -> Iterator[str]:
    yield f"target      {result.target}"
    for label, key in (("LUTs", "luts"), ("flip-flops", "ffs"), ("block RAMs", "brams")):
        yield f"{label:<12}{getattr(result, key):,} of {result.available[key]:,}"
    if result.urams:
        yield f"{'UltraRAMs':<12}{result.urams:,} of {result.available['urams']:,}"
    for resource, excess in result.overflows.items():
        yield f"does not fit: it needs {excess:,} more {resource} than {result.target} has"
    if result.would_fit_with:
        yield f"it would fit, by an estimate, with {result.would_fit_with}"
    if not find_target(result.target).family.router:
        yield "not routed: these are Yosys's counts, and there is no timing"
    if result.fmax_mhz and result.constraint_mhz and (path := result.critical_path):
        verdict = "meets" if result.fmax_mhz >= result.constraint_mhz else "MISSES"
        yield f"fmax        {result.fmax_mhz:.1f} MHz ({verdict} {result.constraint_mhz:g} MHz)"
        if len(result.fmax_by_seed) > 1:
            each = (f"{mhz:.1f} with {seed}" for seed, mhz in result.fmax_by_seed.items())
            yield f"by seed     {', '.join(each)}"
        yield f"critical path: {path.logic_ns} ns of logic, {path.routing_ns} ns of routing"
        yield f"  from {path.start}"
        yield f"  to   {path.end}"
    for kind, path in result.port_paths.items():
        total = path.logic_ns + path.routing_ns
        yield f"ports, {kind + ':':<9}{total:.2f} ns, from {path.start} to {path.end}"
