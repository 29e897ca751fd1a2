# SPDX-License-Identifier: Apache-2.0
"""Runs the workloads on each stack in turn, in a fresh lab every time."""

import os
import sys
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace

from ..errors import LabError
from ..lab import Lab, down, log_tails
from ..node import Node
from ..settings import Settings
from ..stacks import STACKS
from .catalogue import Benchmark, benchmarks
from .results import Failure, Results, Sample, check_ceiling, compare, summarise
from .wording import figure
from .workbench import NODES, Workbench

_LOG_LINES = 15


@dataclass(frozen=True)
class Plan:
    workloads: list[str]
    stacks: list[str]
    rounds: int
    # Apart from the stack and the number of nodes.
    settings: Settings
    file_bytes: int
    aged: bool
    variant: list[str]

    def benchmark(self, name: str) -> Benchmark:
        return benchmarks(self.settings.on_host)[name]

    def workloads_on(self, stack: str) -> list[str]:
        return [name for name in self.workloads if stack in self.benchmark(name).stacks]


class Rounds:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._samples: dict[str, dict[str, list[Sample]]] = {
            name: {stack: [] for stack in plan.stacks} for name in plan.workloads}
        self._failures: list[Failure] = []
        self._round = 0
        self._stack = ""
        self._last_progress = time.monotonic()

    def results(self) -> Results:
        """Of all that has run so far."""
        workloads = {name: summarise(by_stack) for name, by_stack in self._samples.items()}
        comparisons = [compare(name, target, summaries) for name, summaries in workloads.items()
                       for target in self._plan.benchmark(name).targets]
        ceilings = [check_ceiling(name, ceiling, by_stack[ceiling.stack])
                    for name, by_stack in self._samples.items()
                    if (ceiling := self._plan.benchmark(name).ceiling)
                    and by_stack.get(ceiling.stack)]
        settings = self._plan.settings
        return Results(os.uname().release if settings.on_host else settings.kernel, self._round,
                       self._plan.variant, workloads, comparisons, self._failures, ceilings)

    def run(self) -> Generator[None, None, None]:
        """Yields whenever the results have changed. Closing it ends the lab."""
        for self._round in range(1, self._plan.rounds + 1):
            for self._stack in self._plan.stacks:
                pending = self._plan.workloads_on(self._stack)
                while pending:
                    yield from self._use_one_lab(pending)

    def _use_one_lab(self, pending: list[str]) -> Iterator[None]:
        """Takes workloads off the list until it is empty or a failure has spoilt the lab."""
        try:
            bench = self._prepare()
        except LabError as error:
            # If no lab comes up, trying again for each workload is no use.
            self._fail(pending, error)
            pending.clear()
            yield
            return
        try:
            is_sound = True
            while pending and is_sound:
                is_sound = self._measure(bench, pending.pop(0)) or bench.is_sound()
                yield
            if not is_sound:
                print(log_tails(_LOG_LINES), file=sys.stderr)
        finally:
            down()

    def _prepare(self) -> Workbench:
        plan = self._plan
        mounters = STACKS[self._stack].mounters([Node(number + 1) for number in range(NODES)])
        lab = Lab.up(replace(plan.settings, nodes=len(mounters), stack=self._stack))
        try:
            bench = Workbench(lab, self._round, plan.file_bytes)
            if plan.aged:
                bench.age()
            bench.warm_up()
        except BaseException:
            down()
            raise
        self._tell("ready")
        return bench

    def _measure(self, bench: Workbench, name: str) -> bool:
        try:
            bench.settle()
            sample = self._plan.benchmark(name).measure(bench)
            if sample.value <= 0:
                raise LabError("it made no progress")
        # The last two: a program's output was not what it should be, or a node's socket broke.
        except (LabError, ValueError, OSError) as error:
            self._fail([name], error)
            bench.discard_fixtures()
            return False
        self._samples[name][self._stack].append(sample)
        self._tell(f"{name} {figure(sample.value)} {sample.unit}")
        return True

    def _fail(self, names: list[str], error: Exception) -> None:
        self._failures += [Failure(name, self._stack, self._round, str(error)) for name in names]
        self._tell(f"{', '.join(names)} FAILED", f"\n{error}")

    def _tell(self, news: str, details: str = "") -> None:
        now = time.monotonic()
        print(f"round {self._round} of {self._plan.rounds}, {self._stack}: {news} "
              f"(took {now - self._last_progress:.1f} s){details}", file=sys.stderr)
        self._last_progress = now
