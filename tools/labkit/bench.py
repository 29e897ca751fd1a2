# SPDX-License-Identifier: Apache-2.0
"""Measures GFS2 on each lock manager in turn, in a fresh lab every time. See docs/lab.md."""

import argparse
import json
import sys
from collections import defaultdict
from dataclasses import asdict, dataclass
from statistics import median

from .benchmarks import BENCHMARKS, NEED_A_PEER, NODES, Bench, Sample
from .errors import LabError
from .lab import Lab, down, log_tails
from .settings import KERNELS, Settings
from .stacks import STACKS


@dataclass(frozen=True)
class Summary:
    unit: str
    median: float
    min: float
    max: float
    values: list[float]
    ratio_to_dlm: float | None
    commits_per_operation: float | None


def _run_round(settings: Settings, number: int, names: list[str]) -> dict[str, Sample]:
    lab = Lab.up(settings)
    try:
        bench = Bench(lab, number)
        bench.warm_up()
        return {name: BENCHMARKS[name](bench) for name in names}
    except LabError as error:
        raise LabError(f"{error}\n{log_tails()}") from None
    finally:
        down()


def _summarise(samples: list[Sample], dlm_samples: list[Sample]) -> Summary:
    values = [sample.value for sample in samples]
    commits = [sample.commits_per_operation for sample in samples
               if sample.commits_per_operation is not None]
    return Summary(
        samples[0].unit, median(values), min(values), max(values), values,
        median(values) / median(sample.value for sample in dlm_samples) if dlm_samples else None,
        median(commits) if commits else None)


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.2f}"


def _print_table(summaries: dict[str, dict[str, Summary]]) -> None:
    row = "{:<12} {:<7} {:>9} {:<5} {:>13} {:>7} {:>11}".format
    print(row("workload", "stack", "median", "unit", "min-max", "vs dlm", "commits/op"))
    for name, by_stack in summaries.items():
        for stack, summary in by_stack.items():
            ratio, commits = summary.ratio_to_dlm, summary.commits_per_operation
            print(row(name, stack, _figure(summary.median), summary.unit,
                      f"{_figure(summary.min)}-{_figure(summary.max)}",
                      "" if ratio is None else f"{ratio:.2f}x",
                      "" if commits is None else f"{commits:.4f}").rstrip())


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    parser.add_argument("--only", choices=BENCHMARKS, action="append", help="may be repeated")
    parser.add_argument("--stack", choices=STACKS, action="append", help="may be repeated")
    parser.add_argument("--kernel", choices=KERNELS, default=Settings.kernel)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def main() -> int:
    arguments = _parse_arguments()
    names = [name for name in BENCHMARKS if name in (arguments.only or BENCHMARKS)]
    stacks = [stack for stack in STACKS if stack in (arguments.stack or STACKS)]
    samples: dict[tuple[str, str], list[Sample]] = defaultdict(list)
    for number in range(1, arguments.rounds + 1):
        for stack in stacks:
            settings = Settings(1 if stack == "nolock" else NODES, stack, arguments.kernel)
            possible = [name for name in names if settings.nodes > 1 or name not in NEED_A_PEER]
            if not possible:
                continue
            measured = _run_round(settings, number, possible)
            for name, sample in measured.items():
                samples[name, stack].append(sample)
            figures = ", ".join(f"{name} {_figure(sample.value)} {sample.unit}"
                                for name, sample in measured.items())
            print(f"round {number} of {arguments.rounds}, {stack}: {figures}", file=sys.stderr)

    summaries = {name: {stack: _summarise(samples[name, stack], samples[name, "dlm"])
                        for stack in stacks if samples[name, stack]} for name in names}
    if arguments.json:
        print(json.dumps({"kernel": arguments.kernel, "rounds": arguments.rounds,
                          "workloads": summaries}, default=asdict, indent=2))
    else:
        _print_table(summaries)
    return 0
