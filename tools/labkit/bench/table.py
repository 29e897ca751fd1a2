# SPDX-License-Identifier: Apache-2.0
"""The results as text."""

from collections.abc import Iterator, Sequence

from . import wording
from .results import LIMITS, Results
from .wording import figure, times


def _align(alignments: str, rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(f"{cell:{alignment}{width}}" for cell, alignment, width
                               in zip(row, alignments, widths)).rstrip() for row in rows)


def _figures(results: Results) -> Iterator[list[str]]:
    yield ["workload", "stack", "median", "unit", "min-max", "rounds", "speed vs dlm", "commits/op"]
    for name, by_stack in results.workloads.items():
        dlm = by_stack.get("dlm")
        for stack, summary in by_stack.items():
            commits = summary.commits_per_operation
            yield [name, stack, figure(summary.median), summary.unit,
                   f"{figure(summary.min)}-{figure(summary.max)}", str(len(summary.values)),
                   times(dlm.speed_of(summary.median)) if dlm else "",
                   "" if commits is None else f"{commits:.4f}"]


def _verdicts(results: Results) -> Iterator[list[str]]:
    stacks = ("etlm", *LIMITS)
    yield ["workload", "against", *stacks, "target", "verdict"]
    for comparison in results.comparisons:
        yield [comparison.workload, comparison.against,
               *(times(comparison.speeds.get(stack)) for stack in stacks),
               wording.target(comparison), wording.verdict(comparison)]


def render(results: Results) -> str:
    parts = [wording.conditions(results), _align("<<><>>>>", list(_figures(results))),
             _align("<<>>>><", list(_verdicts(results)))]
    if results.failures:
        parts.append("\n".join(
            f"FAILED {failure.workload} on {failure.stack}, round {failure.round}: "
            + " | ".join(failure.message.splitlines()[:3]) for failure in results.failures))
    return "\n\n".join(parts) + "\n"
