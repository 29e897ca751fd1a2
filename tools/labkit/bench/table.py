# SPDX-License-Identifier: Apache-2.0
"""The results as text."""

from collections.abc import Iterator, Sequence

from . import wording
from .results import LIMITS, MOST_GROWTH, Results, growth
from .wording import figure, times

# The first of them that has run is the yardstick.
_BASELINES = ("dlm", "gluster", "passthrough", "etlm")


def _align(alignments: str, rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(f"{cell:{alignment}{width}}" for cell, alignment, width
                               in zip(row, alignments, widths)).rstrip() for row in rows)


def _figures(results: Results) -> Iterator[list[str]]:
    measured = {stack for by_stack in results.workloads.values() for stack in by_stack}
    against = next((stack for stack in _BASELINES if stack in measured), _BASELINES[0])
    yield ["workload", "stack", "median", "unit", "min-max", "rounds", f"speed vs {against}",
           "commits/op"]
    for name, by_stack in results.workloads.items():
        baseline = by_stack.get(against)
        for stack, summary in by_stack.items():
            commits = summary.commits_per_operation
            yield [name, stack, figure(summary.median), summary.unit,
                   f"{figure(summary.min)}-{figure(summary.max)}", str(len(summary.values)),
                   times(baseline.speed_of(summary.median)) if baseline else "",
                   "" if commits is None else f"{commits:.4f}"]


def _verdicts(results: Results) -> Iterator[list[str]]:
    stacks = list(dict.fromkeys(comparison.stack for comparison in results.comparisons))
    if "etlm" in stacks:
        stacks += LIMITS
    yield ["workload", "against", *stacks, "target", "verdict"]
    for comparison in results.comparisons:
        yield [comparison.workload, comparison.against,
               *(times(comparison.speeds.get(stack)) for stack in stacks),
               wording.target(comparison), wording.verdict(comparison)]


def _ceilings(results: Results) -> Iterator[list[str]]:
    yield ["workload", "stack", "worst round", "unit", "at most", "verdict"]
    for check in results.ceilings:
        yield [check.workload, check.stack, f"{check.worst:.4g}", check.unit, f"{check.most:g}",
               wording.VERDICTS[check.holds]]


def _growth(small: Results, large: Results) -> Iterator[list[str]]:
    yield ["workload", "stack", "small", "large", "unit", "time", "MiB", "MiB", "memory", "verdict"]
    for name, by_stack in large.workloads.items():
        for stack, after in by_stack.items():
            if before := small.workloads[name].get(stack):
                time, memory = growth(before, after)
                yield [name, stack, figure(before.median), figure(after.median), after.unit,
                       times(time), *(figure(own.peak_mib) if own.peak_mib else ""
                                      for own in (before, after)),
                       times(memory), wording.VERDICTS[max(time, memory or 0) <= MOST_GROWTH]]


def render_growth(small: Results, large: Results) -> str:
    return _align("<<>><>>>><", list(_growth(small, large))) + "\n"


def render(results: Results) -> str:
    parts = [wording.conditions(results), _align("<<><>>>>", list(_figures(results)))]
    if results.comparisons:
        verdicts = list(_verdicts(results))
        parts.append(_align("<<".ljust(len(verdicts[0]) - 1, ">") + "<", verdicts))
    if results.ceilings:
        parts.append(_align("<<><><", list(_ceilings(results))))
    if results.failures:
        parts.append("\n".join(
            f"FAILED {failure.workload} on {failure.stack}, round {failure.round}: "
            + " | ".join(failure.message.splitlines()[:3]) for failure in results.failures))
    return "\n\n".join(parts) + "\n"
