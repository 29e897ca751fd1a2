# SPDX-License-Identifier: Apache-2.0
"""Prints figures as they come, and keeps count of those that miss their limits."""

from dataclasses import asdict

from .server import Traffic


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"


class Report:
    def __init__(self, counts_only: bool) -> None:
        self._counts_only = counts_only
        self.misses = 0

    def heading(self, text: str) -> None:
        print(text, flush=True)

    def count(self, what: str, value: float, most: float | None = None) -> None:
        verdict = ""
        if most is not None:
            self.misses += value > most
            verdict = f"  at most {_number(most)}: {'MISSED' if value > most else 'holds'}"
        print(f"  {what:<56}{_number(value):>10}{verdict}", flush=True)

    def usage(self, what: str, value: float, most: float | None = None) -> None:
        """For what depends on time or memory, and so on the machine and the build."""
        self.count(what, value, None if self._counts_only else most)

    def traffic(self, what: str, traffic: Traffic) -> None:
        for name, value in asdict(traffic).items():
            self.count(f"{name} {what}", value)
