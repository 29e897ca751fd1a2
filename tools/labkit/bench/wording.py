# SPDX-License-Identifier: Apache-2.0
"""How the table and the chart put figures and verdicts."""

from .results import Comparison, Results

VERDICTS = {True: "holds", False: "MISSED", None: ""}


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def times(speed: float | None) -> str:
    return "" if speed is None else f"{figure(speed)}x"


def target(comparison: Comparison) -> str:
    if comparison.wanted is None:
        return ""
    if comparison.required == comparison.wanted:
        return f"{comparison.wanted:g}x"
    return f"{times(comparison.required)} (for {comparison.wanted:g}x)"


def verdict(comparison: Comparison) -> str:
    if comparison.stack not in comparison.speeds:
        return "not measured"
    return VERDICTS[comparison.holds]


def conditions(results: Results) -> str:
    rounds = "1 round" if results.rounds == 1 else f"medians of {results.rounds} rounds"
    return ", ".join([f"Linux {results.kernel}", rounds, *results.variant])
